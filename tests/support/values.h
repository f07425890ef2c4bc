#pragma once

#include <limits>

namespace ckptscope::test {

inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

}  // namespace ckptscope::test
