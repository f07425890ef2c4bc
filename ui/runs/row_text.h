#pragma once

#include "ui/runs/runs_model.h"

namespace ckptscope::ui {

/// A sidebar row's name, and for a save also its health: "8,000 NaN".
QString short_text(const RunsModel::Row& row);
/// All that a row shows, for a screen reader.
QString spoken_text(const RunsModel::Row& row);
QString tooltip_text(const RunsModel::Row& row);

/// The title of the column of labels: "Step", or "Save" if they are not counts.
QString label_heading(const RunEntry& entry);
/// The title of the column of figures. A run without a metric shows its saves' sizes.
QString figure_heading(const RunEntry& entry);
QString figure_text(const RunEntry& entry, const Save& save);

}  // namespace ckptscope::ui
