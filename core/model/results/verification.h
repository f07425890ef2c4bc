#pragma once

#include <set>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/lost_regions.h"

namespace ckptscope {

struct Verification {
    /// The checkpoint's own findings, then what reading it showed.
    Findings findings;
    CorruptPieces corrupt;

    bool is_damaged() const { return has_errors(findings); }
    /// No damage was found, and everything was read.
    bool ok() const { return !is_damaged() && !has_unread(findings); }
};

struct VerifiedSave {
    CheckpointPtr checkpoint;
    Verification result;
};

/// The outcome in a sentence or two.
std::string verdict(const Checkpoint& checkpoint, const Verification& result);

}  // namespace ckptscope
