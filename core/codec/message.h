#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

// Parsing whole protobuf messages, within our limits and without protobuf's logging.
namespace ckptscope {

[[nodiscard]] bool parse_binary(std::string_view bytes, google::protobuf::Message& message);

enum class UnknownFields : std::uint8_t { Refuse, Skip };

/// Parses protobuf's text format. If a singular field appears twice, the last value wins. Returns the first
/// error with its line, or nullopt if the text is valid.
[[nodiscard]] std::optional<std::string> parse_text(const std::string& text, UnknownFields unknown,
                                                    google::protobuf::Message& message);

/// Protobuf's text format, with bytes beyond ASCII as octal escapes.
std::string text_of(const google::protobuf::Message& message);

/// Serializes to binary, with map entries sorted by key.
std::string deterministic_bytes_of(const google::protobuf::Message& message);

/// `std::erase_if` for a repeated field.
void erase_from(auto& field, const auto& is_unwanted) {
    field.erase(std::ranges::remove_if(field, is_unwanted).begin(), field.end());
}

}  // namespace ckptscope
