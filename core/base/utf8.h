#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ckptscope {

struct CodePoint {
    std::uint32_t value = 0;
    /// 0 where the bytes are not UTF-8.
    std::size_t length = 0;

    /// Whether this is a control character, a line separator or a text-direction character.
    bool is_control_or_bidi() const {
        return value < 0x20 || (value >= 0x7F && value <= 0x9F) || (value >= 0x2028 && value <= 0x202E) ||
               (value >= 0x2066 && value <= 0x2069);
    }
};

/// Decodes the first code point. `text` must not be empty.
CodePoint decode_utf8(std::string_view text);

}  // namespace ckptscope
