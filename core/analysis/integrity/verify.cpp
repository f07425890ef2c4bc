#include "core/analysis/integrity/verify.h"

#include <fmt/format.h>

#include "core/analysis/integrity/checksum_scan.h"
#include "core/analysis/integrity/replicas.h"
#include "core/analysis/integrity/table_checks.h"
#include "core/analysis/integrity/working_copies.h"
#include "core/base/text.h"
#include "core/model/checkpoint/summary.h"

namespace ckptscope {
namespace {

/// Adds errors to a list, except those that opening the checkpoint has already reported.
class Reporter {
public:
    explicit Reporter(Findings& findings) : findings_(&findings) {
        for (const Finding& finding : findings) {
            said_.insert(finding.summary());
        }
    }

    void add(Problem problem, const std::string& variable) {
        problem.variable = variable;
        Finding finding = Finding::error(std::move(problem));
        if (said_.insert(finding.summary()).second) {
            findings_->push_back(std::move(finding));
        }
    }

private:
    Findings* findings_;
    std::set<std::string> said_;
};

/// Empty if its checksums do not remember their outcome.
std::set<std::string> files_that_failed(const Source& source) {
    std::set<std::string> paths;
    for (const Checksum& checksum : source.checksums()) {
        if (checksum.verdict && !checksum.has_passed()) {
            paths.insert(checksum.extent.file->path());
        }
    }
    return paths;
}

Verification verify_unsummed(const Checkpoint& checkpoint, const std::set<std::string>& skipped,
                             const DeferredChecks& summed, JobContext& job) {
    const auto is_skipped = [&skipped](const Extent& extent) {
        return skipped.contains(extent.file->path());
    };
    std::vector<PieceId> ids;
    std::vector<const Source*> sources;
    checkpoint.for_each_copy([&](PieceId id, const Source& source) {
        // What is absent is among the checkpoint's findings.
        if (source.is_present() && (skipped.empty() || !std::ranges::all_of(source.extents(), is_skipped))) {
            ids.push_back(id);
            sources.push_back(&source);
        }
    });
    std::vector<Checksum> others = checkpoint.checksums;
    others.insert(others.end(), checkpoint.file_checksums.begin(), checkpoint.file_checksums.end());
    std::erase_if(others, [&](const Checksum& checksum) { return is_skipped(checksum.extent); });
    const CheckFailures failures = check_sources(sources, others, summed, job);

    Verification result{.findings = checkpoint.findings};
    if (checkpoint.variables.empty() && checkpoint.facts.empty() && result.findings.empty()) {
        result.findings.push_back(
            Finding::warning({.file = checkpoint.path, .cause = "it holds no variable"}));
    }
    Reporter reporter(result.findings);
    for (const auto& [index, problem] : failures.sources) {
        reporter.add(problem, checkpoint.variables[ids[index].variable].name);
        result.corrupt[ids[index]].merge(files_that_failed(*sources[index]));
    }
    for (const Problem& problem : failures.others) {
        reporter.add(problem, {});
    }
    if (std::optional<Problem> damage = checkpoint.damage_in_skipped_text()) {
        reporter.add(*std::move(damage), {});
    }
    return result;
}

}  // namespace

Verification verify_bytes(const Checkpoint& checkpoint, JobContext& job,
                          const std::set<std::string>& skipped) {
    return verify_unsummed(checkpoint, skipped, {}, job);
}

Verification verify(const Checkpoint& checkpoint, JobContext& job) {
    const auto is_stored_twice = [](const Variable& variable) {
        return variable.has_replicas() || variable.is_master || !variable.working_copies.empty();
    };
    if (checkpoint.tables.empty() && checkpoint.tied_apart.empty() &&
        std::ranges::none_of(checkpoint.variables, is_stored_twice)) {
        return verify_bytes(checkpoint, job);
    }
    const KeptOpen open = job.keep_files_open();
    job.expect(3);
    // First, so that the checksums need not read the masters again.
    DeferredChecks summed;
    Findings of_copies;
    {
        JobContext copies(job, 1);
        of_copies = compare_working_copies(checkpoint, summed, copies);
    }
    Verification result;
    {
        JobContext bytes(job, 1);
        result = verify_unsummed(checkpoint, {}, summed, bytes);
    }
    JobContext rest(job, 1);
    std::ranges::move(check_tables(checkpoint, result.findings, rest), std::back_inserter(result.findings));
    if (std::optional<Finding> disagreement = compare_replicas(checkpoint, rest)) {
        result.findings.push_back(*std::move(disagreement));
    }
    if (result.corrupt.empty()) {
        std::ranges::move(of_copies, std::back_inserter(result.findings));
    }
    return result;
}

std::optional<Problem> broken_file_checksum(const Checkpoint& checkpoint, JobContext& job) {
    const std::vector<Problem> failures = checkpoint.file_checksums.empty()
                                              ? std::vector<Problem>()
                                              : check_sources({}, checkpoint.file_checksums, {}, job).others;
    return failures.empty() ? std::nullopt : std::optional(failures[0]);
}

}  // namespace ckptscope
