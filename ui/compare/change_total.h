#pragma once

#include <QStringList>

#include "core/model/results/comparison.h"
#include "ui/plots/scale.h"

namespace ckptscope::ui {

enum class ChangeFigure : std::uint8_t { Relative, L2, Largest, Share };

/// In the order of `ChangeFigure`.
QStringList change_figure_titles();
/// Example: "L2 norm of B − A, divided by that of A"
QString definition_of(ChangeFigure figure);
/// Short enough for a cell: "4.8%", "0.0437", "2e-5".
QString change_text(ChangeFigure figure, double value);

/// The change of some variables of a comparison, over all their values.
struct ChangeTotal {
    /// They index `Comparison::rows`.
    std::vector<std::size_t> rows;
    TotalChange change;
    /// How many values were compared.
    std::uint64_t count = 0;
    bool has_new_not_finite = false;

    /// The row must have statistics.
    void add(const Comparison& comparison, std::size_t row);
    /// The relative change from all zeros is infinite.
    double value(ChangeFigure figure) const;
    /// Greater for what a user should see sooner: new NaNs, and then by the figure.
    std::pair<bool, double> rank(ChangeFigure figure) const { return {has_new_not_finite, value(figure)}; }
    /// The figure, or "NaN" if B holds NaN or Inf, because the figures leave those values out.
    QString text(ChangeFigure figure) const;
    /// All figures, one on each line.
    QString description() const;
};

ChangeTotal total_of(const Comparison& comparison, std::span<const std::size_t> rows);

/// The row that adds most to a total. `rows` must not be empty.
std::size_t largest_part(const Comparison& comparison, std::span<const std::size_t> rows);

/// Where a value lies in `range` on a log scale, from 0 to 1.
double log_fraction(double value, const Range& range);

}  // namespace ckptscope::ui
