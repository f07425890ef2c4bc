#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace ckptscope {

/// Orders runs of digits by their value, so that `layer_2` comes before `layer_10`. Names that differ only
/// in zero padding fall back to byte order, so no two different names are equivalent.
bool natural_less(std::string_view a, std::string_view b);

/// Sorts numbers by their names. It is several times quicker than sorting by `natural_less`, for a long list
/// that is in byte order.
void sort_naturally(std::vector<std::size_t>& numbers,
                    const std::function<std::string_view(std::size_t)>& name_of);

}  // namespace ckptscope
