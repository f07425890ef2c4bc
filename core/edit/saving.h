#pragma once

#include "core/edit/site.h"
#include "core/formats/format.h"
#include "core/model/revision.h"

namespace ckptscope {

struct Destination {
    enum class Kind : std::uint8_t {
        /// A new checkpoint, never over an existing one.
        Out,
        /// A run's next save, named, marked and registered as its framework would.
        Into,
        /// The old version goes to the trash.
        InPlace,
    };

    Kind kind = Kind::Out;
    /// The checkpoint for `Out`, and the run for `Into`.
    std::string path;
    /// Overrules the guards that a user may overrule.
    bool force = false;

    // For `Into`.
    std::optional<std::uint64_t> step;
    std::optional<std::uint64_t> keep_last;
    bool keeps_counter = false;
    RunOptions options;
};

/// A revision, and what is to write it.
struct Manuscript {
    Revision revision;
    std::shared_ptr<const Format> format;
    /// For each of the revision's parts; null for one that is left out.
    std::vector<std::shared_ptr<const Format>> part_formats;
    /// "Restore 3 variables from model.ckpt-10", or "Save model.ckpt-20"
    std::string action;
    Remarks remarks;
    /// Known to hold no NaN or Inf.
    bool is_clean = false;
};

/// The site is the folder that the checkpoint is to lie in. For `Out`, the destination's path is absolute.
Plan plan_saving(const Site& site, Manuscript manuscript, const Destination& destination, Progress& progress);

/// The step of a run's next save, unless the user chooses one.
std::uint64_t next_step(const Run& run, const Checkpoint& base);

}  // namespace ckptscope
