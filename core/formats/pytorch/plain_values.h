#pragma once

#include "core/codec/pickle_edits.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::pytorch {

/// Formats a simple value much as Python prints it: a number, a string, a NumPy scalar, a device, or a list
/// of those. Nullopt for any other value. `depth` is the number of containers around it.
std::optional<std::string> shown_value(const pickle::Pickle& pickle, pickle::Id id, int depth = 0);

/// The fact that shows these values. Each top-level key becomes a section that holds the rest of the paths.
/// The longest come last, so that an optimizer's many entries do not bury the hyperparameters.
Fact other_values_of(std::vector<Fact> values);

/// The class of the packed weights of a quantized module.
inline constexpr std::string_view kScriptObject = "torch.ScriptObject";

/// The route from a wrapper object to the container inside it: the elements of a NumPy array of objects, or a
/// typed list or packed parameters of TorchScript. Empty for any other value.
pickle::Route route_to_wrapped(const pickle::Pickle& pickle, pickle::Id id);

/// The dict that has the entries of a dict of any kind, or else an object's attributes.
pickle::Id dict_of(const pickle::Pickle& pickle, pickle::Id id);

}  // namespace ckptscope::pytorch
