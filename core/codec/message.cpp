#include "core/codec/message.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/wire_format_lite.h>

#include "core/base/limits.h"

namespace ckptscope {
namespace {

struct FirstMistake final : google::protobuf::io::ErrorCollector {
    void AddError(int line, int /*column*/, const std::string& message) override {
        if (!text) {
            const std::string_view clause =
                std::string_view(message).substr(0, message.find_last_not_of('.') + 1);
            text = fmt::format("line {}: {}", line + 1, clause);
        }
    }

    std::optional<std::string> text;
};

/// Counts the fields of a message and its nested messages. False if there are too many, or on damage.
bool take_fields(std::string_view bytes, const google::protobuf::Descriptor& type, int depth,
                 std::size_t& left) {
    using google::protobuf::internal::WireFormatLite;
    google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                 static_cast<int>(bytes.size()));
    while (const std::uint32_t tag = input.ReadTag()) {
        const WireFormatLite::WireType wire_type = WireFormatLite::GetTagWireType(tag);
        if (left-- == 0 || depth > limits::kMessageDepth) {
            return false;
        }
        if (wire_type == WireFormatLite::WIRETYPE_START_GROUP ||
            wire_type == WireFormatLite::WIRETYPE_END_GROUP) {
            continue;  // A group's fields are counted as they come.
        }
        const auto* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
        if (wire_type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED || field == nullptr ||
            field->message_type() == nullptr) {
            if (!WireFormatLite::SkipField(&input, tag)) {
                return false;
            }
            continue;
        }
        int length = 0;
        if (!input.ReadVarintSizeAsInt(&length) || !input.Skip(length) ||
            !take_fields(bytes.substr(static_cast<std::size_t>(input.CurrentPosition() - length),
                                      static_cast<std::size_t>(length)),
                         *field->message_type(), depth + 1, left)) {
            return false;
        }
    }
    return true;
}

}  // namespace

bool parse_binary(std::string_view bytes, google::protobuf::Message& message) {
    std::size_t left = limits::kMessageFields;
    const bool is_too_short_to_count = bytes.size() <= 2 * left;
    return bytes.size() <= limits::kMetadataBytes &&
           (is_too_short_to_count || take_fields(bytes, *message.GetDescriptor(), 0, left)) &&
           message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

std::optional<std::string> parse_text(const std::string& text, UnknownFields unknown,
                                      google::protobuf::Message& message) {
    FirstMistake mistake;
    google::protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&mistake);
    parser.AllowUnknownField(unknown == UnknownFields::Skip);
    parser.SetRecursionLimit(limits::kMessageDepth);
    message.Clear();
    if (parser.MergeFromString(text, &message)) {
        return std::nullopt;
    }
    return mistake.text.value_or("it is not protobuf text");
}

std::string text_of(const google::protobuf::Message& message) {
    std::string text;
    google::protobuf::TextFormat::PrintToString(message, &text);
    return text;
}

std::string deterministic_bytes_of(const google::protobuf::Message& message) {
    std::string bytes;
    {
        google::protobuf::io::StringOutputStream stream(&bytes);
        google::protobuf::io::CodedOutputStream out(&stream);
        out.SetSerializationDeterministic(true);
        message.SerializeToCodedStream(&out);
    }
    return bytes;
}

}  // namespace ckptscope
