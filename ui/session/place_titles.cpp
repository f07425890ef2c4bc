#include "ui/session/place_titles.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "core/base/path.h"

namespace ckptscope::ui {
namespace {

/// The last component of a path, with this many parent folders.
std::string_view tail_of(std::string_view path, std::size_t folders) {
    std::size_t slash = path.size();
    for (std::size_t part = 0; part <= folders; ++part) {
        slash = path.substr(0, slash).rfind('/');
        if (slash == std::string_view::npos) {
            return path;
        }
    }
    return path.substr(slash + 1);
}

}  // namespace

void disambiguate_titles(const std::vector<std::unique_ptr<Place>>& places) {
    std::map<std::string, std::vector<Place*>> by_name;
    for (const std::unique_ptr<Place>& place : places) {
        by_name[std::string(base_name(place->title))].push_back(place.get());
    }
    for (const auto& group : by_name) {
        const std::vector<Place*>& namesakes = group.second;
        if (namesakes.size() < 2) {
            continue;
        }
        for (Place* place : namesakes) {
            // The loop ends because no two places have the same path.
            std::size_t folders = 0;
            const auto is_alike = [&](const Place* other) {
                return other != place && tail_of(other->path, folders) == tail_of(place->path, folders);
            };
            while (std::ranges::any_of(namesakes, is_alike)) {
                ++folders;
            }
            place->title = tail_of(place->path, folders);
        }
    }
}

}  // namespace ckptscope::ui
