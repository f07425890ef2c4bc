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

std::uint64_t most_padded(std::uint64_t words) {
    return words + std::max<std::uint64_t>(words / 50, words < 1000 ? 63 : 512);
}

}  // namespace

WordRole word_role_of(const Variable& variable) {
    static const RE2 unrelated(R"((?i)(^|[^a-z])pos|position|wpe|token_type|segment|patch)", RE2::Latin1);
    static const RE2 output(
        R"((?i)lm_head|predictions|logits|softmax|unembed|embed_out|out(put)?_(emb|layer|proj)|)"
        R"((^|[./])(head|out|output|decoder|generator)([./](weight|kernel|bias|w_0|b_0))?$)",
        RE2::Latin1);
    static const RE2 embedding(R"((?i)emb|wte|vocab|word|tok|shared)", RE2::Latin1);
    const std::string& name = variable.display_name();
    if (RE2::PartialMatch(name, unrelated)) {
        return WordRole::Unrelated;
    }
    if (RE2::PartialMatch(name, output)) {
        return WordRole::Output;
    }
    return RE2::PartialMatch(name, embedding) ? WordRole::Embedding : WordRole::Unknown;
}

bool Vocabulary::has_length(std::uint64_t rows) const {
    // Tables are padded to a multiple of 8 or more, for speed.
    return rows == words.size() ||
           (is_a_tokenizer && rows > words.size() && rows <= most_padded(words.size()) && rows % 8 == 0);
}

std::optional<std::int64_t> Vocabulary::row_of(std::string_view word) const {
    const auto all = words.all();
    const std::string bare(word.substr(word.starts_with(' ') ? 1 : 0));
    for (const std::string& spelt :
         {std::string(word), as_byte_level(word), as_byte_level(" " + bare), "▁" + bare}) {
        if (const auto found = std::ranges::find(all, spelt); found != all.end() && !word.empty()) {
            return static_cast<std::int64_t>(found - all.begin());
        }
    }
    return std::nullopt;
}

bool Vocabulary::fits(const Variable& variable) const {
    const WordRole role = word_role_of(variable);
    return !variable.table && !variable.shape.empty() && variable.shape[0] >= words.size() &&
           variable.shape[0] <= most_padded(words.size()) &&
           (role == WordRole::Embedding || role == WordRole::Output);
}

}  // namespace ckptscope
