#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/model/results/trash.h"

namespace ckptscope {

Trash read_trash(const Ledger& ledger);

/// Plans to empty the trash, which works even on a full disk. Set-aside and pinned saves are kept.
Plan plan_emptying(const EditTarget& target);

}  // namespace ckptscope
