#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/formats/format.h"
#include "core/model/edit/destination.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// A revision, and what is to write it.
struct WriteRequest {
    ResolvedEdit resolved;
    std::shared_ptr<const Format> format;
    /// For each of the revision's parts; null for one that is left out.
    std::vector<std::shared_ptr<const Format>> part_formats;
    /// "Restore 3 variables from model.ckpt-10", or "Save model.ckpt-20"
    std::string action;
    Remarks remarks;
    /// Known to hold no NaN or Inf.
    bool is_clean = false;
    /// In any of the save's parts.
    bool has_optimizer = false;
};

/// The site is the folder that the checkpoint is to lie in. For `Out`, the destination's path is absolute.
Plan plan_saving(const EditTarget& target, WriteRequest request, const Destination& destination,
                 JobContext& job);

}  // namespace ckptscope
