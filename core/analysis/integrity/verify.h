#pragma once

#include <set>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/results/verification.h"

namespace ckptscope {

/// Checks every checksum and every encoding, on all cores. NaN does not count as damage. What lies only in
/// the files with the paths in `skipped` is not read.
Verification verify_bytes(const Checkpoint& checkpoint, JobContext& job,
                          const std::set<std::string>& skipped = {});

/// `verify_bytes`, plus checks of keyed tables and replicas.
Verification verify(const Checkpoint& checkpoint, JobContext& job);

/// The first of the checkpoint's whole-file checksums that does not match.
std::optional<Problem> broken_file_checksum(const Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope
