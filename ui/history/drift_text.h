#pragma once

#include <QStringList>

#include "ui/history/drift_grid.h"
#include "ui/style/painting.h"
#include "ui/widgets/exported_table.h"

namespace ckptscope::ui {

/// Why a row of the drift map is marked, such as "428× usual". The text is empty if it is not.
struct RowMark {
    QString text;
    Icon icon = Icon::None;
    Tone tone = Tone::Muted;

    static RowMark of(const DriftGrid& grid, const DriftRow& row);
};

/// Examples: "Change", "Weight norm"
QString figure_title(DriftFigure figure);
/// A value of a figure. Empty for NaN.
QString figure_text(DriftFigure figure, double value);
/// A group's title, or a variable's whole name.
QString row_title(const DriftGrid& grid, const DriftRow& row);
/// The training that a cell covers, such as "steps 80 to 90".
QString interval_text(const DriftGrid& grid, const DriftRow& row, std::size_t column);
/// What happened in a cell, in a few lines: "Changed by 21.4%, usually by 0.05%".
QStringList describe_cell(const DriftGrid& grid, const DriftRow& row, std::size_t column);
/// How many variables are frozen, or that none could be read. Empty while saves are still to come.
QString drift_summary(const Drift& drift);
/// A row for each of these variables, with its figure in each save.
ExportedTable drift_table(const DriftGrid& grid, std::span<const DriftRow* const> variables);

}  // namespace ckptscope::ui
