#pragma once

#include "ui/overview/keep_rule.h"
#include "ui/session/open_folder.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {

enum class RunColumn : std::uint8_t {
    Run,
    Framework,
    Saves,
    Size,
    SizeBar,
    LastStep,
    Curve,
    Best,
    Metric,
    Health,
    Written
};

std::vector<Column> run_columns();

/// What pruning would delete of a run. Runs that need attention are left alone.
RunSummary::Total prunable_in(const FolderRun& run, const KeepRule& rule);

/// The size bars are drawn to the scale of `most_bytes`.
Cell cell_of_run(const FolderRun& run, RunColumn column, const KeepRule& rule, std::uint64_t most_bytes);

/// Runs without a value in the column come last in either direction.
void sort_runs(std::vector<const FolderRun*>& runs, RunColumn column, Qt::SortOrder order);

/// A run's training loss as a small line, with a mark where it turns NaN or is still growing.
void draw_small_curve(QPainter& painter, const QRect& room, const FolderRun& run, bool is_selected);

/// Examples: "3 min ago", "Yesterday", "4 weeks ago"
QString age_text(Time time, Time now);

}  // namespace ckptscope::ui
