#include "core/workspace/run_finder.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "core/base/parallel.h"
#include "core/base/path.h"
#include "core/io/local_storage.h"
#include "core/workspace/folder_contents.h"

namespace ckptscope {

namespace {

/// Searches one level of folders at a time.
class RunFinder {
public:
    RunFinder(const Workspace& workspace, const std::string& root, std::function<void(FoundRun)> take,
              JobContext& job)
        : workspace_(&workspace),
          real_root_(workspace.storage().canonical(root)),
          take_(std::move(take)),
          job_(&job),
          next_{{.path = root, .real = real_root_}} {
        seen_.insert(real_root_);
        result_.folder = root;
    }

    /// How many folders the next level has. It is 0 at the end.
    std::size_t waiting() {
        while (next_.empty() && followed_ < links_.size()) {
            follow(std::move(links_[followed_++]));
        }
        return next_.size();
    }

    void search_level() {
        const std::vector<Place> level = std::exchange(next_, {});
        parallel_for(level.size(), [&](std::size_t index, std::size_t /*worker*/) { search(level[index]); });
    }

    /// Below the root, folders with thousands of entries are then only noticed.
    void skip_large_folders() { skips_large_folders_ = true; }
    /// A data set that the user names opens as a run too.
    bool root_opens_as_one() const { return root_opens_as_one_; }
    bool has_met_a_large_folder() const { return has_met_a_large_folder_; }
    FolderSearch& result() { return result_; }

private:
    struct Place {
        std::string path;
        /// Its canonical path.
        std::string real;
        /// Exports and final models in a run's folder belong to the run, as do the parts of a model.
        bool is_in_a_run = false;
        bool is_linked = false;
    };

    /// A link to a folder above the root would lead over the whole disk.
    void follow(Place link) {
        link.real = workspace_->storage().canonical(link.path);
        if (!is_within(real_root_, link.real) && !is_in_a_ledger(link.real) &&
            seen_.insert(link.real).second) {
            next_.push_back(std::move(link));
        }
    }

    void search(const Place& place) {
        try {
            FolderContents contents =
                FolderContents::of(*workspace_, place.path,
                                   {.models = !place.is_in_a_run,
                                    .large_folders = !skips_large_folders_ || place.real == real_root_},
                                   *job_);
            const std::scoped_lock lock(mutex_);
            take_contents(place, std::move(contents));
        } catch (const Error& error) {
            if (place.real == real_root_) {
                throw;
            }
            const std::scoped_lock lock(mutex_);
            if (error.kind() != Error::Kind::NotFound) {  // A trainer has rotated it away.
                result_.unread.push_back(Finding::warning(error.problem()));
            }
        }
    }

    void take_contents(const Place& place, FolderContents contents) {
        has_met_a_large_folder_ = has_met_a_large_folder_ || contents.is_large;
        if (place.real == real_root_) {
            root_opens_as_one_ = contents.opens_as_one || contents.is_data;
        }
        if (contents.is_data) {
            result_.data_folders.push_back(place.path);
        }
        for (const std::string& name : contents.links) {
            const std::string target = workspace_->storage().canonical(join_path(place.path, name));
            if (is_within(target, real_root_) && target != real_root_) {
                result_.links.emplace(
                    join_path(result_.folder, target.substr(join_path(real_root_, {}).size())),
                    join_path(place.path, name));
            }
        }
        for (const std::string& name : contents.save_folders) {
            seen_.insert(join_path(place.real, name));
        }
        const bool holds_its_subfolders = std::ranges::any_of(
            contents.found, [&place](const FoundRun& found) { return found.path == place.path; });
        for (const auto& [name, is_link] : contents.subfolders) {
            Place inner{.path = join_path(place.path, name),
                        .real = join_path(place.real, name),
                        .is_in_a_run = place.is_in_a_run || holds_its_subfolders,
                        .is_linked = place.is_linked || is_link};
            if (is_link) {
                links_.push_back(std::move(inner));
            } else if (seen_.insert(inner.real).second) {
                next_.push_back(std::move(inner));
            }
        }
        for (FoundRun& found : contents.found) {
            found.link_target = place.is_linked ? place.real : "";
            take_(std::move(found));
        }
    }

    const Workspace* workspace_;
    std::string real_root_;
    std::function<void(FoundRun)> take_;
    JobContext* job_;
    std::mutex mutex_;
    std::vector<Place> next_;
    std::vector<Place> links_;
    std::size_t followed_ = 0;
    std::unordered_set<std::string> seen_;
    bool root_opens_as_one_ = false;
    bool skips_large_folders_ = false;
    bool has_met_a_large_folder_ = false;
    FolderSearch result_;
};

}  // namespace

FolderSearch find_runs(const Workspace& workspace, const std::string& folder,
                       const std::function<void(FoundRun)>& take, JobContext& job) {
    const std::string root = absolute_path(folder);
    if (!workspace.storage().is_folder(root)) {
        throw workspace.storage().status(root)
            ? bad_request_for(root, "this is not a folder")
            : Error(Error::Kind::NotFound, {.file = root, .cause = "there is no such folder"});
    }
    RunFinder finder(workspace, root, take, job.quiet());
    while (finder.waiting() > 0) {
        finder.search_level();
    }
    FolderSearch& result = finder.result();
    std::ranges::sort(result.unread, {}, &Finding::file);
    std::ranges::sort(result.data_folders);
    if (const StorageWriter* writer = workspace.storage().writer(); writer != nullptr && !is_remote(root)) {
        result.space = writer->space(root);
    }
    return std::move(result);
}

bool is_a_folder_of_runs(const Workspace& workspace, const std::string& path, JobContext& job) {
    constexpr std::size_t kMostFolders = 200;
    const std::string root = absolute_path(path);
    if (!workspace.storage().is_folder(root)) {
        return false;
    }
    bool has_archive = false;
    std::size_t runs = 0;
    std::size_t models = 0;
    RunFinder finder(
        workspace, root,
        [&](const FoundRun& found) {
            (found.is_model ? models : runs) += found.path == root ? 0U : 1U;
            has_archive = has_archive || found.is_archive();
        },
        job.quiet());
    finder.skip_large_folders();
    for (std::size_t searched = 0; finder.waiting() > 0;) {
        searched += finder.waiting();
        if (searched > kMostFolders || runs > 1) {
            return runs > 1 || !finder.root_opens_as_one();
        }
        finder.search_level();
    }
    const FolderSearch& seen = finder.result();
    const bool is_in_doubt =
        finder.has_met_a_large_folder() || !seen.data_folders.empty() || !seen.unread.empty();
    return finder.root_opens_as_one() ? runs > 1 : runs + models > 1 || has_archive || is_in_doubt;
}

}  // namespace ckptscope
