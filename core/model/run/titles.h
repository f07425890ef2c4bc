#pragma once

#include <string>
#include <string_view>

namespace ckptscope {

/// `path` without the last parts that every run or model has, such as `checkpoints` or `model.safetensors`.
/// Its last part then names the run or the model.
std::string telling_part_of(std::string_view path);

/// The name of a run or a model in lists: `version_3` for `lightning_logs/version_3/checkpoints`.
std::string title_of_path(std::string_view path);

}  // namespace ckptscope
