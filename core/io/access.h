#pragma once

#include <string>

#include "core/io/descriptor.h"

namespace ckptscope {

/// Gives a new file or folder the owner, group, mode and ACL of `like`, unless that is empty. An owner or a
/// group that cannot be given keeps its access through the ACL. Some file systems have none of these.
void copy_access(const std::string& like, const Descriptor& target, bool is_folder);

}  // namespace ckptscope
