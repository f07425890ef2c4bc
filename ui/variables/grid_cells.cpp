#include "ui/variables/grid_cells.h"

#include <cmath>

#include "core/backend/backend.h"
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
            QString::number(number, 'f', std::abs(number) < 100 ? 4 : 3);  // Aligns the decimal points.
    }
    if (!std::isfinite(number) || number == 0) {
        value.tone = number == 0 ? Tone::Faint : Tone::NotFinite;
    }
    return value;
}

GridCells::Value failed_value(const Error& failure) {
    return {.text = failure.problem().is_stale ? "changed" : "lost",
            .exact = shown(Finding::error(failure.problem()).summary()),
            .tone = Tone::Warning};
}

}  // namespace

GridCells GridCells::read(const Backend& backend, const VariableRef& variable, const Plane& plane,
                          const Window& window, JobContext& job) {
    const Box box = plane.box(window);
    const BoxValues read = backend.read_boxes(variable, box, {box}, ValueChecks::WhereCheap, job);
    // Kept in the variable's own order. The plane may show it transposed.
    std::vector<Value> stored(box.count());
    for (const BoxValues::Part& part : read.parts) {
        for (std::size_t position = 0; position < part.box.count(); ++position) {
            Index index = unflatten(position, part.box.shape);
            std::ranges::transform(index, part.box.start, index.begin(), std::plus());
            stored[box.position_of(index)] =
                part.failure ? failed_value(*part.failure) : value_of(part.values, position);
        }
    }
    GridCells cells{.window = window, .is_unchecked = read.has_skipped_a_check};
    for (std::uint64_t row = window.top; row < window.top + window.rows; ++row) {
        for (std::uint64_t column = window.left; column < window.left + window.columns; ++column) {
            cells.values.push_back(std::move(stored[box.position_of(plane.index(row, column))]));
        }
    }
    return cells;
}

}  // namespace ckptscope::ui
