#pragma once

#include "ui/session/session.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

/// Plain facts first, then each that has others under it as a section.
void add_facts(std::vector<FactList::Line>& lines, const std::vector<Fact>& facts);

/// What is known about the selected variable without reading its values, then the save's values that are no
/// variables.
std::vector<FactList::Line> variable_facts(const Session& session);

}  // namespace ckptscope::ui
