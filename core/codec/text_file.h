#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/job_context.h"
#include "core/io/file.h"

// Text as editors save it: UTF-8 or UTF-16, with or without a byte-order mark, with any line ends.
namespace ckptscope {

struct DecodedText {
    /// UTF-8, or the file's own bytes, with `\n` line ends.
    std::string text;
    /// We skip a byte-order mark, but frameworks often fail on one.
    bool had_byte_order_mark = false;
};

DecodedText decode_text(std::string_view bytes);
/// Decodes only text that has a byte-order mark. Other text keeps its bytes and is not copied.
std::string without_byte_order_mark(std::string bytes);

/// Converts between two iconv encodings. Nullopt unless all of `bytes` is valid in `from`.
std::optional<std::string> recoded(std::string_view bytes, const char* from, const char* to);

/// Whether a file that starts with `head` is text.
bool looks_like_text(std::string_view head);

/// The decoded text of a file that a user has named. Throws, with `hint`, if it is not a text file.
std::string text_of(const FilePtr& file, JobContext& job, const Hint& hint);

/// Visits the lines of a file of any size, without their ends. Overlong lines come in parts.
void for_each_line(const FilePtr& file, JobContext& job, const std::function<void(std::string_view)>& visit);

}  // namespace ckptscope
