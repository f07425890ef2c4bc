#pragma once

#include "core/edit/planner.h"
#include "core/edit/retention.h"

// The plans that take saves out of a run.
namespace ckptscope {

struct Removal {
    /// Free the space at once, with no way back.
    bool is_permanent = false;
    /// Even the last complete save.
    bool force = false;
};

/// `saves` are the site's, shelved ones included.
Plan plan_removal(const Site& site, const std::vector<const Save*>& saves, Removal how, Progress& progress);

struct Pruning {
    Retention rules;
    bool is_permanent = false;
    /// The last save before NaN began, if the caller knows.
    std::string last_clean;
    /// The same plan writes a save that is known to be finite, so no older one need be spared for being so.
    bool adds_a_clean_save = false;
};

Plan plan_pruning(const Site& site, const Pruning& pruning, const std::vector<Series>& logged,
                  Progress& progress);

/// Adds to a plan the removal of what the rules do not keep of the saves as they would be after it.
void prune_after(Planner& planner, const Site& site, const Pruning& pruning,
                 const std::vector<Series>& logged, Progress& progress);

/// Makes the framework resume from a save or an increment, and sets the later ones aside.
Plan plan_resume(const Site& site, const Save& chosen, bool force, Progress& progress);

}  // namespace ckptscope
