#include "core/base/utf8.h"

#include <array>
#include <bit>

namespace ckptscope {

CodePoint decode_utf8(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) {
        return {.value = lead, .length = 1};
    }
    if (length == 1 || length > 4 || length > text.size()) {
        return {};
    }
    std::uint32_t value = lead & (0x7FU >> length);
    for (const char character : text.substr(1, length - 1)) {
        const auto byte = static_cast<std::uint8_t>(character);
        if ((byte & 0xC0U) != 0x80U) {
            return {};
        }
        value = (value << 6U) | (byte & 0x3FU);
    }
    constexpr std::array<std::uint32_t, 5> kLeastOfLength = {0, 0, 0x80, 0x800, 0x10000};
    const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
    if (value < kLeastOfLength.at(length) || value > 0x10FFFF || surrogate) {
        return {};
    }
    return {.value = value, .length = length};
}

}  // namespace ckptscope
