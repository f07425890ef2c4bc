#pragma once

#include "core/backend/backend.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// The backend that works in this process, on whatever the workspace's storage has.
BackendPtr local_backend(Workspace workspace);

}  // namespace ckptscope
