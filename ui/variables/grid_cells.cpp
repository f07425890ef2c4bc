#include "ui/variables/grid_cells.h"

#include <algorithm>
#include <cmath>

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

GridCells::Value value_of(const Values& values, std::size_t index) {
    constexpr std::size_t kMostStringBytes = 2000;
    if (values.dtype() == DType::String) {
        const std::string_view bytes = values.string(index);
        const QString text =
            qstr(bytes.substr(0, kMostStringBytes)) + (bytes.size() > kMostStringBytes ? "…" : "");
        return {.text = text, .exact = text};
    }
    const double number = values.number(index);
    GridCells::Value value{.text = qstr_number(values.rounded_text(index, 4)),
                           .exact = qstr_number(values.text(index))};
    if (kind_of(values.dtype()) == DTypeKind::Float && std::abs(number) >= 0.001 && std::abs(number) < 1000) {
        value.text =
            QString::number(number, 'f', std::abs(number) < 100 ? 4 : 3);  // Aligns the decimal points.
    }
    if (!std::isfinite(number) || number == 0) {
        value.tone = number == 0 ? Tone::Faint : Tone::NotFinite;
    }
    return value;
}

GridCells::Value failed_value(const Error& failure) {
    return {.text = failure.problem().is_stale ? "changed" : "lost",
            .exact = qstr(Finding::error(failure.problem()).summary()),
            .tone = Tone::Warning};
}

}  // namespace

GridCells GridCells::read(const Backend& backend, const VariableRef& variable, const Plane& plane,
                          const Window& window, JobContext& job) {
    std::vector<Box> boxes;
    std::ranges::transform(plane.parts(window), std::back_inserter(boxes),
                           [&plane](const Window& part) { return plane.box(part); });
    const BoxValues read =
        backend.read_boxes(variable, plane.box(window), boxes, ValueChecks::WhereCheap, job);
    GridCells cells{.window = window,
                    .values = std::vector<Value>(window.rows * window.columns),
                    .is_unchecked = read.has_skipped_a_check};
    for (const BoxValues::Part& part : read.parts) {
        for (std::size_t position = 0; position < part.box.count(); ++position) {
            Index index = unflatten(position, part.box.shape);
            std::ranges::transform(index, part.box.start, index.begin(), std::plus());
            const auto [row, column] = plane.cell_of(index);
            cells.values[((row - window.top) * window.columns) + (column - window.left)] =
                part.failure ? failed_value(*part.failure) : value_of(part.values, position);
        }
    }
    return cells;
}

}  // namespace ckptscope::ui
