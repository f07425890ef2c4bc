#pragma once

#include "core/model/checkpoint/checkpoint.h"

// How a variable fits its source. `restoring.h` declares the rest of matching.
namespace ckptscope {

/// The source reshaped to the target's rank, if its shape was not saved. Nullopt if they cannot overlap.
std::optional<Variable> seen_as(const Variable& source, const Variable& target);

/// The target and its source, each in rows if its shape was not saved: those of the other, or rows of `width`
/// values. Without either, they stay flat. Nullopt if they cannot overlap.
std::optional<std::pair<Variable, Variable>> with_rows(const Variable& target, const Variable& source,
                                                       std::optional<std::uint64_t> width);

inline Hint width_hint() {
    return Hint::imperative("Give", Remedy::RowWidth, "with the number of values in a row");
}

/// Example: "it is float32 [8 × 4] in A, and float32 [6 × 4] in B"
std::string mismatch_text(const Checkpoint& base, const Variable& target, const Checkpoint& source,
                          const Variable& found);

bool has_same_slices(const Variable& a, const Variable& b);

}  // namespace ckptscope
