#pragma once

#include <memory>
#include <vector>

#include "ui/session/session.h"

namespace ckptscope::ui {

/// Adds parent folders to equal titles until they differ. For example, a model and its fine-tune are both
/// `model.safetensors`.
void disambiguate_titles(const std::vector<std::unique_ptr<Place>>& places);

}  // namespace ckptscope::ui
