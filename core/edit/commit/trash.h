#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/model/results/trash.h"

namespace ckptscope {

Trash read_trash(const Ledger& ledger);

/// Works on a full disk. Never deletes saves that are set aside or pinned.
Plan plan_emptying(const EditTarget& target);

}  // namespace ckptscope
