#include "core/model/checkpoint/matrix_view.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace ckptscope {

std::optional<MatrixView> MatrixView::of(const Variable& variable, const FormatInfo& format) {
    if (variable.shape.size() < 2 || variable.count() == 0 || !is_numeric(variable.dtype) ||
        kind_of(variable.dtype) == DTypeKind::Complex) {
        return std::nullopt;
    }
    const std::string name = lower_case(variable.display_name());
    const auto has = [&name](std::string_view word) { return name.find(word) != std::string::npos; };
    const bool is_transposed = variable.shape.size() > 2 && format.has_outputs_last &&
                               (has("kernel") || has("conv") || has("filter"));
    const std::uint64_t rows = is_transposed ? variable.shape.back() : variable.shape.front();
    return MatrixView{.rows = rows, .columns = variable.count() / rows, .is_transposed = is_transposed};
}

MatrixView MatrixView::required(const Variable& variable, const Checkpoint& checkpoint) {
    if (const std::optional<MatrixView> view = of(variable, checkpoint.format)) {
        return *view;
    }
    throw bad_request_for(
        checkpoint.path,
        fmt::format(
            "it is not a matrix of real numbers: its type is {}, and its {}", name_of(variable.dtype),
            variable.shape_is_known ? "shape is " + shape_text(variable.shape) : "shape is not stored"))
        .in_variable(variable.name);
}

}  // namespace ckptscope
