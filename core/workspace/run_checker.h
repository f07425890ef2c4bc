#pragma once

#include "core/model/results/diagnosis.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Gathers what a diagnosis needs, and remembers its faults for when earlier saves are gone.
class RunChecker {
public:
    /// The workspace must outlive the checker.
    explicit RunChecker(const Workspace& workspace) : workspace_(&workspace) {}

    /// Judges a run, a standalone checkpoint, or one save in the light of the saves before it.
    /// `prepare`, unless empty, is told which saves will be read and which verified, before any value is.
    /// It may take hours, so the run is listed again after it.
    RunCheck check(const std::string& path, JobContext& job,
                   const std::function<void(const Run&, const Save* verified)>& prepare = {}) const;
    Diagnosis diagnose(Run run, const Drift& drift, Verifying verifying, JobContext& job) const;
    /// The unresolved faults that no single save shows, of a run that has been inspected.
    std::vector<Fault> history_faults(const Run& run, JobContext& job) const;

private:
    /// With a `save`, only that one is verified, and the run's faults are not remembered.
    Diagnosis judge(const Run& run, const Drift& drift, RunLog log, Verifying verifying, const Save* save,
                    JobContext& job) const;
    Findings verify(const Run& run, const Save& save, JobContext& job) const;

    const Workspace* workspace_;
};

}  // namespace ckptscope
