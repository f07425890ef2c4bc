#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/edit/plan.h"

// What a checkpoint holds besides its variables. Conversion to another format loses it.
namespace ckptscope {

Fact plain_values_fact(std::vector<Fact> values);
/// The values of that fact, or none.
std::span<const Fact> plain_values_in(const Checkpoint& checkpoint);

/// Warns, if `base` has any of those, that only its variables are written. Returns whether it has.
bool note_what_stays_behind(const Checkpoint& base, Remarks& remarks);

/// The paths of the plain values that both have and that differ, and the parts that only one has.
std::vector<std::string> differences_beside_variables(const Checkpoint& a, const Checkpoint& b);

}  // namespace ckptscope
