// The order of a run's saves, for every framework that numbers them.
#pragma once

#include "core/model/run/run.h"

namespace ckptscope {

/// Sets each save's name pattern and step, and the run's unit. Saves with the same pattern end up sorted by
/// name.
void read_names(Run& run);

/// Sorts saves into training order; call `read_names` first. Uses the stored counters if all saves have one,
/// and otherwise the names. `was_changed` says that ckptscope has changed the run.
void put_in_order(Run& run, bool was_changed);

/// The name for the save of this step, following the pattern of `model`, a numbered save's name.
std::string name_after(const Run& run, const std::string& model, std::uint64_t step);

/// The label is the step, unless the steps would not distinguish the saves.
void label_saves(Run& run);

}  // namespace ckptscope
