#pragma once

#include <numeric>
#include <span>

#include "core/keyed/column_reader.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/results/matrix.h"
#include "core/model/run/run.h"

// Single rows of a table.
namespace ckptscope {

inline double dot(std::span<const double> a, std::span<const double> b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// Turns row numbers into what the user calls the rows: a keyed table's keys, and else the numbers
/// themselves.
class RowIds {
public:
    RowIds(const Variable& variable, JobContext& job);

    std::int64_t of(std::int64_t row);

private:
    ReadContext context_;
    std::optional<ColumnReader> keys_;
};

/// The `most` other rows with the highest cosine to a row, or to a key's row. Throws if there is no such row.
std::vector<Neighbour> nearest_rows(const Checkpoint& checkpoint, const Variable& variable, std::int64_t row,
                                    std::size_t most, JobContext& job);

/// One row of a variable or a keyed table in each complete save. `open` may throw.
std::vector<RowInSave> follow_row(const Run& run, const std::function<Checkpoint(const Save&)>& open,
                                  const std::string& variable, std::int64_t row, JobContext& job);

}  // namespace ckptscope
