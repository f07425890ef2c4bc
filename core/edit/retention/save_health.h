#pragma once

#include <map>
#include <mutex>

#include "core/edit/plan/edit_target.h"

// Which saves would load, and the guards that keep one of them in a run.
namespace ckptscope {

/// Like `broken_file_checksum`, but skips checksums that matched a few minutes ago, because a dialog plans
/// again at each keystroke.
std::optional<Problem> broken_file_checksum(const Checkpoint& checkpoint, const Cache& cache,
                                            JobContext& job);

/// Whether all of a save can be read, and its values are finite.
struct SaveHealth {
    std::optional<Problem> damage;
    std::vector<std::string> not_finite;
    /// What could not be read. If there is any, the save may or may not be clean.
    Findings unread;

    /// Reads the disk and never the cache: a failing disk changes bytes without changing file times.
    static SaveHealth of(const EditTarget& target, const Save& save, JobContext& job);
    /// The same, but uses cached results where there are any.
    static SaveHealth cached(const EditTarget& target, const Save& save, JobContext& job);
    /// `other` returns another save of the run, or null. It is used only to tell a mask's Inf from a fault.
    static SaveHealth of(const Checkpoint& checkpoint, const std::function<CheckpointPtr()>& other,
                         const Cache& cache, JobContext& job);

    bool has_no_known_fault() const { return !damage && not_finite.empty(); }
    bool is_clean() const { return has_no_known_fault() && unread.empty(); }
};

/// Caches the saves read by one command or dialog, which plans again at each keystroke. Thread-safe.
class HealthCache {
public:
    SaveHealth of(const Save& save, const std::function<SaveHealth()>& read);
    std::vector<Fault> faults_of(const Run& run, const std::function<std::vector<Fault>()>& find);

private:
    std::mutex mutex_;
    std::map<std::tuple<std::string, std::uint64_t, std::optional<Time>>, SaveHealth> known_;
    std::vector<Save> diagnosed_;
    std::vector<Fault> faults_;
};

/// The save to fall back on.
struct BestSave {
    std::string name;
    bool is_all_read = true;

    std::string reason() const {
        return is_all_read ? "the last clean save" : "the last save with no known fault";
    }
};

/// Reads saves from the newest back until one is clean, usually the first. If none could be read completely,
/// returns the newest with no known fault. Saves that are not written yet have no time, and are skipped.
std::optional<BestSave> newest_clean(const EditTarget& target, const std::vector<Save>& saves,
                                     JobContext& job);

/// Throws if the run has a loadable save but `left` has none, judging by the indexes only.
void require_a_save_left(const EditTarget& target, const std::vector<Save>& left);

/// Like `require_a_save_left` for one series, but reads the values: `left` must also keep a NaN-free save.
void require_values_left(const EditTarget& target, const std::vector<Save>& before,
                         const std::vector<Save>& left, JobContext& job);

}  // namespace ckptscope
