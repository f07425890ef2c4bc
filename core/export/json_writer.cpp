#include "core/export/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/text.h"

namespace ckptscope {
namespace {

constexpr auto kIsPlain = [](char character) {
    return character >= ' ' && character <= '~' && character != '"' && character != '\\';
};

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
    value(name);
    buffer_ += ':';
    after_value_ = false;
    return *this;
}

void JsonWriter::value(std::string_view text) {
    separate();
    buffer_ += '"';
    if (std::ranges::all_of(text, kIsPlain)) {
        buffer_.append(text) += '"';
        return;
    }
    for (const char character : valid_utf8(text)) {
        if (static_cast<unsigned char>(character) < ' ' || character == '\x7F') {
            buffer_ += fmt::format("\\u{:04x}", static_cast<unsigned char>(character));
            continue;
        }
        if (character == '"' || character == '\\') {
            buffer_ += '\\';
        }
        buffer_ += character;
    }
    buffer_ += '"';
}

void JsonWriter::value(double number) {
    literal(std::isfinite(number) ? fmt::format("{}", number) : "null");
}

void JsonWriter::literal(std::string_view json) {
    separate();
    buffer_ += json;
}

void JsonWriter::open(char bracket) {
    separate();
    buffer_ += bracket;
    after_value_ = false;
    ++depth_;
}

void JsonWriter::close(char bracket) {
    buffer_ += bracket;
    after_value_ = true;
    if (--depth_ == 0) {
        sink_(std::exchange(buffer_, {}) + '\n');
    }
}

void JsonWriter::separate() {
    constexpr std::size_t kFlushBytes = 65536;
    if (buffer_.size() >= kFlushBytes) {
        sink_(buffer_);
        buffer_.clear();
    }
    if (std::exchange(after_value_, true)) {
        buffer_ += ',';
    }
}

}  // namespace ckptscope
