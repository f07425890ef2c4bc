#pragma once

#include "core/analysis/kernels/sums.h"
#include "core/analysis/pairing.h"
#include "core/analysis/statistics.h"

namespace ckptscope {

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
};

enum class Status : std::uint8_t { Same, Changed, Added, Removed, Reshaped, Unreadable };

std::string_view name_of(Status status);

struct Compared {
    Pairing pairing;
    Status status = Status::Same;
    Difference difference;
    std::optional<Problem> failure;

    bool has_figures() const { return status == Status::Same || status == Status::Changed; }
    bool has_new_not_finite() const { return difference.not_finite_b > difference.not_finite_a; }
    /// Greater for what a user should see sooner: new NaNs, then what was not read, then by relative change.
    std::pair<int, double> gravity() const;
};

/// Compares by value, whatever the two checkpoints' slicing, sharding, dtypes and formats. The results are in
/// the order of `pairings`.
std::vector<Compared> compare(const Checkpoint& a, const Checkpoint& b, std::vector<Pairing> pairings,
                              const Tolerance& tolerance, const Cache& cache, Progress& progress);

/// "3 changed, 30 same and 1 added"
std::string tally(const std::vector<Compared>& rows);

}  // namespace ckptscope
