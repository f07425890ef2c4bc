#pragma once

#include "core/backend/remote/link.h"

namespace ckptscope {

/// Reaches hosts through the user's own `ssh`. See `Backend::with_hosts` for `askpass`.
HostAccess through_ssh(std::string askpass);

}  // namespace ckptscope
