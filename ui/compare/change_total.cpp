#include "ui/compare/change_total.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ui/style/text.h"

namespace ckptscope::ui {

QStringList change_figure_titles() {
    return {"Relative change", "L2 of B − A", "Largest change", "Values changed"};
}

QString definition_of(ChangeFigure figure) {
    constexpr std::array kDefinitions = {"L2 norm of B − A, divided by that of A", "L2 norm of B − A",
                                         "Largest change of one value", "Share of the values that differ"};
    return kDefinitions.at(static_cast<std::size_t>(figure));
}

QString change_text(ChangeFigure figure, double value) {
    if (std::isinf(value)) {
        return figure == ChangeFigure::Relative ? "from 0" : "Inf";
    }
    const bool is_a_share = figure == ChangeFigure::Relative || figure == ChangeFigure::Share;
    const bool is_moderate = value >= 0.01 && value < 999;
    QString text = is_a_share ? qstr(percent_text(value)) : QString::number(value, 'g', is_moderate ? 3 : 2);
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e");
}

void ChangeTotal::add(const Comparison& comparison, std::size_t row) {
    const ComparisonRow& compared = comparison.rows.at(row);
    const Variable& variable = comparison.variable_of(compared);
    const std::optional<KeyChanges>& keys = compared.difference.keys;
    rows.push_back(row);
    change.add(compared.difference);
    // Of a keyed table, only the rows of the common keys are compared.
    count += keys ? (keys->changed + keys->unchanged) * variable.shape.back() : variable.count();
    has_new_not_finite = has_new_not_finite || compared.has_new_not_finite();
}

double ChangeTotal::value(ChangeFigure figure) const {
    switch (figure) {
        case ChangeFigure::Relative: return change.l2 > 0 ? change.l2 / change.norm_a : 0;
        case ChangeFigure::L2: return change.l2;
        case ChangeFigure::Largest: return change.max_abs;
        default: return count > 0 ? static_cast<double>(change.changed) / static_cast<double>(count) : 0;
    }
}

QString ChangeTotal::text(ChangeFigure figure) const {
    return change.not_finite_b > 0 ? "NaN" : change_text(figure, value(figure));
}

QString ChangeTotal::description() const {
    QStringList lines;
    if (change.not_finite_b > 0) {
        lines << qformat("NaN or Inf in B: %1. The norms leave them out.",
                         count_of(change.not_finite_b, "value"));
    }
    for (int index = 0; const QString& title : change_figure_titles()) {
        const auto figure = static_cast<ChangeFigure>(index++);
        lines << title + ": " + change_text(figure, value(figure));
    }
    return lines.join('\n');
}

ChangeTotal total_of(const Comparison& comparison, std::span<const std::size_t> rows) {
    ChangeTotal total;
    for (const std::size_t row : rows) {
        total.add(comparison, row);
    }
    return total;
}

std::size_t largest_part(const Comparison& comparison, std::span<const std::size_t> rows) {
    return std::ranges::max(rows, {}, [&comparison](std::size_t index) {
        const ComparisonRow& row = comparison.rows[index];
        return std::tuple(row.has_new_not_finite(), row.difference.not_finite_b > 0,
                          std::fmax(row.difference.l2, 0));
    });
}

double log_fraction(double value, const Range& range) {
    return value > range.low ? std::fmin(1, std::log(value / range.low) / std::log(range.high / range.low))
                             : 0;
}

}  // namespace ckptscope::ui
