#pragma once

#include "core/io/file.h"
#include "core/io/posix.h"

namespace ckptscope {

/// A regular file on a local disk. Its readers share one descriptor.
FilePtr local_file(std::string path, const Stat& status);

Error changed_meanwhile(const std::string& path);

/// The error for a call on `path` that has failed.
Error system_error(const std::string& path, int error_number);

}  // namespace ckptscope
