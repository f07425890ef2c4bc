#pragma once

#include "core/io/cache.h"
#include "core/model/edit/draft.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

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
    /// A slot that is zeroed only where its variable is overwritten has that variable's source.
    std::optional<std::size_t> source;
    /// Its name within its group, for a slot that follows its variable.
    std::string slot;
    Fit fit = Fit::Whole;
    /// A clause: why it is refused, or what is copied.
    std::string remark;
    /// The NaN and Inf values that it has now, and that its source has. Known after `count_not_finite`.
    std::uint64_t clears = 0;
    std::uint64_t brings = 0;

    bool is_refused() const { return fit >= Fit::Missing; }
    bool reads_source() const { return fit == Fit::Whole || fit == Fit::Overlap; }
    /// For a table: "Fits, clears 2,368 NaN".
    std::string verdict() const;
};

/// For scripts: "fits", "needs_ids".
std::string_view name_of(Match::Fit fit);

/// Every target of every restoration, each followed by its slots. It reads no values.
std::vector<Match> match_restorations(const Draft& draft);

/// Throws the first refusal, with what to try.
void require_fitting(const Draft& draft, const std::vector<Match>& matches);

/// Rules that would find sources for targets that have none.
std::vector<Rename> suggest_sources(const Draft& draft, const Restoration& restoration);

/// What is known of the values that a draft would write.
struct NotFiniteForecast {
    /// The variables that would hold NaN or Inf.
    std::vector<std::string> not_finite;
    /// False if some could not be read.
    bool is_all_read = true;

    bool is_clean() const { return not_finite.empty() && is_all_read; }
};

/// Reads the base and the sources, unless the cache knows them. Fills in the matches' counts, and refuses
/// those whose sources fail their checksums.
NotFiniteForecast count_not_finite(const Draft& draft, std::vector<Match>& matches, const Cache& cache,
                                   JobContext& job);

/// Gives the item its new values. It keeps its name, shape and slices. A keyed table is left to
/// `resolve_tables`.
void apply_match(const Draft& draft, const Match& match, ResolvedEdit::Item& item, Remarks& remarks);

/// The values that an optimizer starts the slot of this match with.
SourcePtr fresh_slot(const Match& match);

}  // namespace ckptscope
