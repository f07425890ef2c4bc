#pragma once

#include "core/analysis/scan/cache.h"
#include "core/analysis/scan/share.h"
#include "core/model/results/verification.h"

// A `verify` that is split among processes. They record only what has passed, and one process then checks the
// rest, so the findings are exactly those of a single `verify`. `passed` must not outlive the command: a
// failing disk changes bytes without changing file times.
namespace ckptscope {

void verify_share(const Checkpoint& checkpoint, Share share, const Cache& passed, JobContext& job);

Verification verify_the_rest(const Checkpoint& checkpoint, const Cache& passed, JobContext& job);

}  // namespace ckptscope
