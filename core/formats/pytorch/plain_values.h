#pragma once

#include "core/codec/pickle.h"
#include "core/model/checkpoint.h"

namespace ckptscope::pytorch {

/// A value that has no parts worth listing, much as Python would print it: a number, a text, a NumPy scalar,
/// a device, a list of such. Nothing for any other.
std::optional<std::string> shown_value(const pickle::Pickle& pickle, pickle::Id id);

/// The fact that shows these values. Each outermost key is a section with the rest of the paths in it, and
/// the longest come last, so that an optimizer's bulk does not bury the hyperparameters.
Fact other_values_of(std::vector<Fact> values);

/// The dict that has the entries of a dict of any kind, or else an object's attributes.
pickle::Id dict_of(const pickle::Pickle& pickle, pickle::Id id);

}  // namespace ckptscope::pytorch
