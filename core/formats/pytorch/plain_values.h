#pragma once

#include "core/codec/pickle_edits.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::pytorch {

/// A value that has no parts worth listing, much as Python would print it: a number, a text, a NumPy scalar,
/// a device, a list of such. Nothing for any other.
std::optional<std::string> shown_value(const pickle::Pickle& pickle, pickle::Id id);

/// The fact that shows these values. Each outermost key is a section with the rest of the paths in it, and
/// the longest come last, so that an optimizer's bulk does not bury the hyperparameters.
Fact other_values_of(std::vector<Fact> values);

/// The class of the packed weights of a quantized module.
inline constexpr std::string_view kScriptObject = "torch.ScriptObject";

/// The steps from an object that only wraps a container to that container: the elements of a NumPy array of
/// objects, or a typed list or packed parameters of TorchScript. Empty for any other value.
pickle::Route route_to_wrapped(const pickle::Pickle& pickle, pickle::Id id);

/// The dict that has the entries of a dict of any kind, or else an object's attributes.
pickle::Id dict_of(const pickle::Pickle& pickle, pickle::Id id);

}  // namespace ckptscope::pytorch
