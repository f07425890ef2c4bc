#pragma once

#include "core/model/run/run.h"

namespace ckptscope {

/// Why training would fail to resume, as far as the run's listing shows.
std::optional<Fault> resume_fault_of(const Run& run);

}  // namespace ckptscope
