#pragma once

#include "app/cli/console.h"
#include "core/backend/backend.h"

namespace ckptscope::cli {

/// The output of a command that changes a run, as text or JSON.
struct PlanReport {
    /// One sentence for each interrupted change that was recovered first.
    std::vector<std::string> recovered;
    Preview preview;
    bool is_committed = false;

    /// All plans and their prerequisites (such as archiving before a delete), in commit order.
    std::vector<const PlanSummary*> with_prerequisites() const;
    bool has_losses() const;

    void print(const Console& console) const;
    void print_outcome(const Console& console) const;
    void write(const Console& console) const;
};

}  // namespace ckptscope::cli
