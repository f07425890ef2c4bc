#pragma once

#include "app/cli/console.h"
#include "core/workspace/editor.h"

namespace ckptscope::cli {

/// What a command that changes a run has to say, for people or as JSON.
struct PlanReport {
    /// What became of earlier changes that were interrupted.
    std::vector<std::string> recovered;
    Draft draft;
    std::vector<Match> matches;
    std::vector<Plan> plans;
    bool is_committed = false;

    /// In the order in which they are committed.
    std::vector<const Plan*> with_preludes() const;
    bool has_losses() const;

    void print(const Console& console) const;
    void print_outcome(const Console& console) const;
    void write(const Console& console) const;
};

void print_trash(const Console& console, const Trash& trash);
void write_trash(const Console& console, const Trash& trash);

}  // namespace ckptscope::cli
