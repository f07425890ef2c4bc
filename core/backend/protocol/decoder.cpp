#include "core/backend/protocol/decoder.h"

#include <google/protobuf/wire_format_lite.h>

#include "core/base/limits.h"

namespace ckptscope::protocol {

Decoder::Decoder(std::string_view message, Translator& translator)
    : input_(reinterpret_cast<const std::uint8_t*>(message.data()),
             static_cast<int>(std::min<std::uint64_t>(message.size(), limits::kReplyBytes))),
      translator_(&translator),
      tag_(input_.ReadTag()) {
    // A checkpoint's facts nest as deeply as its pickle does.
    input_.SetRecursionLimit(static_cast<int>(2 * limits::kObjectDepth));
}

void Decoder::require_tag(std::uint32_t number, WireType type) const {
    require(tag_ == ((number << 3U) | static_cast<std::uint32_t>(type)), "field");
}

void Decoder::require_end() const {
    require(tag_ == 0 && input_.BytesUntilLimit() <= 0, "field");
}

void Decoder::charge(std::uint64_t bytes) {
    memory_ += bytes;
    require(memory_ <= limits::kDecodedReplyBytes, "size");
}

std::uint64_t Decoder::read_unsigned(std::uint64_t most) {
    std::uint64_t number = 0;
    require(input_.ReadVarint64(&number) && number <= most, "number");
    return number;
}

std::int64_t Decoder::read_signed() {
    return google::protobuf::internal::WireFormatLite::ZigZagDecode64(read_number<std::uint64_t>());
}

double Decoder::read_double() {
    std::uint64_t bits = 0;
    require(input_.ReadLittleEndian64(&bits), "number");
    return std::bit_cast<double>(bits);
}

std::string Decoder::read_bytes(std::uint32_t number) {
    const int outer = begin_delimited(number);
    std::string bytes;
    require(input_.ReadString(&bytes, input_.BytesUntilLimit()), "length");
    tag_ = 0;
    end_delimited(outer);
    return bytes;
}

std::string Decoder::read_text(std::uint32_t number) {
    std::string text = read_bytes(number);
    if (text_ == Text::RowList && text.size() > 1 && text.starts_with('@')) {
        return "@" + translator_->path_received(text.substr(1), Text::Path);
    }
    return text.empty() || text_ == Text::Plain || text_ == Text::RowList
               ? text
               : translator_->path_received(std::move(text), text_);
}

int Decoder::begin_delimited(std::uint32_t number) {
    require_tag(number, WireType::Delimited);
    const std::uint64_t length = read_unsigned(limits::kReplyBytes);
    require(std::cmp_less_equal(length, input_.BytesUntilLimit()), "length");
    require(input_.IncrementRecursionDepth(), "depth");
    return input_.PushLimit(static_cast<int>(length));
}

void Decoder::end_delimited(int outer) {
    require_end();
    input_.PopLimit(outer);
    input_.DecrementRecursionDepth();
    tag_ = input_.ReadTag();
}

}  // namespace ckptscope::protocol
