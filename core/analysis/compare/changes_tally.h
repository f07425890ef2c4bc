#pragma once

#include "core/analysis/values/row_tally.h"
#include "core/model/results/comparison.h"
#include "core/model/results/sums.h"

namespace ckptscope {

Difference difference_of(const ChangeSums& sums);

/// Accumulates a `Difference` during a `Scan`.
struct ChangesTally {
    Tolerance tolerance;
    /// The elements in each matrix of a stack, or 0 if it is none.
    std::uint64_t slice_size = 0;
    ChangeSums total;
    std::map<std::uint64_t, ChangeSums> slices;
    std::optional<RowTally> rows;

    void add(Block& block);
    void merge(const ChangesTally& other);
    Difference difference() const;

private:
    ChangeSums sums_of(Block& block, std::size_t first, std::size_t count) const;
};

}  // namespace ckptscope
