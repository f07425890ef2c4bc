#pragma once

#include "core/backend/backend.h"

namespace ckptscope {

/// Quoted where a shell such as bash needs that.
std::string shell_word(std::string word);

/// The `ckptscope-cli` command that makes the same request, quoted for a POSIX shell such as bash. It never
/// has `--yes`, so it asks before it removes a save. A write must not have `patterns`.
std::string command_for(const ChangeRequest& request, const Backend& backend);

}  // namespace ckptscope
