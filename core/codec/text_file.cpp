#include "core/codec/text_file.h"

#include <algorithm>
#include <array>

#include "core/base/limits.h"

namespace ckptscope {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::string_view kUtf16LittleMark = "\xFF\xFE";
constexpr std::string_view kUtf16BigMark = "\xFE\xFF";

std::string_view byte_order_mark(std::string_view bytes) {
    for (const std::string_view mark : {kUtf8Mark, kUtf16LittleMark, kUtf16BigMark}) {
        if (bytes.starts_with(mark)) {
            return mark;
        }
    }
    return {};
}

void append_utf8(std::string& text, std::uint32_t code) {
    constexpr std::array<std::uint32_t, 3> kLeastWithTrail = {0x80, 0x800, 0x10000};
    constexpr std::array<std::uint32_t, 4> kLeadBits = {0x00, 0xC0, 0xE0, 0xF0};
    auto trail =
        static_cast<unsigned>(std::ranges::upper_bound(kLeastWithTrail, code) - kLeastWithTrail.begin());
    text += static_cast<char>(kLeadBits.at(trail) | (code >> (6 * trail)));
    while (trail-- > 0) {
        text += static_cast<char>(0x80U | ((code >> (6 * trail)) & 0x3FU));
    }
}

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
    const auto unit = [&](std::size_t at) -> std::uint32_t {
        const auto value = load<std::uint16_t>(bytes_of(bytes), at);
        return big_endian ? std::rotl(value, 8) : value;
    };
    std::string text;
    for (std::size_t at = 0; at + 2 <= bytes.size(); at += 2) {
        std::uint32_t code = unit(at);
        if ((code & 0xFC00U) == 0xD800 && at + 4 <= bytes.size() && (unit(at + 2) & 0xFC00U) == 0xDC00) {
            at += 2;
            code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
        }
        append_utf8(text, code);
    }
    return text;
}

std::string to_utf8(std::string_view bytes, std::string_view mark) {
    return mark.size() == 2 ? utf16_to_utf8(bytes, mark == kUtf16BigMark) : std::string(bytes);
}

}  // namespace

DecodedText decode_text(std::string_view bytes) {
    const std::string_view mark = byte_order_mark(bytes);
    DecodedText decoded{.had_byte_order_mark = !mark.empty()};
    bool after_return = false;
    for (const char character : to_utf8(bytes.substr(mark.size()), mark)) {
        if (character != '\n' || !after_return) {
            decoded.text += character == '\r' ? '\n' : character;
        }
        after_return = character == '\r';
    }
    return decoded;
}

bool looks_like_text(std::string_view head) {
    const auto is_binary = [](char character) {
        return static_cast<std::uint8_t>(character) < ' ' &&
               std::string_view("\t\n\f\x1A\x1B").find(character) == std::string_view::npos;
    };
    return !head.empty() && std::ranges::none_of(decode_text(head).text, is_binary);
}

void for_each_line(const FilePtr& file, Progress& progress,
                   const std::function<void(std::string_view)>& visit) {
    constexpr std::uint64_t kChunkBytes = limits::kMiB;
    const std::string_view mark = byte_order_mark(read_head(file, kUtf8Mark.size()));
    progress.expect(file->size());
    std::string pending;
    for (std::uint64_t offset = mark.size(); offset < file->size(); offset += kChunkBytes) {
        const Extent chunk{
            .file = file, .offset = offset, .length = std::min(kChunkBytes, file->size() - offset)};
        pending += to_utf8(read_bytes(chunk, kChunkBytes), mark);
        std::size_t start = 0;
        for (std::size_t end = 0; end < pending.size(); ++end) {
            if (pending[end] == '\n' || pending[end] == '\r' || end - start == kChunkBytes) {
                visit(std::string_view(pending).substr(start, end - start));
                start = end + 1;
            }
        }
        pending.erase(0, start);
        progress.advance(chunk.length);
    }
    visit(pending);
}

}  // namespace ckptscope
