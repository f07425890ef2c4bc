#pragma once

#include "core/base/job_context.h"

// What `ckptscope-cli serve` does.
namespace ckptscope {

/// Answers one client on these descriptors, until it has gone or `stop` is requested. Calls that are under
/// way are then cancelled and waited for, so a commit finishes or rolls back.
void serve(int input, int output, const std::stop_token& stop);

/// Does one task of the Slurm job array whose work is in `folder`.
void run_slurm_task(const std::string& folder, std::size_t task, JobContext& job);

}  // namespace ckptscope
