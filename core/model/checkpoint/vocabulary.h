#pragma once

#include "core/base/word_list.h"
#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// The word or token of each row of an embedding table.
struct Vocabulary {
    std::string path;
    /// By id, as the file spells them. An id that the file skips has an empty word.
    WordList words;
    /// The file gives each word's id, as JSON does, and does not just list the words.
    bool states_ids = false;
    /// It is a tokenizer's, whose ids start at row 0. Other lists may leave out rows, such as those for
    /// unknown words, at either end.
    bool is_a_tokenizer = false;

    /// In a list, a blank line is a word too: Keras pads with it.
    bool has_word(std::size_t id) const { return id < words.size() && !(states_ids && words[id].empty()); }
    /// Whether an axis of this length has one row for each word, and at most some padding after them.
    bool has_length(std::uint64_t rows) const;
    /// Empty if the row has no word.
    std::string_view label(std::int64_t row) const {
        return row >= 0 && std::cmp_less(row, words.size()) ? words[static_cast<std::size_t>(row)] : "";
    }
    /// The word as it is typed, or else as a tokenizer would spell it, perhaps after a space.
    std::optional<std::int64_t> row_of(std::string_view word) const;
    /// Whether a variable's rows are evidently these words: by their number, and by its name. Tables are
    /// often padded to a round size.
    bool fits(const Variable& variable) const;
};

/// What a variable's name suggests about its relation to a vocabulary.
enum class WordRole : std::uint8_t { Unknown, Embedding, Output, Unrelated };

WordRole word_role_of(const Variable& variable);

using VocabularyPtr = std::shared_ptr<const Vocabulary>;

}  // namespace ckptscope
