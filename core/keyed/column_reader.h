#pragma once

#include "core/model/source/variable_reader.h"

namespace ckptscope {

/// The elements in a row of a vector or a matrix.
inline std::uint64_t row_width(const Variable& column) {
    return column.shape.size() > 1 ? column.shape[1] : 1;
}

/// Reads one column of a keyed table by row numbers. Under `Checksums::Check`, each part is checked in full
/// before any of it is used.
class ColumnReader {
public:
    using Integers = std::span<const std::int64_t>;

    /// Both must outlive the reader.
    ColumnReader(const Variable& column, ReadContext& context);

    /// For a column of integers: visits the rows from `first` up to `end` in blocks, each with its first row.
    void scan(std::uint64_t first, std::uint64_t end,
              const std::function<void(std::uint64_t, Integers)>& visit);
    void scan(const std::function<void(std::uint64_t, Integers)>& visit) {
        scan(0, column_->shape[0], visit);
    }

    /// `rows` ascend. Those that lie close together are fetched with one read.
    void fetch(std::span<const std::uint64_t> rows, Values& out);
    Values fetch(std::uint64_t row);

private:
    void read(std::uint64_t first, std::uint64_t count);

    const Variable* column_;
    VariableReader reader_;
    Values run_;
    std::vector<std::int64_t> integers_;
};

/// An element of 32 or 64 bits, with its sign.
inline std::int64_t integer_at(const Values& values, std::size_t index) {
    return values.dtype() == DType::Int32 ? load<std::int32_t>(values.bytes(), index * sizeof(std::int32_t))
                                          : load<std::int64_t>(values.bytes(), index * sizeof(std::int64_t));
}

}  // namespace ckptscope
