#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope::pytorch {

/// The integers of a quantized tensor, with their scale, zero point and axis. `numbers` is the text of those
/// that are plain values, and `tensors` has the rest.
SourcePtr quantized_source(SourcePtr integers, std::string numbers, std::vector<Variable> tensors);

}  // namespace ckptscope::pytorch
