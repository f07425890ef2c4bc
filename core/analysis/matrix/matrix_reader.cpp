#include "core/analysis/matrix/matrix_reader.h"

#include <algorithm>

#include "core/analysis/scan/kernels/widener.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {

MatrixReader::MatrixReader(const Variable& variable, const Variable* before, const MatrixView& view,
                           Lines lines, JobContext& job)
    : variable_(&variable),
      before_(before),
      context_(job),
      are_lines_contiguous_((lines == Lines::Rows) != view.is_transposed),
      width_(lines == Lines::Rows ? view.columns : view.rows) {
    const Shape& shape = variable.shape;
    const auto split = view.is_transposed ? shape.end() - 1 : shape.begin() + 1;
    line_axes_ = are_lines_contiguous_ ? Shape(shape.begin(), split) : Shape(split, shape.end());
}

MatrixReader::Lines MatrixReader::short_lines_of(const MatrixView& view) {
    // Lines that cross the stored order take a read for each of their values.
    constexpr std::uint64_t kFewValues = 4096;
    constexpr std::uint64_t kLongLine = 65'536;
    const auto [outer, inner] =
        view.is_transposed ? std::pair(view.columns, view.rows) : std::pair(view.rows, view.columns);
    const bool crosses = outer < inner && (outer <= kFewValues || inner > kLongLine);
    return crosses != view.is_transposed ? Lines::Columns : Lines::Rows;
}

Box MatrixReader::box_of(const Box& lines) const {
    Box box = Box::whole(variable_->shape);
    const auto first = static_cast<std::ptrdiff_t>(are_lines_contiguous_ ? 0 : box.rank() - lines.rank());
    std::ranges::copy(lines.start, box.start.begin() + first);
    std::ranges::copy(lines.shape, box.shape.begin() + first);
    return box;
}

void MatrixReader::widen(const Values& values, std::vector<double>& out) const {
    out.resize(values.size());
    const std::size_t lines = values.size() / width_;
    Widener widener;
    for_each_block(values.size(), [&](std::size_t first, std::size_t count) {
        const std::span<const double> block = widener.doubles(values, first, count);
        if (are_lines_contiguous_) {
            std::ranges::copy(block, std::span(out).subspan(first).begin());
            return;
        }
        std::size_t line = first % lines;
        std::size_t place = first / lines;
        for (const double value : block) {
            out[(line * width_) + place] = value;
            if (++line == lines) {
                line = 0;
                ++place;
            }
        }
    });
}

void MatrixReader::read(std::uint64_t most_values, const std::function<void(const Tile&)>& visit) {
    const Box whole = Box::whole(variable_->shape);
    VariableReader reader(*variable_, whole, context_);
    VariableReader before_reader(before_ != nullptr ? *before_ : *variable_, whole, context_);
    Values stored(variable_->dtype);
    Values stored_before(before_ != nullptr ? before_->dtype : DType::Opaque);
    std::vector<double> values;
    std::vector<double> before;
    const Chunks chunks(Box::whole(line_axes_), std::max<std::uint64_t>(most_values / width_, 1));
    for (std::uint64_t chunk = 0, first = 0; chunk < chunks.size(); ++chunk) {
        const Box box = box_of(chunks[chunk]);
        reader.read(box, stored);
        widen(stored, values);
        if (before_ != nullptr) {
            before_reader.read(box, stored_before);
            widen(stored_before, before);
            std::ranges::transform(values, before, values.begin(), std::minus());
        }
        visit({.first = first,
               .lines = values.size() / width_,
               .width = width_,
               .values = values,
               .before = before});
        first += values.size() / width_;
        context_.job().advance(values.size());
    }
}

std::vector<double> MatrixReader::read_line(std::uint64_t line) {
    std::vector<double> values;
    widen(read_box(*variable_,
                   box_of({.start = unflatten(line, line_axes_), .shape = Shape(line_axes_.size(), 1)}),
                   context_),
          values);
    return values;
}

}  // namespace ckptscope
