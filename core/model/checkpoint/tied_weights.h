#pragma once

#include <map>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// For each tied variable, all the variables that share its tensor. Numbers index `Checkpoint::variables`.
using Ties = std::map<std::size_t, std::shared_ptr<const std::vector<std::size_t>>>;

/// A reader ties variables by giving them the same sources, or by `VariableRoles::tied_apart`.
Ties ties_in(const Checkpoint& checkpoint);

}  // namespace ckptscope
