#pragma once

#include <string_view>

namespace ckptscope {

/// Orders runs of digits by their value, so that `layer_2` comes before `layer_10`. Names that differ only
/// in zero padding fall back to byte order, so no two different names are equivalent.
bool natural_less(std::string_view a, std::string_view b);

}  // namespace ckptscope
