#pragma once

#include <string>
#include <vector>

#include "core/codec/wire.h"

// Messages built field by field, so that they can be ones that no schema allows.
namespace ckptscope::test {

inline std::string field(std::uint64_t number, const std::string& payload) {
    return field_head(number, payload.size()) + payload;
}

template <typename Integer = std::int64_t>
std::string varints(std::uint64_t number, const std::vector<Integer>& values) {
    std::string bytes;
    for (const Integer value : values) {
        append_varint(bytes, number << 3U);
        append_varint(bytes, static_cast<std::uint64_t>(value));
    }
    return bytes;
}

}  // namespace ckptscope::test
