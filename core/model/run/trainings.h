#pragma once

#include "core/model/run/run.h"

// Telling apart the trainings that have saved into one folder.
namespace ckptscope {

/// Lightning adds `-v1` to a name that an earlier fit has taken. This is that number, or 0.
std::string version_in_name(std::string_view name);
/// Ends the pattern of a save that belongs to the fit of this version, whatever its own name says.
std::string version_suffix(std::string_view version);
/// By the pattern's suffix, or else by the name.
std::string version_of(const Save& save);

/// The training that the save's name identifies. Empty if it identifies none.
std::string training_of(const Save& save);

/// Whether two saves are known to be of different models, folds or seeds. Two series need not be, since one
/// training may save under two names.
bool are_of_different_trainings(const Save& one, const Save& other);

}  // namespace ckptscope
