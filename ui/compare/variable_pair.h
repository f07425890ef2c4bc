#pragma once

#include "core/backend/references.h"
#include "core/model/checkpoint/read_cost.h"
#include "core/model/results/comparison.h"

namespace ckptscope::ui {

/// 'A' or 'B', if that side is a LoRA adapter, which the comparison has merged into the other side.
inline std::optional<char> merged_side(const Comparison& comparison) {
    const auto is_merged = [](const CheckpointPtr& side) { return !side->computed_with.empty(); };
    if (is_merged(comparison.a) == is_merged(comparison.b)) {
        return std::nullopt;
    }
    return is_merged(comparison.a) ? 'A' : 'B';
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
