#pragma once

#include "core/backend/protocol/remote_files.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// A workspace that reads the paths for which `is_streamed` holds through `files`, and all others from `own`.
/// `files` must outlive it.
Workspace streaming_workspace(std::shared_ptr<const Storage> own, const protocol::RemoteFiles& files,
                              bool (*is_streamed)(std::string_view), std::shared_ptr<const Cache> cache);

}  // namespace ckptscope
