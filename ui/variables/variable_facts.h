#pragma once

#include "ui/session/session.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

/// Adds the simple facts first, then a section for each fact that has children.
void add_facts(std::vector<FactList::Line>& lines, const std::vector<Fact>& facts);

/// What is known about the selected variable without reading its values, followed by the save's plain values
/// and metadata.
std::vector<FactList::Line> variable_facts(const Session& session);

}  // namespace ckptscope::ui
