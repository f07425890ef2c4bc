#pragma once

#include "ui/session/session.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

/// What the selected variable has lost. If nothing is lost, how it is spread over the files.
std::vector<FactList::Line> storage_facts(const Session& session);

}  // namespace ckptscope::ui
