#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ckptscope {

/// One variable of a draft's base, and what a restoration would make of it.
struct Match {
    enum class Fit : std::uint8_t {
        Whole,
        /// The common part is copied.
        Overlap,
        /// A slot that stays as it is.
        Kept,
        Zeroed,
        // The rest are refusals.
        Missing,
        Mismatch,
        Damaged,
        NeedsIds,
        /// Its optimizer state, or a copy of it, cannot be found, and would stay as it is.
        Unmatched,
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

    bool is_refused() const { return fit >= Fit::Missing; }
    bool reads_source() const { return fit == Fit::Whole || fit == Fit::Overlap; }
    /// For a table: "Fits, clears 2,368 NaN".
    std::string verdict() const;
};

/// The id in scripted output, such as "fits" or "needs_ids".
std::string_view name_of(Match::Fit fit);

}  // namespace ckptscope
