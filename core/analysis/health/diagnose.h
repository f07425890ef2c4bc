#pragma once

#include "core/model/results/diagnosis.h"

namespace ckptscope {

/// What is known of a run besides its drift.
struct RunFacts {
    RunLog log;
    /// What verifying a save has found, by the save's name.
    std::map<std::string, Findings> verified;
    /// Faults that were found earlier, perhaps in saves that have since been deleted. The newest comes last.
    std::vector<Fault> remembered;
};

/// Reads nothing. `run` should have been inspected.
Diagnosis diagnose(const Run& run, const Drift& drift, const RunFacts& facts);

}  // namespace ckptscope
