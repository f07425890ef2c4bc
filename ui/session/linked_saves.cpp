#include "ui/session/linked_saves.h"

#include <algorithm>

#include "ui/session/open_folder.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

std::vector<FolderSearch> searches_around(const Session& session, const std::vector<std::string>& paths) {
    std::vector<FolderSearch> searches;
    for (const std::unique_ptr<OpenFolder>& folder : session.folders()) {
        if (const std::optional<FolderSearch>& search = folder->search()) {
            searches.push_back(*search);
        } else if (std::ranges::any_of(
                       paths, [&folder](const std::string& path) { return folder->find(path) != nullptr; })) {
            throw bad_request("the search of the folder has not finished",
                              "It finds the links that lead to saves. Wait for it, or reload the folder.");
        }
    }
    return searches;
}

std::map<std::string, std::string> linked_saves(const std::vector<FolderSearch>& searches, const Run& run) {
    std::map<std::string, std::string> reasons;
    for (const FolderSearch& search : searches) {
        reasons.merge(search.linked_saves(run));
    }
    return reasons;
}

}  // namespace ckptscope::ui
