#pragma once

#include "core/codec/byte_cursor.h"

// Reads protobuf's binary format field by field, for messages that are too large to parse in memory.
namespace ckptscope {

enum class WireType : std::uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

struct WireTag {
    std::uint64_t field = 0;
    WireType type = WireType::Varint;

    bool is_delimited(std::uint64_t number) const { return field == number && type == WireType::Delimited; }
};

WireTag read_tag(ByteCursor& cursor);
/// Skips the payload that follows a tag and returns its extent, without the length prefix.
Extent skip_payload(ByteCursor& cursor, WireType type);

void append_varint(std::string& out, std::uint64_t number);

/// The tag and the length that go before a delimited field's payload.
std::string field_head(std::uint64_t field, std::uint64_t length);

}  // namespace ckptscope
