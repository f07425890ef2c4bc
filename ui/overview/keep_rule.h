#pragma once

#include <QString>

#include "core/model/edit/options.h"
#include "core/model/results/run_overview.h"

namespace ckptscope::ui {

/// What pruning keeps of each of many runs, besides the saves that it never deletes.
struct KeepRule {
    std::uint64_t last = 2;
    /// By each run's own metric.
    bool keeps_best = true;

    RunSummary::Total pruned_in(const RunSummary& run) const { return run.pruned_by(last, keeps_best); }
    /// Throws if the run's best save is to be kept and cannot be told.
    RetentionRules for_run(const RunSummary& run) const;
    /// Example: "its last 2 saves, its best save and any pinned saves"
    QString text() const;
};

}  // namespace ckptscope::ui
