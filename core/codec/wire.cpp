#include "core/codec/wire.h"

namespace ckptscope {

WireTag read_tag(ByteCursor& cursor) {
    const std::uint64_t tag = cursor.read_varint();
    const std::uint64_t type = tag & 7U;
    if (tag < 8 || (type > 2 && type != 5)) {
        throw cursor.damage("a protobuf field has an impossible tag");
    }
    return {.field = tag >> 3U, .type = static_cast<WireType>(type)};
}

Extent skip_payload(ByteCursor& cursor, WireType type) {
    if (type == WireType::Delimited) {
        return cursor.skip(cursor.read_varint());
    }
    if (type != WireType::Varint) {
        return cursor.skip(type == WireType::Fixed64 ? 8 : 4);
    }
    Extent varint = cursor.skip(0);
    cursor.read_varint();
    varint.length = cursor.position() - varint.offset;
    return varint;
}

void append_varint(std::string& out, std::uint64_t number) {
    for (; number >= 0x80U; number >>= 7U) {
        out += static_cast<char>(number | 0x80U);
    }
    out += static_cast<char>(number);
}

std::string field_head(std::uint64_t field, std::uint64_t length) {
    std::string head;
    append_varint(head, (field << 3U) | static_cast<std::uint64_t>(WireType::Delimited));
    append_varint(head, length);
    return head;
}

}  // namespace ckptscope
