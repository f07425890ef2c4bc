#pragma once

#include "ui/session/session.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

/// Adds the simple facts first, then a section for each fact that has children.
void add_facts(FactList::Lines& lines, const std::vector<Fact>& facts);

/// What is known about the selected variable without reading its values, followed by the save's plain values
/// and metadata.
FactList::Lines variable_facts(const Session& session);

}  // namespace ckptscope::ui
