#pragma once

#include "core/codec/message_view.h"

// Protobuf's text format. The library's parser needs a schema, drops unknown fields, and is too slow for a
// graph dump.
namespace ckptscope {

/// Throws at the first syntax error, and for nesting beyond the limit.
void check_text_syntax(const MessageFile& file, JobContext& job);

/// Consumes the next value from `rest`, which must be validated already. In a list, `field` keeps its name
/// between calls. If no value is left, returns false and leaves spaces and comments in `rest`.
bool take_text_field(std::string_view& rest, bool& is_in_list, Field& field);

/// The bytes of one or more adjacent string literals.
std::string unquoted(const MessageFile& file, std::string_view literals);
/// As protobuf prints it, with bytes beyond ASCII in octal.
std::string quoted_text(std::string_view bytes);

/// Decimal, octal, hexadecimal or a boolean.
std::optional<std::int64_t> integer_from(std::string_view word);

}  // namespace ckptscope
