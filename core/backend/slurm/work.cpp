#include "core/backend/slurm/work.h"

#include "core/analysis/compare/compare_saves.h"
#include "core/analysis/history/drift_share.h"
#include "core/analysis/integrity/verify_share.h"
#include "core/backend/protocol/decoder.h"
#include "core/backend/protocol/encoder.h"
#include "core/backend/protocol/version.h"
#include "core/base/path.h"

namespace ckptscope::slurm {

namespace {

void measure_share(const Checkpoint& checkpoint, const Work::Statistics& wanted, Share share,
                   const Cache& results, JobContext& job) {
    std::vector<ScanItem> items;
    std::ranges::transform(wanted.variables, std::back_inserter(items), [&checkpoint](std::size_t index) {
        return ScanItem{.variable = &checkpoint.variables.at(index)};
    });
    std::vector<std::size_t> own;
    std::ranges::transform(share.among(items), std::back_inserter(own),
                           [&wanted](std::size_t item) { return wanted.variables[item]; });
    measure(checkpoint, own, wanted.bins, results, job,
            [](const std::vector<VariableStatistics>& /*batch*/) {});
}

}  // namespace

std::string Work::encoded() const {
    protocol::Translator unchanged;
    return std::string(protocol::version()) + "\n" + protocol::Encoder::message_of(unchanged, *this);
}

Work Work::decoded(std::string_view bytes) {
    const std::string first_line = std::string(protocol::version()) + "\n";
    if (!bytes.starts_with(first_line)) {
        throw unsupported({}, "another version of ckptscope has submitted this job");
    }
    protocol::Translator unchanged;
    Work work;
    protocol::Decoder::read(bytes.substr(first_line.size()), unchanged, work);
    return work;
}

void Work::do_share(std::size_t task, const Workspace& workspace, const Cache& results, const Cache& passed,
                    JobContext& job) const {
    const Share share{.index = task, .count = tasks};
    const auto open = [&](const std::string& path) {
        return std::make_shared<const Checkpoint>(workspace.open(path, job));
    };
    if (statistics) {
        measure_share(*open(statistics->checkpoint), *statistics, share, results, job);
    }
    if (comparison) {
        ComparisonRequest request = comparison->request;
        request.a = open(comparison->a);
        request.b = open(comparison->b);
        compare_share(request, share, results, job);
    }
    if (drift) {
        // A node that cannot see the run would find every save missing, and seem to have done its share.
        if (const bool is_one_checkpoint = drift->saves.size() == 1 && drift->saves[0].path == drift->folder;
            !workspace.storage().status(is_one_checkpoint ? parent_path(drift->folder) : drift->folder)) {
            throw Error(Error::Kind::NotFound,
                        {.file = drift->folder, .cause = "this node does not have the run"});
        }
        const Workspace listed_once = workspace.snapshot();
        trace_drift_share(
            *drift,
            [&listed_once](const Save& save, JobContext& opening) {
                return listed_once.open(save.path, opening);
            },
            share, results, job);
    }
    for (const std::string& path : verified) {
        try {
            verify_share(*open(path), share, passed, job);
        } catch (const Error& error) {
            if (error.kind() == Error::Kind::NotFound && !drift) {
                throw;
            }
            // Ignored: nothing has passed, so the process that gathers the shares finds the same and reports
            // it.
        }
    }
}

}  // namespace ckptscope::slurm
