#include "ui/variables/grid_cells.h"

#include <QCoreApplication>

#include <cmath>

#include "core/model/source/variable_reader.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

GridCells::Value value_of(const Values& values, std::size_t index) {
    constexpr std::size_t kMostStringBytes = 2000;
    if (values.dtype() == DType::String) {
        const std::string_view bytes = values.string(index);
        const QString text =
            shown(bytes.substr(0, kMostStringBytes)) + (bytes.size() > kMostStringBytes ? "…" : "");
        return {.text = text, .exact = text};
    }
    const double number = values.number(index);
    GridCells::Value value{.text = shown_number(values.rounded_text(index, 4)),
                           .exact = shown_number(values.text(index))};
    if (kind_of(values.dtype()) == DTypeKind::Float && std::abs(number) >= 0.001 && std::abs(number) < 1000) {
        value.text =
            QString::number(number, 'f', std::abs(number) < 100 ? 4 : 3);  // So that the points line up.
    }
    if (!std::isfinite(number) || number == 0) {
        value.tone = number == 0 ? Tone::Faint : Tone::NotFinite;
    }
    return value;
}

/// Fills `part` of the cells. Where that fails, it tries the halves, down to single cells.
void fill(GridCells& cells, VariableReader& reader, const Plane& plane, const Window& part, Values& values) {
    const auto cell = [&cells](std::uint64_t row, std::uint64_t column) -> GridCells::Value& {
        return cells.values[((row - cells.window.top) * cells.window.columns) + (column - cells.window.left)];
    };
    const Box box = plane.box(part);
    try {
        reader.read(box, values);
    } catch (const Error& error) {
        if (box.count() == 1) {
            cell(part.top, part.left) = {.text = QCoreApplication::translate(
                                             "GridCells", error.problem().is_stale ? "changed" : "lost"),
                                         .exact = shown(Finding::error(error.problem()).summary()),
                                         .tone = Tone::Warning};
            return;
        }
        Window first = part;
        Window second = part;
        if (part.rows > 1) {
            first.rows /= 2;
            second.top += first.rows;
            second.rows -= first.rows;
        } else {
            first.columns /= 2;
            second.left += first.columns;
            second.columns -= first.columns;
        }
        fill(cells, reader, plane, first, values);
        fill(cells, reader, plane, second, values);
        return;
    }
    for (std::uint64_t row = part.top; row < part.top + part.rows; ++row) {
        for (std::uint64_t column = part.left; column < part.left + part.columns; ++column) {
            cell(row, column) = value_of(values, box.position_of(plane.index(row, column)));
        }
    }
}

}  // namespace

GridCells GridCells::read(const Variable& variable, const Plane& plane, const Window& window,
                          JobContext& job) {
    GridCells cells{.window = window, .values = std::vector<Value>(window.rows * window.columns)};
    ReadContext context(job);
    VariableReader reader(variable, plane.box(window), context);
    Values values(variable.dtype);
    fill(cells, reader, plane, window, values);
    cells.is_unchecked = context.has_skipped_a_check();
    return cells;
}

}  // namespace ckptscope::ui
