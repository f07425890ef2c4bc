#pragma once

#include <map>
#include <set>

#include "core/edit/site.h"

namespace ckptscope {

/// For each save that links lead to or through, the other saves that have such a link, or else the link's own
/// name.
std::map<std::string, std::set<std::string>> linkers_of_saves(const Site& site);

}  // namespace ckptscope
