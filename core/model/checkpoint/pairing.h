#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/renames.h"

// Which variable of checkpoint A corresponds to which variable of checkpoint B.
namespace ckptscope {

struct Pairing {
    /// The name in B, or the one that A's variable would have there.
    std::string name;
    std::optional<std::size_t> a;
    std::optional<std::size_t> b;
};

/// Every variable of both, in byte order of the names. Throws if the rules give two of A's variables the same
/// name. Keras stores weights by position, so those are paired by their layers' names.
std::vector<Pairing> pair_variables(const Checkpoint& a, const Checkpoint& b,
                                    const std::vector<Rename>& rules);

/// The shape under which two variables can be compared, if there is one. A variable whose shape was not saved
/// takes the other's, and keyed tables need only be equally wide.
std::optional<Shape> common_shape(const Variable& a, const Variable& b);

/// The two variables reshaped to their common shape. Nullopt unless both are dense, numeric and have one.
std::optional<std::pair<Variable, Variable>> side_by_side(const Variable& a, const Variable& b);

/// What differs besides the values: "was old/name, float32 → bfloat16".
std::string what_else_changed(const Checkpoint& a, const Checkpoint& b, const Pairing& pairing);

struct RenameSuggestion {
    Rename rule;
    /// How many variables it would pair up.
    std::size_t pairs = 0;
};

/// Rules that would pair variables only in A with same-shaped ones only in B, without breaking existing
/// pairs. No rule maps into another branch, layer or module. The rule that pairs the most comes first.
std::vector<RenameSuggestion> suggest_renames(const Checkpoint& a, const Checkpoint& b,
                                              const std::vector<Pairing>& pairings);

}  // namespace ckptscope
