#pragma once

#include <span>

#include "core/model/checkpoint/matrix_view.h"
#include "core/model/source/read_context.h"

namespace ckptscope {

/// Some whole rows of a matrix, or some whole columns. Each is one line, and the lines follow each other.
struct Tile {
    std::uint64_t first = 0;
    std::size_t lines = 0;
    std::size_t width = 0;
    /// The values, less the earlier ones if there are any.
    std::span<const double> values;
    /// Empty without an earlier variable.
    std::span<const double> before;

    std::span<const double> line(std::size_t index) const { return values.subspan(index * width, width); }
};

/// Streams a matrix, or its difference from an earlier version, in bounded memory. Checksums are checked in
/// the first pass.
class MatrixReader {
public:
    enum class Lines : std::uint8_t { Rows, Columns };

    /// The variables have one shape, and must outlive the reader. `before` may be null.
    MatrixReader(const Variable& variable, const Variable* before, const MatrixView& view, Lines lines,
                 JobContext& job);

    /// The direction whose lines are short enough to keep sums for, and quick to read.
    static Lines short_lines_of(const MatrixView& view);

    std::uint64_t count() const { return variable_->count() / width_; }
    std::uint64_t width() const { return width_; }
    /// One pass, which advances the job by the number of values. A tile has at least one line.
    void read(std::uint64_t most_values, const std::function<void(const Tile&)>& visit);
    std::vector<double> read_line(std::uint64_t line);

private:
    /// The box of the variable whose indexes on the lines' own axes are those of `lines`.
    Box box_of(const Box& lines) const;
    void widen(const Values& values, std::vector<double>& out) const;

    const Variable* variable_;
    const Variable* before_;
    ReadContext context_;
    /// The stored axes that number the lines come first, so a line's values lie together.
    bool are_lines_contiguous_;
    Shape line_axes_;
    std::uint64_t width_;
};

}  // namespace ckptscope
