#pragma once

#include "core/backend/remote/link.h"

namespace ckptscope {

/// The backend that sends each call to the host whose files it concerns, and does the rest in this process.
BackendPtr remote_backend(HostAccess access);

}  // namespace ckptscope
