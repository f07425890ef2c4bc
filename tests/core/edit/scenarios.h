#pragma once

#include "core/workspace/editor.h"
#include "tests/support/runs.h"

// Every kind of commit, on every kind of run.
namespace ckptscope::test {

using Planning = std::function<Plan(const Editor&, const Scratch&)>;

struct Framework {
    void (*write_run)(const Scratch&);
    Tree (*resumes)(const Scratch&);
};

struct Scenario {
    std::string name;
    Framework framework;
    Planning plan;
    /// What is committed beforehand.
    Planning earlier;
    bool can_exchange = true;
    bool can_link = true;

    friend void PrintTo(const Scenario& scenario, std::ostream* out) {
        *out << scenario.name;
    }  // NOLINT(readability-identifier-naming)
};

/// Restores variables of the newest save from the oldest.
Planning restoring(const Destination& destination, const std::set<std::string>& targets = {"w"},
                   const std::string& format = {});

/// DCPs, with Megatron's tracker.
void write_tracked_run(const Scratch& run);

std::vector<Scenario> scenarios();

}  // namespace ckptscope::test
