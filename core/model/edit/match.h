#pragma once

#include "core/model/edit/word_moves.h"

namespace ckptscope {

/// One variable of a draft's base, and what a restoration would make of it.
struct Match {
    enum class Fit : std::uint8_t {
        Whole,
        /// The common part is copied.
        Overlap,
        /// The chosen rows are copied.
        Rows,
        /// It stays as it is: a slot, or a variable that has none of the chosen rows.
        Kept,
        Zeroed,
        // The rest are refusals.
        Missing,
        Mismatch,
        Damaged,
        NeedsIds,
        /// Its optimizer state, or a copy of it, cannot be found, and would stay as it is.
        Unmatched,
        /// The two saves carry different vocabularies, so its rows would go to other words.
        OtherVocabulary,
        /// It has the vocabulary's size, and nothing shows whether it is indexed by it. The user must name
        /// it, or list it in `RowChoice::unrelated`.
        Undecided,
    };

    /// Indexes `Draft::restorations`.
    std::size_t restoration = 0;
    std::size_t target = 0;
    /// For a slot that is zeroed only where its variable is overwritten, this is that variable's source.
    std::optional<std::size_t> source;
    /// Its name within its group, for a slot that follows its variable.
    std::string slot;
    Fit fit = Fit::Whole;
    /// A phrase for a message: why it is refused, or what is copied.
    std::string remark;
    /// The number of NaN and Inf values in the target now, and in its source. Set by `count_not_finite`.
    std::uint64_t not_finite_before = 0;
    std::uint64_t not_finite_in_source = 0;
    /// What to try, if it is refused.
    Hint hint;

    // These are set only where some rows are restored or zeroed.
    /// The target with those rows replaced.
    std::shared_ptr<const Variable> result;
    std::uint64_t rows = 0;
    std::optional<WordCounts> words;
    /// The number of NaN and Inf values in `result`. Set by `count_not_finite`.
    std::uint64_t not_finite_after = 0;

    bool is_refused() const { return fit >= Fit::Missing; }
    bool reads_source() const { return fit <= Fit::Rows && source; }
    bool replaces_all() const { return fit == Fit::Whole || (fit == Fit::Zeroed && !source && !result); }
    void refuse(Fit why, std::string phrase, Hint advice = {});
    /// For a table: "Fits, clears 2,368 NaN".
    std::string verdict() const;
};

/// Whether the checkpoint that is written from a draft would hold NaN or Inf.
struct NotFiniteForecast {
    /// The variables that would, by their display names.
    std::vector<std::string> not_finite;
    /// False if some variables could not be read.
    bool is_all_read = true;
    /// The number of variables that stay as they are, and whose figures no earlier scan has left in the
    /// cache.
    std::uint64_t unchecked = 0;

    bool is_clean() const { return not_finite.empty() && is_all_read && unchecked == 0; }
    /// One sentence, which a plan repeats among its notes or warnings.
    std::string text() const;
};

/// The id in scripted output, such as "fits" or "needs_ids".
std::string_view name_of(Match::Fit fit);

}  // namespace ckptscope
