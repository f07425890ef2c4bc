#include "core/codec/message.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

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

}  // namespace

bool parse_binary(std::string_view bytes, google::protobuf::Message& message) {
    return bytes.size() <= limits::kMetadataBytes &&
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
