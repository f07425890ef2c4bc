#pragma once

#include "app/cli/console.h"
#include "core/backend/backend.h"

namespace ckptscope::cli {

/// What a command that changes a run has to say, for people or as JSON.
struct PlanReport {
    /// What became of earlier changes that were interrupted.
    std::vector<std::string> recovered;
    Preview preview;
    bool is_committed = false;

    /// In the order in which they are committed.
    std::vector<const PlanSummary*> with_preludes() const;
    bool has_losses() const;

    void print(const Console& console) const;
    void print_outcome(const Console& console) const;
    void write(const Console& console) const;
};

void print_trash(const Console& console, const Trash& trash);
void write_trash(const Console& console, const Trash& trash);

}  // namespace ckptscope::cli
