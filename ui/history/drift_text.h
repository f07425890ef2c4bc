#pragma once

#include <QStringList>

#include "core/model/results/drift.h"

namespace ckptscope::ui {

/// What happened to a variable in one save, for a tooltip.
QString describe_cell(const Drift& drift, const Drift::Track& track, std::size_t column);
/// What the map shows, and how many variables are frozen.
QString drift_summary(const Drift& drift);
/// The titles, then a row for each variable with its change in each save.
std::vector<QStringList> drift_table(const Drift& drift);

}  // namespace ckptscope::ui
