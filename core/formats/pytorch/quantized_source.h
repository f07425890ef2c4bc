#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope::pytorch {

/// The integers of a quantized tensor, with what gives them their meaning: the scale, the zero point and the
/// axis. Of those, `numbers` is the text of the plain ones, and `tensors` has the rest.
SourcePtr quantized_source(SourcePtr integers, std::string numbers, std::vector<Variable> tensors);

}  // namespace ckptscope::pytorch
