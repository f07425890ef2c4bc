#include "core/backend/protocol/encoder.h"

#include <google/protobuf/wire_format_lite.h>

namespace ckptscope::protocol {

void Encoder::write_tag(std::uint32_t number, WireType type) {
    append_varint(bytes_, (std::uint64_t{number} << 3U) | static_cast<std::uint64_t>(type));
}

void Encoder::write_signed(std::int64_t number) {
    append_varint(bytes_, google::protobuf::internal::WireFormatLite::ZigZagEncode64(number));
}

void Encoder::write_bytes(std::uint32_t number, std::string_view bytes) {
    write_tag(number, WireType::Delimited);
    append_varint(bytes_, bytes.size());
    bytes_ += bytes;
}

void Encoder::write_text(std::uint32_t number, const std::string& text) {
    if (text_ == Text::RowList && text.size() > 1 && text.starts_with('@')) {
        write_bytes(number, "@" + translator_->path_to_send(text.substr(1), Text::Path));
    } else if (text.empty() || text_ == Text::Plain || text_ == Text::RowList) {
        write_bytes(number, text);
    } else {
        write_bytes(number, translator_->path_to_send(text, text_));
    }
}

std::size_t Encoder::begin_delimited(std::uint32_t number) {
    write_tag(number, WireType::Delimited);
    bytes_ += '\0';  // Most lengths fit this byte.
    return bytes_.size();
}

void Encoder::end_delimited(std::size_t start) {
    std::string length;
    append_varint(length, bytes_.size() - start);
    bytes_.replace(start - 1, 1, length);
}

}  // namespace ckptscope::protocol
