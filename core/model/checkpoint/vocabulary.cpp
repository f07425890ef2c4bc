#include "core/model/checkpoint/vocabulary.h"

#include <re2/re2.h>

#include <algorithm>

namespace ckptscope {

std::optional<std::int64_t> Vocabulary::row_of(std::string_view word) const {
    const auto found = std::ranges::find(words, word);
    return found != words.end() && !word.empty() ? std::optional(found - words.begin()) : std::nullopt;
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
