#pragma once

#include <map>
#include <mutex>

#include "core/edit/plan/edit_target.h"

// Which saves would load, and the guards that keep one of them in a run.
namespace ckptscope {

/// As `broken_file_checksum`, but seals that matched a few minutes ago are not summed again: a dialog plans
/// anew at each key.
std::optional<Problem> broken_file_checksum(const Checkpoint& checkpoint, const Cache& cache,
                                            JobContext& job);

/// Whether all of a save can be read, and its values are finite.
struct SaveHealth {
    std::optional<Problem> damage;
    std::vector<std::string> not_finite;
    /// What could not be read, which leaves open whether it is clean.
    Findings unread;

    /// By what is on the disk now, and never by the cache: a failing disk changes bytes and leaves times
    /// alone.
    static SaveHealth of(const EditTarget& target, const Save& save, JobContext& job);
    /// The same, but by the cache where that knows.
    static SaveHealth remembered(const EditTarget& target, const Save& save, JobContext& job);
    /// `other` gives another save of its run or null, and is asked only to tell a mask from a fault.
    static SaveHealth of(const Checkpoint& checkpoint, const std::function<CheckpointPtr()>& other,
                         const Cache& cache, JobContext& job);

    bool has_no_known_fault() const { return !damage && not_finite.empty(); }
    bool is_clean() const { return has_no_known_fault() && unread.empty(); }
};

/// The saves that one command or dialog has read, since a dialog plans anew at each key. Any thread may use
/// it.
class HealthCache {
public:
    SaveHealth of(const Save& save, const std::function<SaveHealth()>& read);

private:
    std::mutex mutex_;
    std::map<std::tuple<std::string, std::uint64_t, std::optional<Time>>, SaveHealth> known_;
};

/// The save to fall back on.
struct BestSave {
    std::string name;
    bool is_all_read = true;

    std::string reason() const {
        return is_all_read ? "the last clean save" : "the last save with no known fault";
    }
};

/// Reads saves from the newest back until one is clean, which is mostly the first. If none could be read
/// whole, it is the newest with no known fault. One that is yet to be written has no time, and does not
/// count.
std::optional<BestSave> newest_clean(const EditTarget& target, const std::vector<Save>& saves,
                                     JobContext& job);

/// Throws if the run has a save that would load, and none of those `left` would, as far as indexes tell.
void require_a_save_left(const EditTarget& target, const std::vector<Save>& left);

/// The same for the saves of one series, by the values, which it reads. A save without NaN must be left too.
void require_values_left(const EditTarget& target, const std::vector<Save>& before,
                         const std::vector<Save>& left, JobContext& job);

}  // namespace ckptscope
