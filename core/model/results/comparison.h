#pragma once

#include <map>

#include "core/model/checkpoint/layers.h"
#include "core/model/checkpoint/pairing.h"
#include "core/model/checkpoint/selection.h"
#include "core/model/results/row_survey.h"
#include "core/model/results/statistics.h"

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
    /// The largest change comes first.
    std::vector<Moved> moved;

    bool is_same() const { return admitted + evicted + changed == 0; }
    /// Example: "609 keys admitted, 355 evicted and 500 changed"
    std::string text() const;
};

/// How many of the keys that moved most a comparison keeps.
inline constexpr std::size_t kMovedKeys = 20;

/// How one matrix of a stack, such as one expert, has changed.
struct SliceChange {
    double l2 = 0;
    double orthogonal_l2 = 0;
    double norm_a = 0;
};

/// Whether a shape may be a stack of matrices along its first axis, as a layer's experts are.
bool is_a_stack(const Shape& shape);

/// How the values of a variable in B differ from those in A.
struct Difference {
    /// The elements that differ by more than the tolerance; NaN equals NaN. Of opaque values, whose stored
    /// bytes are compared, either all or none.
    std::uint64_t changed = 0;
    std::uint64_t not_finite_a = 0;
    std::uint64_t not_finite_b = 0;
    // Computed over the elements that are finite in both A and B.
    double max_abs = kUndefined;
    /// The norm of B - A, and the same divided by the norm of A.
    double l2 = kUndefined;
    double relative_l2 = kUndefined;
    double cosine = kUndefined;
    double norm_a = kUndefined;
    /// The norm of the part of B - A that is orthogonal to A. Weight decay only rescales A, and adds nothing.
    double orthogonal_l2 = kUndefined;
    // Computed over the finite elements of B.
    double norm_b = kUndefined;
    double largest_b = kUndefined;
    /// Keyed tables are compared by key, so the compared elements are the rows of their common keys.
    std::optional<KeyChanges> keys;
    /// Empty unless it `is_a_stack`.
    std::vector<SliceChange> slices;
};

/// The change of several variables, as if their values were one vector.
struct TotalChange {
    double l2 = 0;
    double norm_a = 0;
    double norm_b = 0;
    double max_abs = 0;
    std::uint64_t changed = 0;
    std::uint64_t not_finite_a = 0;
    std::uint64_t not_finite_b = 0;

    /// Figures that are undefined are left out.
    void add(const Difference& difference);
    double relative_l2() const { return norm_a > 0 ? l2 / norm_a : kUndefined; }
};

enum class Status : std::uint8_t { Same, Changed, Added, Removed, Reshaped, Unreadable };

std::string_view name_of(Status status);

struct ComparisonRow {
    Pairing pairing;
    Status status = Status::Same;
    Difference difference;
    std::optional<Problem> failure;
    /// For a variable that has changed, if `top_rows` was asked for.
    std::shared_ptr<const RowSurvey> survey;

    bool has_statistics() const { return status == Status::Same || status == Status::Changed; }
    bool has_new_not_finite() const { return difference.not_finite_b > difference.not_finite_a; }
    /// Greater for what a user should see sooner: new NaNs, then what was not read, then by relative change.
    std::pair<int, double> sort_key() const;
};

/// Example: "3 changed, 30 same and 1 added"
std::string tally(const std::vector<ComparisonRow>& rows);

/// What to compare. Keyed tables are compared by key, and everything else by value.
struct ComparisonRequest {
    CheckpointPtr a;
    CheckpointPtr b;
    /// From A's names to B's.
    std::vector<Rename> renames;
    Tolerance tolerance;
    NameFilter filter;
    /// How many of the rows or keys that moved most to find for each variable that has changed.
    std::size_t top_rows = 0;
    /// Leaves out the other parts of both saves, such as the optimizer's file.
    bool main_parts_only = false;
};

/// The total change of a layer or a module.
struct GroupChange {
    /// Its members index `Comparison::rows`.
    WeightGroup group;
    TotalChange total;
};

struct Comparison {
    /// With one variable for each keyed table. The rows' pairings index these.
    CheckpointPtr a;
    CheckpointPtr b;
    /// Sorted bytewise by name.
    std::vector<ComparisonRow> rows;
    std::vector<RenameSuggestion> suggestions;
    Findings findings;

    /// Every variable is the same, and nothing damaged or unread can hide one that is not.
    bool is_same() const;
    /// Over the parameters that were compared by value.
    std::vector<GroupChange> totals(GroupBy by) const;
    /// B's variable, or A's where B has none.
    const Variable& variable_of(const ComparisonRow& row) const {
        return row.pairing.b ? b->variables.at(*row.pairing.b) : a->variables.at(row.pairing.a.value());
    }
    /// See `Variable::readable_name`.
    const std::string& readable_name(const ComparisonRow& row) const {
        return variable_of(row).is_named_by_position ? variable_of(row).display_name() : row.pairing.name;
    }
};

}  // namespace ckptscope
