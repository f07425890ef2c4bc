#pragma once

#include "core/analysis/scan/share.h"
#include "core/backend/backend.h"
#include "core/backend/protocol/fields.h"
#include "core/workspace/workspace.h"

namespace ckptscope::slurm {

/// What the tasks of a job array read between them. They open the checkpoints again by their paths.
struct Work {
    struct Statistics {
        std::string checkpoint;
        std::vector<std::size_t> variables;
        std::size_t bins = 0;
    };

    struct Comparison {
        std::string a;
        std::string b;
        /// Without its checkpoints.
        ComparisonRequest request;
    };

    std::optional<Statistics> statistics;
    std::optional<Comparison> comparison;
    std::optional<Run> drift;
    /// The paths of the checkpoints to verify.
    std::vector<std::string> verified;
    std::size_t tasks = 1;

    std::string encoded() const;
    static Work decoded(std::string_view bytes);

    /// Puts the results of one task into `results`, and what it has verified into `passed`.
    void do_share(std::size_t task, const Workspace& workspace, const Cache& results, const Cache& passed,
                  JobContext& job) const;
};

void fields(auto& f, protocol::Is<Work::Statistics> auto& v) {
    f(v, v.checkpoint, v.variables, v.bins);
}
void fields(auto& f, protocol::Is<Work::Comparison> auto& v) {
    f(v, v.a, v.b, v.request);
}
void fields(auto& f, protocol::Is<Work> auto& v) {
    f(v, v.statistics, v.comparison, v.drift, v.verified, v.tasks);
}

}  // namespace ckptscope::slurm
