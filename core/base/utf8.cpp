#include "core/base/utf8.h"

#include <utf8.h>

#include <algorithm>
#include <bit>

namespace ckptscope {

CodePoint decode_utf8(std::string_view text) {
    const auto length = static_cast<std::size_t>(std::countl_one(static_cast<std::uint8_t>(text.front())));
    const std::string_view unit = text.substr(0, std::max<std::size_t>(length, 1));
    // `utf8::next` would throw for each bad byte, and a binary string has many.
    return utf8::is_valid(unit) ? CodePoint{utf8::unchecked::peek_next(unit.begin()), unit.size()}
                                : CodePoint{};
}

}  // namespace ckptscope
