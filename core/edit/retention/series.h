#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/model/run/save_series.h"
#include "core/model/run/trainings.h"

namespace ckptscope {

inline std::vector<SaveSeries> series_among(const EditTarget& target, const std::vector<Save>& saves) {
    return series_among(saves, target.ledger.saves_touched(&Step::writes));
}

/// Whether these may be folds or seeds, as `model_0.pt` to `model_4.pt` may: neither their names, nor their
/// stored steps, nor their weights show one training.
bool may_be_separate_models(const EditTarget& target, const SaveSeries& series, JobContext& job);

/// The saves after which the weights jump, where file times cannot show a restart. Each may be the newest
/// save of a restarted training, and the saves after it what is left of the earlier one.
std::vector<Save> saves_before_jumps(const EditTarget& target, const SaveSeries& series, JobContext& job);

}  // namespace ckptscope
