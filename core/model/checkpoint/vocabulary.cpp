#include "core/model/checkpoint/vocabulary.h"

#include <re2/re2.h>
#include <utf8.h>

#include <algorithm>

namespace ckptscope {

namespace {

/// A byte-level BPE writes each byte as one printable character, such as `Ġ` for a space.
std::string as_byte_level(std::string_view word) {
    std::string spelt;
    for (const char character : word) {
        const char32_t byte = static_cast<unsigned char>(character);
        char32_t code = byte == 173 ? 323 : byte;
        code = byte <= 32 ? byte + 256 : code;
        code = byte >= 127 && byte <= 160 ? byte + 162 : code;
        utf8::append(code, std::back_inserter(spelt));
    }
    return spelt;
}

}  // namespace

std::optional<std::int64_t> Vocabulary::row_of(std::string_view word) const {
    const std::string bare(word.substr(word.starts_with(' ') ? 1 : 0));
    for (const std::string& spelt :
         {std::string(word), as_byte_level(word), as_byte_level(" " + bare), "▁" + bare}) {
        if (const auto found = std::ranges::find(words, spelt); found != words.end() && !word.empty()) {
            return found - words.begin();
        }
    }
    return std::nullopt;
}

bool Vocabulary::fits(const Variable& variable) const {
    static const RE2 of_words(
        R"((?i)emb|wte|lm_head|vocab|word|tok|shared|predictions|(^|[./])(head|output|decoder)([./]weight|[./]bias)?$)",
        RE2::Latin1);
    static const RE2 of_others(R"((?i)pos|wpe|token_type|segment|patch)", RE2::Latin1);
    const std::uint64_t most =
        words.size() + std::max<std::uint64_t>(words.size() / 50, words.size() < 1000 ? 63 : 512);
    return !variable.table && !variable.shape.empty() && variable.shape[0] >= words.size() &&
           variable.shape[0] <= most && RE2::PartialMatch(variable.display_name(), of_words) &&
           !RE2::PartialMatch(variable.display_name(), of_others);
}

}  // namespace ckptscope
