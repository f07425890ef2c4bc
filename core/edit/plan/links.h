#pragma once

#include <map>
#include <set>

#include "core/edit/plan/edit_target.h"

namespace ckptscope {

struct Linker {
    /// The save that has the link, or else the link's own name within the run's folder.
    std::string name;
    bool is_a_save = false;

    auto operator<=>(const Linker&) const = default;
};

/// For each save, what links to it or through it. Links are searched for in the saves, in the run's folder,
/// and directly in its other folders, such as `best/`.
std::map<std::string, std::set<Linker>> linkers_of_saves(const EditTarget& target);

/// Throws if another save links to one of these files of `changed`, and so would change with it. A link such
/// as `last.ckpt` is only another name for the save.
void require_no_save_linked_to(const EditTarget& target, const Save& changed,
                               const std::set<std::string>& files);

}  // namespace ckptscope
