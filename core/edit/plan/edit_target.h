#pragma once

#include "core/analysis/scan/cache.h"
#include "core/edit/commit/ledger.h"
#include "core/formats/run_layout.h"
#include "core/formats/run_policy.h"

namespace ckptscope {

class HealthCache;

/// The folder that a change applies to, with what planning needs to inspect it. It lasts for one job.
struct EditTarget {
    Ledger ledger;
    /// Inspected and annotated. It may have no saves.
    Run run;
    /// Null for a standalone checkpoint, which is then the only save of `run`.
    const RunLayout* layout = nullptr;
    std::function<Checkpoint(const std::string& path, JobContext&)> open;
    /// The run's unresolved faults that no single save shows. The first call reads all saves.
    std::function<std::vector<Fault>(JobContext&)> history_faults;
    const Cache* cache = nullptr;
    std::shared_ptr<HealthCache> health_cache;
    /// For reading that must not move the progress bar.
    JobContext* quiet_job = nullptr;
    /// They apply to any change here.
    std::vector<std::string> warnings;

    const Folder& folder() const { return ledger.folder(); }
    const RunPolicy* policy() const { return layout != nullptr ? layout->policy() : nullptr; }
};

/// For this long after a write, a trainer may still be running.
inline constexpr std::chrono::minutes kQuietTime{10};

inline bool is_recent(Time time) {
    return time > std::chrono::system_clock::now() - kQuietTime;
}

}  // namespace ckptscope
