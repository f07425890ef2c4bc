#pragma once

#include <set>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

struct Verification {
    /// The checkpoint's own findings, then what reading it showed.
    Findings findings;
    /// The pieces whose bytes are there, but wrong.
    std::set<PieceId> corrupt;

    bool is_damaged() const { return has_errors(findings); }
    /// No damage was found, and everything was read.
    bool ok() const { return !is_damaged() && !has_unread(findings); }
};

/// Checks every checksum and every encoding, on all cores. A NaN is a value, and no damage.
Verification verify_bytes(const Checkpoint& checkpoint, JobContext& job);

/// That, and the structure of keyed tables.
Verification verify(const Checkpoint& checkpoint, JobContext& job);

/// The outcome in a sentence or two.
std::string verdict(const Checkpoint& checkpoint, const Verification& result);

/// The first of the checkpoint's seals that does not match.
std::optional<Problem> broken_file_checksum(const Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope
