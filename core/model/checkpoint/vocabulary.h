#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// The word or token of each row of an embedding table.
struct Vocabulary {
    std::string path;
    /// By id, as the file spells them. An id that the file skips has an empty word.
    std::vector<std::string> words;

    /// Empty if the row has no word.
    std::string_view label(std::int64_t row) const {
        return row >= 0 && row < std::ssize(words) ? std::string_view(words[static_cast<std::size_t>(row)])
                                                   : "";
    }
    /// The word as it is typed, or else as a tokenizer would spell it, perhaps after a space.
    std::optional<std::int64_t> row_of(std::string_view word) const;
    /// Whether a variable's rows are evidently these words: by their number, and by its name. Tables are
    /// often padded to a round size.
    bool fits(const Variable& variable) const;
};

using VocabularyPtr = std::shared_ptr<const Vocabulary>;

}  // namespace ckptscope
