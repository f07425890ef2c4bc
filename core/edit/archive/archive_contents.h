#pragma once

#include <map>
#include <set>

#include "core/base/path.h"
#include "core/model/edit/plan.h"

namespace ckptscope {

/// What goes into an archive or comes out of one. Paths are absolute.
struct ArchiveContents : Remarks {
    /// Examples: "model.ckpt-10", "3 saves"
    std::string subject;
    /// The folder that names are relative to.
    std::string root;
    /// Files, and folders with all their contents. A path that does not exist is skipped.
    std::set<std::string> paths;
    /// Files outside the root that a save's reader needs, keyed by the name they get inside the root.
    std::map<std::string, std::string> borrowed;
    /// For each file or folder of a save, the save's position in training order.
    std::map<std::string, std::size_t> places;
    /// The commit markers of the saves.
    std::set<std::string> marks;
    /// The `_ckptscope/` folders found inside `paths`. They are left out.
    std::vector<std::string> ledgers;

    bool holds(const std::string& path) const { return at_or_above(paths, path) != paths.end(); }
    /// Whether `path` is included because a folder above it is.
    bool holds_from_above(const std::string& path) const { return path != root && holds(parent_path(path)); }
    /// Whether `folder` is or contains a part of a save, or a requested path.
    bool needs(const std::string& folder) const {
        const std::string inside = join_path(folder, {});
        const auto path = paths.lower_bound(inside);
        const auto place = places.lower_bound(inside);
        return paths.contains(folder) || places.contains(folder) ||
               (path != paths.end() && path->starts_with(inside)) ||
               (place != places.end() && place->first.starts_with(inside));
    }
    /// The position in training order of the save that `path` belongs to, if any.
    std::optional<std::size_t> place_of(const std::string& path) const {
        const auto found = at_or_above(places, path);
        return found != places.end() ? std::optional(found->second) : std::nullopt;
    }

private:
    template <typename ByPath>
    static ByPath::const_iterator at_or_above(const ByPath& known, std::string path) {
        while (!known.contains(path) && path != parent_path(path)) {
            path = parent_path(path);
        }
        return known.find(path);
    }
};

}  // namespace ckptscope
