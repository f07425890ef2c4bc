#include "core/export/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/parallel.h"
#include "core/base/utf8.h"

namespace ckptscope {
namespace {

constexpr std::array<bool, 256> kIsPlain = [] {
    std::array<bool, 256> table{};
    std::fill(table.begin() + ' ', table.begin() + '~' + 1, true);
    table['"'] = table['\\'] = false;
    return table;
}();

bool is_plain(char character) {
    return kIsPlain[static_cast<unsigned char>(character)];
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
    value(name);
    buffer_.push_back(':');
    after_value_ = false;
    return *this;
}

void JsonWriter::value(std::string_view text) {
    separate();
    buffer_.push_back('"');
    std::ranges::all_of(text, [](char character) { return is_plain(character); }) ? put(text)
                                                                                  : put_escaped(text);
    buffer_.push_back('"');
}

void JsonWriter::value(double number) {
    literal(std::isfinite(number) ? fmt::format("{}", number) : "null");
}

void JsonWriter::literal(std::string_view json) {
    separate();
    put(json);
}

void JsonWriter::many_objects(std::string_view name, std::size_t count,
                              const std::function<void(JsonWriter&, std::size_t)>& write_fields) {
    constexpr std::size_t kPart = 4096;
    key(name).begin_array();
    std::vector<std::string> parts(worker_count());
    for (std::size_t first = 0; first < count; first += parts.size() * kPart) {
        parts.resize(std::min(parts.size(), (count - first + kPart - 1) / kPart));
        parallel_for(parts.size(), [&](std::size_t part, std::size_t /*worker*/) {
            parts[part].clear();
            JsonWriter json([&text = parts[part]](std::string_view more) { text += more; });
            json.depth_ = depth_;
            const std::size_t start = first + (part * kPart);
            for (std::size_t index = start; index < std::min(count, start + kPart); ++index) {
                json.begin_object();
                write_fields(json, index);
                json.end_object();
            }
            json.flush();
        });
        for (const std::string& part : parts) {
            separate();
            flush();
            sink_(part);
        }
    }
    end_array();
}

void JsonWriter::open(char bracket) {
    separate();
    buffer_.push_back(bracket);
    after_value_ = false;
    ++depth_;
}

void JsonWriter::close(char bracket) {
    buffer_.push_back(bracket);
    after_value_ = true;
    if (--depth_ == 0) {
        buffer_.push_back('\n');
        flush();
    }
}

inline void JsonWriter::separate() {
    constexpr std::size_t kFlushBytes = 65536;
    if (buffer_.size() >= kFlushBytes) {
        flush();
    }
    if (std::exchange(after_value_, true)) {
        buffer_.push_back(',');
    }
}

inline void JsonWriter::put(std::string_view text) {
    const std::size_t end = buffer_.size();
    buffer_.resize(end + text.size());
    text.copy(buffer_.data() + end, text.size());
}

void JsonWriter::put_escaped(std::string_view text) {
    while (!text.empty()) {
        const CodePoint code = decode_utf8(text);
        if (code.length == 0) {
            put(fmt::format(R"(\\x{:02x})", static_cast<std::uint8_t>(text.front())));
        } else if (code.is_control_or_bidi()) {  // JSON is read in terminals too.
            put(fmt::format(R"(\u{:04x})", code.value));
        } else {
            put(code.value == '"' || code.value == '\\' ? "\\" : "");
            put(text.substr(0, code.length));
        }
        text.remove_prefix(std::max<std::size_t>(code.length, 1));
    }
}

void JsonWriter::flush() {
    sink_({buffer_.data(), buffer_.size()});
    buffer_.clear();
}

}  // namespace ckptscope
