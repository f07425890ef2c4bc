#pragma once

#include <string>
#include <string_view>

namespace ckptscope {

/// `path` without the last parts that every run or model has, such as `checkpoints` or `model.safetensors`.
/// Its last part then names the run or the model.
std::string telling_part_of(std::string_view path);

/// The name of a run or a model in lists: `version_3` for `lightning_logs/version_3/checkpoints`.
std::string title_of_path(std::string_view path);
/// "run on box", if `path` is on a host. A local copy may be open too, and must not be mistaken for it.
std::string with_host(std::string_view title, std::string_view path);

}  // namespace ckptscope
