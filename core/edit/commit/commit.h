#pragma once

#include "core/model/edit/plan.h"

namespace ckptscope {

/// Carries out a plan. Apart from finishing one that was cut off, nothing else changes a user's checkpoints.
///
/// At every instant, and so after any kill, power cut or full disk, the framework resumes from a complete
/// save, the old or the new. It can be cancelled until the new files are staged and checked. An error's hint
/// says what state the run is left in.
void commit(const Storage& storage, const Plan& plan, JobContext& job);

/// Throws unless the disk of `folder`, which has `space`, holds this much more.
void require_room(const std::string& folder, std::uint64_t bytes, Space space);

}  // namespace ckptscope
