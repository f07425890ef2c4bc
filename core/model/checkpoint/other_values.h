#pragma once

#include <map>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/edit/plan.h"

// What a checkpoint holds besides its variables. Conversion to another format loses it.
namespace ckptscope {

Fact plain_values_fact(std::vector<Fact> values);
/// The checkpoint's plain values, such as its epoch. Empty if it has none.
std::span<const Fact> plain_values_in(const Checkpoint& checkpoint);

/// The plain values of all parts by their paths, such as "optimizer.pt:param_groups.0.lr".
std::map<std::string, std::string> plain_values_of(const Checkpoint& save);

/// If `base` has plain values or header metadata, warns that they are not written, and returns true.
bool note_what_stays_behind(const Checkpoint& base, Remarks& remarks);

/// The paths of the plain values that both have and that differ, and the parts that only one has.
std::vector<std::string> differences_beside_variables(const Checkpoint& a, const Checkpoint& b);

}  // namespace ckptscope
