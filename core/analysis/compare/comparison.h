#pragma once

#include "core/analysis/scan/kernels/sums.h"
#include "core/analysis/values/statistics.h"
#include "core/model/checkpoint/pairing.h"

namespace ckptscope {

/// How the keys of a table in B differ from those in A.
struct KeyChanges {
    struct Moved {
        std::int64_t key = 0;
        /// The norm of its row's change: infinite where a NaN or an Inf has come or gone.
        double l2 = 0;
    };

    std::uint64_t admitted = 0;
    std::uint64_t evicted = 0;
    std::uint64_t changed = 0;
    std::uint64_t unchanged = 0;
    /// The farthest first.
    std::vector<Moved> moved;

    bool is_same() const { return admitted + evicted + changed == 0; }
    /// "609 keys admitted, 355 evicted and 500 changed"
    std::string text() const;
};

/// How many of the keys that moved most a comparison keeps.
inline constexpr std::size_t kMovedKeys = 20;

/// How the values of a variable in B differ from those in A.
struct Difference {
    /// The elements that differ by more than the tolerance; NaN equals NaN. Of opaque values, whose stored
    /// bytes are compared, either all or none.
    std::uint64_t changed = 0;
    std::uint64_t not_finite_a = 0;
    std::uint64_t not_finite_b = 0;
    // Over the places where both are finite.
    double max_abs = kNoFigure;
    /// The norm of B - A, and that over the norm of A.
    double l2 = kNoFigure;
    double relative_l2 = kNoFigure;
    double cosine = kNoFigure;
    // Over the places where B is finite.
    double norm_b = kNoFigure;
    double largest_b = kNoFigure;
    /// Keyed tables are compared by key, so the places that both have are the rows of their common keys.
    std::optional<KeyChanges> keys;

    static Difference of(const ChangeSums& sums);
};

enum class Status : std::uint8_t { Same, Changed, Added, Removed, Reshaped, Unreadable };

std::string_view name_of(Status status);

struct ComparisonRow {
    Pairing pairing;
    Status status = Status::Same;
    Difference difference;
    std::optional<Problem> failure;

    bool has_figures() const { return status == Status::Same || status == Status::Changed; }
    bool has_new_not_finite() const { return difference.not_finite_b > difference.not_finite_a; }
    /// Greater for what a user should see sooner: new NaNs, then what was not read, then by relative change.
    std::pair<int, double> sort_key() const;
};

/// Compares by value, whatever the two checkpoints' slicing, sharding, dtypes and formats. The results are in
/// the order of `pairings`. Keyed tables go by key if both checkpoints are `folded`.
std::vector<ComparisonRow> compare(const Checkpoint& a, const Checkpoint& b, std::vector<Pairing> pairings,
                                   const Tolerance& tolerance, const Cache& cache, JobContext& job);

/// Whether both have values that are no variables, and those differ. A format that has no place for them
/// has left them behind, which is no difference between the variables.
bool unlisted_values_differ(const Checkpoint& a, const Checkpoint& b, JobContext& job);

/// A save with several parts is compared with a lone model by its weights. So this takes the pairings of its
/// other parts away, and returns a warning that names those.
std::optional<Finding> leave_out_lone_parts(const Checkpoint& a, const Checkpoint& b,
                                            std::vector<Pairing>& pairings);

/// "3 changed, 30 same and 1 added"
std::string tally(const std::vector<ComparisonRow>& rows);

}  // namespace ckptscope
