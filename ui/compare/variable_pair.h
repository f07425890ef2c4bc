#pragma once

#include "core/backend/references.h"
#include "core/model/checkpoint/read_cost.h"
#include "core/model/results/comparison.h"

namespace ckptscope::ui {

/// 'A' or 'B', if the comparison shows that side otherwise than it is stored, so that nothing can be restored
/// between the two.
inline std::optional<char> computed_side(const Comparison& comparison) {
    const auto is_computed = [](const CheckpointPtr& side) { return !side->computed_with.empty(); };
    if (is_computed(comparison.a) == is_computed(comparison.b)) {
        return std::nullopt;
    }
    return is_computed(comparison.a) ? 'A' : 'B';
}

/// Whether that side is a LoRA adapter, and not a converted model.
inline bool has_merged_adapter(const Comparison& comparison) {
    return computed_side(comparison) &&
           (comparison.a->has_merged_adapter || comparison.b->has_merged_adapter);
}

/// One variable in A and in B, under a common shape. Both are null if they cannot be subtracted.
struct VariablePair {
    VariableRef before;
    VariableRef after;

    static VariablePair of(const Comparison& comparison, const ComparisonRow& row) {
        if (!row.pairing.a || !row.pairing.b) {
            return {};
        }
        auto [a, b] =
            VariableRef::side_by_side({comparison.a, *row.pairing.a}, {comparison.b, *row.pairing.b});
        return {.before = std::move(a), .after = std::move(b)};
    }

    /// What one pass over both reads.
    ReadCost cost() const { return read_cost(before.get()) + read_cost(after.get()); }
    explicit operator bool() const { return static_cast<bool>(after); }
    bool operator==(const VariablePair&) const = default;
};

}  // namespace ckptscope::ui
