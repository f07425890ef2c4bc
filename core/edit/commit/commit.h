#pragma once

#include "core/model/edit/plan.h"

namespace ckptscope {

/// Carries out a plan. Only this function and crash recovery change a user's checkpoints.
///
/// At every instant, and so after any kill, power cut or full disk, the framework resumes from a complete
/// save, the old or the new. A commit can be cancelled until the new files are staged and checked. An error's
/// hint says what state the run is left in.
void commit(const Storage& storage, const Plan& plan, JobContext& job);

/// Throws unless `space`, which describes the disk of `folder`, has room for `bytes`.
void require_room(const std::string& folder, std::uint64_t bytes, Space space);

}  // namespace ckptscope
