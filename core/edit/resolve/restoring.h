#pragma once

#include "core/analysis/scan/cache.h"
#include "core/analysis/values/statistics.h"
#include "core/model/edit/draft.h"
#include "core/model/edit/match.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// One `Match` for each variable to restore, followed by those of its optimizer slots. Reads no values.
std::vector<Match> match_restorations(const OpenDraft& draft);

/// Throws an error with a hint for the first match that is refused, such as for a shape mismatch.
void require_fitting(const OpenDraft& draft, const std::vector<Match>& matches);

/// Suggests rename rules for the variables to restore that were not found in the source checkpoint.
std::vector<Rename> suggest_sources(const OpenDraft& draft, const OpenRestoration& restoration);

/// Counts NaN and Inf in the matches' targets and sources, using cached results if possible. Stores the
/// counts in `matches`, and marks a match as refused if its source fails its checksum. The base's other
/// variables are read only if they are small, or with `reads_all`.
NotFiniteForecast count_not_finite(const OpenDraft& draft, std::vector<Match>& matches, bool reads_all,
                                   const Cache& cache, const RemoteMeasuring& measure_remotely,
                                   JobContext& job);

/// Gives `item` the restored values. Its name, shape and slices do not change. Keyed tables are restored
/// later, by `resolve_tables`.
void apply_match(const OpenDraft& draft, const Match& match, ResolvedEdit::Item& item, Remarks& remarks);

/// The initial values of an optimizer slot: zeros, or a constant for an Adagrad or Ftrl accumulator.
SourcePtr fresh_slot(const Match& match);

}  // namespace ckptscope
