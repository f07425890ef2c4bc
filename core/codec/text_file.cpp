#include "core/codec/text_file.h"

#include <iconv.h>

#include <algorithm>

#include "core/base/limits.h"

namespace ckptscope {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::string_view kUtf16LittleMark = "\xFF\xFE";
constexpr std::string_view kUtf16BigMark = "\xFE\xFF";

/// iconv cannot detect encodings. ICU can, but would add 33 MB of libraries to replace these lines.
std::string_view byte_order_mark(std::string_view bytes) {
    for (const std::string_view mark : {kUtf8Mark, kUtf16LittleMark, kUtf16BigMark}) {
        if (bytes.starts_with(mark)) {
            return mark;
        }
    }
    return {};
}

/// Returns as much as could be converted, and whether that was everything.
std::pair<std::string, bool> convert(std::string_view bytes, const char* from_code, const char* to_code) {
    const std::unique_ptr<void, int (*)(iconv_t)> converter(::iconv_open(to_code, from_code), ::iconv_close);
    std::string input(bytes);
    std::string text(4 * bytes.size(), '\0');
    char* from = input.data();
    char* to = text.data();
    std::size_t unread = input.size();
    std::size_t room = text.size();
    ::iconv(converter.get(), &from, &unread, &to, &room);
    text.resize(text.size() - room);
    return {std::move(text), unread == 0};
}

std::string to_utf8(std::string_view bytes, std::string_view mark) {
    return mark.size() != 2
               ? std::string(bytes)
               : convert(bytes, mark == kUtf16BigMark ? "UTF-16BE" : "UTF-16LE", "UTF-8//IGNORE").first;
}

std::string with_plain_line_ends(std::string text) {
    auto end = text.begin();
    for (bool after_return = false; const char character : text) {
        if (character != '\n' || !after_return) {
            *end++ = character == '\r' ? '\n' : character;
        }
        after_return = character == '\r';
    }
    text.erase(end, text.end());
    return text;
}

}  // namespace

std::optional<std::string> recoded(std::string_view bytes, const char* from, const char* to) {
    auto [text, is_whole] = convert(bytes, from, to);
    return is_whole ? std::optional(std::move(text)) : std::nullopt;
}

DecodedText decode_text(std::string_view bytes) {
    const std::string_view mark = byte_order_mark(bytes);
    return {.text = with_plain_line_ends(to_utf8(bytes.substr(mark.size()), mark)),
            .had_byte_order_mark = !mark.empty()};
}

std::string without_byte_order_mark(std::string bytes) {
    return byte_order_mark(bytes).empty() ? std::move(bytes) : decode_text(bytes).text;
}

bool looks_like_text(std::string_view head) {
    const auto is_binary = [](char character) {
        return static_cast<std::uint8_t>(character) < ' ' &&
               std::string_view("\t\n\f\x1A\x1B").find(character) == std::string_view::npos;
    };
    return !head.empty() && std::ranges::none_of(decode_text(head).text, is_binary);
}

std::string text_of(const FilePtr& file, JobContext& job, const Hint& hint) {
    if (file->fault() != nullptr) {
        throw Error(file->fault()->is_unreadable ? Error::Kind::Forbidden : Error::Kind::NotFound,
                    *file->fault());
    }
    std::string bytes = read_bytes(Extent::whole(file), limits::kMetadataBytes, job.link());
    if (!bytes.empty() && !looks_like_text(std::string_view(bytes).substr(0, 512))) {
        throw bad_request_for(file->path(), "it is not a text file", hint);
    }
    return with_plain_line_ends(without_byte_order_mark(std::move(bytes)));
}

void for_each_line(const FilePtr& file, JobContext& job, const std::function<void(std::string_view)>& visit) {
    constexpr std::uint64_t kChunkBytes = limits::kMiB;
    const std::string_view mark = byte_order_mark(read_head(file, kUtf8Mark.size()));
    job.expect(file->size());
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
        job.advance(chunk.length);
    }
    visit(pending);
}

}  // namespace ckptscope
