#pragma once

#include <set>

#include "core/model/results/diagnosis.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// The verdict of a run's last check, which lasts until one of its files changes. A healthy run also stays so
/// if it only loses saves.
class LastCheck {
public:
    /// Notes the state of the run's files now, so it must be made before they are read.
    LastCheck(const Workspace& workspace, const Run& run, const RunLog& log);

    /// Without the faults' variables.
    std::optional<Diagnosis> recall() const;
    void remember(const Diagnosis& diagnosis) const;

private:
    const Cache* cache_;
    /// Empty if a change to the files could go unnoticed.
    std::string key_;
    std::string newest_;
    std::size_t complete_saves_ = 0;
    /// Of the files of each save.
    std::set<std::string> digests_;
};

}  // namespace ckptscope
