#pragma once

#include "ui/session/session.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

/// What is known about the selected variable without reading its values.
std::vector<FactList::Line> variable_facts(const Session& session);

}  // namespace ckptscope::ui
