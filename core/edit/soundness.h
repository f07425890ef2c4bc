#pragma once

#include "core/edit/site.h"

// Which saves would load, and the guards that keep one of them in a run.
namespace ckptscope {

/// As `broken_seal`, but seals that matched a few minutes ago are not summed again: a dialog plans anew at
/// each key.
std::optional<Problem> broken_seal(const Checkpoint& checkpoint, const Cache& cache, Progress& progress);

/// Whether all of a save can be read, and its values are finite. It reads them, unless the cache knows.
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
