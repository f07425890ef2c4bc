// The order of a run's saves, for every framework that numbers them.
#pragma once

#include "core/model/run/run.h"

namespace ckptscope {

/// Gives the saves their patterns and steps, and the run its unit. Within each pattern they are then in the
/// order of their names.
void read_names(Run& run);

/// Puts saves whose names have been read into training order. That rests on the stored counters, where all
/// have one, and else on the names. `was_changed` says that ckptscope has changed the run.
void put_in_order(Run& run, bool was_changed);

/// The name that the save of this step would have in the series of `model`, whose name gives an order.
std::string name_after(const Run& run, const std::string& model, std::uint64_t step);

/// A label is the step, unless that would not tell the saves apart.
void label_saves(Run& run);

}  // namespace ckptscope
