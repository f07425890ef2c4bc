#pragma once

#include "core/edit/site.h"

// What stands between a plan and somebody's work, whichever command made the plan.
namespace ckptscope {

/// Why a save is never removed or replaced, whatever the user says. Nothing if it may be.
std::optional<Problem> protection_of(const Site& site, const Save& save);

/// For each save that holds the target of a link, the name of the save, or else the entry, that links to it.
std::map<std::string, std::string> link_targets(const Site& site);

/// Warns if something other than ckptscope has written to the run of late.
void warn_of_recent_writes(const Site& site, Remarks& remarks);

/// Throws if a trainer is known to be alive, unless forced: its hook has a heartbeat, a program has the run's
/// log or a save open for writing, or files change while we watch. Watching takes a moment, and only just
/// after a write.
void require_no_trainer(const Site& site, bool force, Remarks& remarks, const Progress& progress);

/// Whether all values of a save can be read, and are finite. It reads them, unless the cache knows.
struct Soundness {
    std::optional<Problem> damage;
    std::vector<std::string> not_finite;

    static Soundness of(const Site& site, const Save& save, Progress& progress);

    bool is_clean() const { return !damage && not_finite.empty(); }
};

/// Reads saves from the newest back until one is clean, which is mostly the first. One that is yet to be
/// written has no time, and does not count.
std::optional<std::string> newest_clean(const Site& site, const std::vector<Save>& saves, Progress& progress);

/// Throws if the run has a save that would load, and none of those `left` would, as far as indexes tell.
void require_a_save_left(const Site& site, const std::vector<Save>& left);

/// The same by the values, which it reads. Warns if only saves with NaN or Inf are left.
void require_values_left(const Site& site, const std::vector<Save>& left, Remarks& remarks,
                         Progress& progress);

}  // namespace ckptscope
