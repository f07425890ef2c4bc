#pragma once

#include "core/codec/pickle.h"

namespace ckptscope::pytorch {

/// A value that has no parts worth listing, much as Python would print it: a number, a text, a NumPy scalar,
/// a device, a list of such. Nothing for any other.
std::optional<std::string> shown_value(const pickle::Pickle& pickle, pickle::Id id);

/// The dict that has the entries of a dict of any kind, or else an object's attributes.
pickle::Id dict_of(const pickle::Pickle& pickle, pickle::Id id);

}  // namespace ckptscope::pytorch
