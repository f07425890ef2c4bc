#include "core/keyed/column_reader.h"

namespace ckptscope {
namespace {

constexpr std::uint64_t kRunBytes = std::uint64_t{256} * 1024;
/// Reading through a gap of this size is cheaper than another read call.
constexpr std::uint64_t kMostGapBytes = 4096;

}  // namespace

ColumnReader::ColumnReader(const Variable& column, ReadContext& context)
    : column_(&column), reader_(column, Box::whole(column.shape), context), run_(column.dtype) {}

void ColumnReader::read(std::uint64_t first, std::uint64_t count) {
    Box box = Box::whole(column_->shape);
    box.start[0] = first;
    box.shape[0] = count;
    reader_.read(box, run_);
}

void ColumnReader::scan(std::uint64_t first, std::uint64_t end,
                        const std::function<void(std::uint64_t, Integers)>& visit) {
    for (; first < end; first += integers_.size()) {
        integers_.resize(std::min(end - first, kRunBytes / sizeof(std::int64_t)));
        read(first, integers_.size());
        if (run_.dtype() == DType::Int64) {
            std::ranges::copy(run_.bytes(), std::as_writable_bytes(std::span(integers_)).begin());
        } else {
            std::ranges::generate(
                integers_, [this, index = std::size_t{0}]() mutable { return integer_at(run_, index++); });
        }
        visit(first, integers_);
    }
}

void ColumnReader::fetch(std::span<const std::uint64_t> rows, Values& out) {
    const std::uint64_t width = row_width(*column_);
    const std::uint64_t row_bytes = std::max<std::uint64_t>(1, width * width_of(column_->dtype));
    out.resize(rows.size() * width);
    for (std::size_t first = 0; first < rows.size() && width > 0;) {
        std::size_t end = first + 1;
        while (end < rows.size() && (rows[end] - rows[end - 1] - 1) * row_bytes <= kMostGapBytes &&
               (rows[end] - rows[first]) * row_bytes < kRunBytes) {
            ++end;
        }
        read(rows[first], rows[end - 1] - rows[first] + 1);
        if (run_.size() == (end - first) * width) {
            out.copy(first * width, run_, 0, run_.size());
        } else {
            for (std::size_t index = first; index < end; ++index) {
                out.copy(index * width, run_, (rows[index] - rows[first]) * width, width);
            }
        }
        first = end;
    }
}

Values ColumnReader::fetch(std::uint64_t row) {
    Values values(column_->dtype);
    fetch(std::span(&row, 1), values);
    return values;
}

}  // namespace ckptscope
