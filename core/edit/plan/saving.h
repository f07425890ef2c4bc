#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/formats/format.h"
#include "core/model/edit/destination.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// A resolved edit, and the formats that will write it.
struct WriteRequest {
    ResolvedEdit resolved;
    std::shared_ptr<const Format> format;
    /// One for each of `resolved.parts`; null for a part that is left out.
    std::vector<std::shared_ptr<const Format>> part_formats;
    /// "Restore 3 variables from model.ckpt-10", or "Save model.ckpt-20"
    std::string action;
    Remarks remarks;
    /// Known to hold no NaN or Inf.
    bool is_clean = false;
    /// Whether any part of the save has optimizer state.
    bool has_optimizer = false;
};

/// `target` is the folder that will hold the checkpoint. For `Out`, the destination's path is absolute.
Plan plan_saving(const EditTarget& target, WriteRequest request, const Destination& destination,
                 JobContext& job);

}  // namespace ckptscope
