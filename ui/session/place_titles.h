#pragma once

#include <memory>
#include <vector>

#include "ui/session/session.h"

namespace ckptscope::ui {

/// Puts as many folders before the titles of namesakes as it takes to tell them apart: a model and its
/// fine-tune are both `model.safetensors`.
void tell_apart(const std::vector<std::unique_ptr<Place>>& places);

}  // namespace ckptscope::ui
