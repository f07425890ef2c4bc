#include "core/model/results/verification.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/model/checkpoint/summary.h"

namespace ckptscope {

std::string verdict(const Checkpoint& checkpoint, const Verification& result) {
    if (result.is_damaged()) {
        return "Damaged. " + extent_of_damage(checkpoint, result.findings);
    }
    if (!result.ok()) {
        return "Unknown: no damage was found, but not everything could be read.";
    }
    if (checkpoint.format.has_checksums) {
        return "Sound: every checksum matches. Verifying does not look for NaN or Inf.";
    }
    std::vector<std::string> unchecked;
    for (const SavePart& part : checkpoint.parts) {
        if (!part.checkpoint->format.has_checksums) {
            unchecked.push_back(part.name.empty() ? "the weights" : part.file());
        }
    }
    return unchecked.size() == checkpoint.parts.size()
               ? "The structure is sound. This checkpoint has no checksums, so corrupted values cannot be "
                 "detected."
               : fmt::format(
                     "The structure is sound, and every checksum matches. There are none for {}, so "
                     "corrupted values there cannot be detected.",
                     listed(unchecked));
}

}  // namespace ckptscope
