#pragma once

#include "core/analysis/scan/cache.h"
#include "core/model/edit/draft.h"
#include "core/model/edit/match.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// Every target of every restoration, each followed by its slots. It reads no values.
std::vector<Match> match_restorations(const OpenDraft& draft);

/// Throws the first refusal, with what to try.
void require_fitting(const OpenDraft& draft, const std::vector<Match>& matches);

/// Rules that would find sources for targets that have none.
std::vector<Rename> suggest_sources(const OpenDraft& draft, const OpenRestoration& restoration);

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
NotFiniteForecast count_not_finite(const OpenDraft& draft, std::vector<Match>& matches, const Cache& cache,
                                   JobContext& job);

/// Gives the item its new values. It keeps its name, shape and slices. A keyed table is left to
/// `resolve_tables`.
void apply_match(const OpenDraft& draft, const Match& match, ResolvedEdit::Item& item, Remarks& remarks);

/// The values that an optimizer starts the slot of this match with.
SourcePtr fresh_slot(const Match& match);

}  // namespace ckptscope
