#pragma once

#include <limits>

#include "core/model/checkpoint/vocabulary.h"

namespace ckptscope {

/// What becomes of the words when one vocabulary replaces another.
struct WordCounts {
    std::uint64_t kept = 0;
    std::uint64_t added = 0;
    std::uint64_t dropped = 0;
    /// The first few of each, in the order of their files.
    std::vector<std::string> some_added;
    std::vector<std::string> some_dropped;

    /// Example: "4,700 kept, 800 new, 300 dropped"
    std::string text() const;
};

/// Where each word of a new vocabulary was in an old one.
class WordMoves {
public:
    /// Throws if either has a word twice, or if they have no word in common.
    WordMoves(const Vocabulary& from, const Vocabulary& to);

    /// Nullopt for a new word, and for a row that has no word.
    std::optional<std::uint64_t> old_id_of(std::uint64_t id) const {
        return id < old_ids_.size() && old_ids_[id] != kNew ? std::optional<std::uint64_t>(old_ids_[id])
                                                            : std::nullopt;
    }
    const WordCounts& counts() const { return counts_; }

private:
    static constexpr std::uint32_t kNew = std::numeric_limits<std::uint32_t>::max();

    std::vector<std::uint32_t> old_ids_;
    WordCounts counts_;
};

}  // namespace ckptscope
