#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/run/run.h"

// What reading all the values would fetch from an object store.
namespace ckptscope {

/// 0 for a null variable.
std::uint64_t remote_bytes(const Variable* variable);
std::uint64_t remote_bytes(const Checkpoint& checkpoint);
/// The total over the run's complete saves.
std::uint64_t remote_bytes(const Run& run);

}  // namespace ckptscope
