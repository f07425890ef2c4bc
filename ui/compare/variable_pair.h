#pragma once

#include "core/backend/references.h"
#include "core/model/checkpoint/remote_bytes.h"
#include "core/model/results/comparison.h"

namespace ckptscope::ui {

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

    /// What one pass over both would download.
    std::uint64_t download_bytes() const { return remote_bytes(before.get()) + remote_bytes(after.get()); }
    explicit operator bool() const { return static_cast<bool>(after); }
    bool operator==(const VariablePair&) const = default;
};

}  // namespace ckptscope::ui
