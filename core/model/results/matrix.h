#pragma once

#include <optional>

#include "core/model/results/statistics.h"

// What is inside one variable.
namespace ckptscope {

/// The L2 norms of a matrix's rows, or of its columns.
struct LineNorms {
    struct Entry {
        /// For the rows of a keyed table, the key.
        std::int64_t index = 0;
        double l2 = 0;
    };

    std::uint64_t count = 0;
    std::uint64_t zeros = 0;
    /// How many hold NaN or Inf, and the first few of those. They count nowhere else.
    std::uint64_t not_finite = 0;
    std::vector<std::int64_t> first_not_finite;
    /// Of the norms above zero. Beyond a million lines, of an even sample.
    double median = kUndefined;
    /// The largest comes first.
    std::vector<Entry> largest;
    /// How many of `largest` are outliers: over twice the median, and over six robust standard deviations
    /// above it.
    std::size_t outliers = 0;
    /// The largest norm in each of up to 1,024 equal stretches, for a plot.
    std::vector<double> profile;

    /// Trained matrices often have mild outliers. One that is this far out is worth a flag.
    bool has_far_outlier() const { return outliers > 0 && largest.front().l2 > 8 * median; }
};

/// Rows that training has not reached.
struct UntouchedRows {
    enum class Sign : std::uint8_t {
        /// All their values are zero.
        Zero,
        /// Their second moments still have their initial value.
        NoGradient,
        /// They are as in the earlier save, or have only decayed.
        Unchanged,
    };

    Sign sign = Sign::Zero;
    std::uint64_t count = 0;
    /// The first few.
    std::vector<std::int64_t> first;

    /// Example: "312 rows never had a gradient"
    std::string text() const;
};

/// Of a matrix, or of the difference of two.
struct MatrixNorms {
    LineNorms rows;
    LineNorms columns;
    UntouchedRows untouched;
};

/// A variable's farthest outlier, if it `has_far_outlier`.
struct FarOutlier {
    std::size_t variable = 0;
    bool is_a_column = false;
    std::int64_t index = 0;
    double times_the_median = 0;
};

struct Spectrum {
    /// The largest comes first. Empty if the matrix holds NaN or Inf.
    std::vector<double> singular_values;
    /// How many hold 90% of the sum of all squares. Nullopt if that takes more than were computed.
    std::optional<std::size_t> effective_rank;
};

/// The most singular values that can be asked for.
inline constexpr std::size_t kMostSingularValues = 512;

struct Neighbour {
    /// A row, or a key of a keyed table.
    std::int64_t index = 0;
    double cosine = 0;
};

/// One row of a variable in one save. The figures are undefined if the save lacks it.
struct RowInSave {
    std::string save;
    double norm = kUndefined;
    bool has_not_finite = false;
    /// The norm of its change since the last save that had it.
    double moved = kUndefined;
    /// With the row in the first save that had it.
    double cosine_to_first = kUndefined;
    std::optional<Problem> failure;
};

/// What a cast would do to a variable's finite values.
struct CastLoss {
    /// Those that are not zero.
    std::uint64_t nonzero = 0;
    std::uint64_t overflows = 0;
    std::uint64_t flushed_to_zero = 0;
    /// Over the values that do not overflow: the norm of the error divided by their norm, and the largest
    /// error.
    double relative_l2 = 0;
    double max_abs = 0;

    double flushed_share() const {
        return nonzero > 0 ? static_cast<double>(flushed_to_zero) / static_cast<double>(nonzero) : 0;
    }
};

using VariableCastLoss = std::pair<std::size_t, Outcome<CastLoss>>;

}  // namespace ckptscope
