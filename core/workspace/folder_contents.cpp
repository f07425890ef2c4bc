#include "core/workspace/folder_contents.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "core/base/path.h"
#include "core/model/checkpoint/weights_or_data.h"
#include "core/workspace/locator.h"
#include "core/workspace/newest_entries.h"

namespace ckptscope {

namespace {

/// Above this many entries, a few examples decide whether the folder is worth listing with sizes.
constexpr std::size_t kManyEntries = 256;
constexpr std::size_t kThousands = 2000;

/// A few names of each extension, which stand for a folder of any size.
class NameExamples {
public:
    void add(std::string_view name, bool is_folder) {
        constexpr std::size_t kMostExtensions = 64;
        const std::size_t dot = name.rfind('.');
        std::string_view extension = dot != std::string_view::npos ? name.substr(dot) : "";
        extension = is_folder ? "/" : extension;
        // Shards have an ending each, and must not crowd out their index.
        extension = std::ranges::count_if(extension, is_digit) > 2 ? "0" : extension;
        auto found = by_extension_.find(extension);
        if (found == by_extension_.end() && by_extension_.size() < kMostExtensions) {
            found = by_extension_.emplace(extension, Examples{std::string(name), std::string(name)}).first;
        }
        if (found != by_extension_.end()) {
            auto& [lowest, highest, telling] = found->second;
            if (name < lowest || name > highest) {
                (name < lowest ? lowest : highest) = name;
            }
            if (telling.empty() && is_named_as_a_save(name)) {
                telling = name;
            }
        }
    }

    std::set<std::string> names() const {
        std::set<std::string> all;
        for (const Examples& examples : by_extension_ | std::views::values) {
            all.insert(examples.begin(), examples.end());
        }
        all.erase("");
        return all;
    }

private:
    using Examples = std::array<std::string, 3>;

    std::map<std::string, Examples, std::less<>> by_extension_;
};

class FolderReader {
public:
    FolderReader(const Workspace& workspace, std::string folder, JobContext& job)
        : workspace_(&workspace),
          folder_(std::move(folder)),
          job_(&job),
          listed_(workspace.storage(), SnapshotStorage::Status::FromListing),
          locator_(workspace.registry(), listed_, job) {}

    FolderContents read(FolderContents::Wanted wanted) && {
        const std::size_t count = read_names(wanted.large_folders ? SIZE_MAX : kThousands);
        contents_.is_large = count > kThousands;
        if (contents_.is_large && !wanted.large_folders) {
            return {.is_large = true};
        }
        if (count == 0 ||
            (count > kManyEntries &&
             !std::ranges::any_of(examples_.names(), std::bind_front(&FolderReader::may_be_a_save, this)))) {
            return std::move(contents_);
        }
        contents_.is_data = false;
        if (!find_run_by_its_last_save() && !find_run() && wanted.models) {
            find_models();
        }
        return std::move(contents_);
    }

private:
    /// Stops after more than `most` entries.
    std::size_t read_names(std::size_t most) {
        std::size_t count = 0;
        workspace_->storage().visit(folder_, [&](std::string_view name, Entry::Kind kind, bool is_link) {
            job_->throw_if_cancelled();
            was_changed_ = was_changed_ || name == kLedgerName;
            if (name.starts_with('.') || name.starts_with(kLedgerName)) {
                return true;
            }
            ++count;
            if (is_link && contents_.links.size() <= kManyEntries) {
                contents_.links.emplace_back(name);
            }
            examples_.add(name, kind == Entry::Kind::Folder);
            if (kind == Entry::Kind::Folder && name != "site-packages" && name != "node_modules") {
                contents_.subfolders.push_back({.name = std::string(name), .is_link = is_link});
            }
            return count <= most;
        });
        contents_.links.resize(contents_.links.size() > kManyEntries ? 0 : contents_.links.size());
        std::ranges::sort(contents_.subfolders, {}, &FolderContents::Subfolder::name);
        return count;
    }

    /// Nullopt if it does not open.
    std::optional<bool> holds_weights(const std::string& path) const {
        try {
            for (const std::shared_ptr<const Format>& format : workspace_->registry().formats) {
                if (const std::optional<std::string> located = format->locate(locator_.storage(), path)) {
                    return has_weights(format->open(locator_.storage(), *located, *job_));
                }
            }
        } catch (const Error&) {
            // Ignored: its name then decides.
        }
        return std::nullopt;
    }

    /// For an example of a large folder.
    bool may_be_a_save(const std::string& name) {
        static const RE2 of_a_framework(
            R"((?i)pass-\d+.*|.*\.(?:index|meta|pdparams|distcp)|.*(?:epoch|step|iter)[_=-]?\d+)",
            RE2::Latin1);
        static const RE2 of_arrays(R"((?i).*\.(?:pth?|bin|pkl|tar|npz|safetensors))", RE2::Latin1);
        static const RE2 of_media(R"((?i).*\.(?:jpe?g|png|gif|wav|mp[34]|txt|json|csv|npy|log))",
                                  RE2::Latin1);
        if (was_changed_ || RE2::FullMatch(name, of_a_framework) ||
            (is_named_as_a_save(name) && !RE2::FullMatch(name, of_media))) {
            return true;
        }
        const std::optional<bool> verdict =
            RE2::FullMatch(name, of_arrays) ? holds_weights(join_path(folder_, name)) : std::nullopt;
        contents_.is_data = contents_.is_data || verdict == false;
        return verdict == true;
    }

    /// Tells a script's saves from the files of a data set, which pruning would delete.
    bool is_of_a_training(const Run& run, std::size_t saves) const {
        static const RE2 counted(R"((?i)step|epoch|iter|model)", RE2::Latin1);
        const auto is_named_so = [&](const Save& save) {
            return is_named_as_a_save(save.name) ||
                   (saves <= kManyEntries && RE2::PartialMatch(save.name, counted));
        };
        if (was_changed_ || std::ranges::any_of(run.saves, is_named_so)) {
            return true;
        }
        for (const Save& save : run.saves | std::views::reverse | std::views::take(3)) {
            if (const std::optional<bool> verdict = holds_weights(save.path)) {
                return *verdict;
            }
        }
        return false;
    }

    /// The layout is null if there is no run.
    std::pair<const RunLayout*, Run> list_run(const Storage& storage) const {
        for (const std::shared_ptr<const RunLayout>& layout : workspace_->registry().layouts) {
            if (std::optional<Run> run = layout->list(storage, folder_, *job_)) {
                return {layout.get(), *std::move(run)};
            }
        }
        return {};
    }

    /// These two return whether the folder has turned out to be a run or a data set.
    bool find_run_by_its_last_save() {
        const NewestEntries entries(listed_.list(folder_));
        // A link such as `latest` may lead to an earlier save.
        if (!entries.hides_any() ||
            std::ranges::any_of(contents_.subfolders, &FolderContents::Subfolder::is_link)) {
            return false;
        }
        SnapshotStorage newest(workspace_->storage(), SnapshotStorage::Status::FromListing);
        newest.set_listing(folder_, entries.listing());
        try {
            const auto [layout, run] = list_run(newest);
            // An earlier folder of a script may hold samples and not a save.
            if (layout == nullptr ||
                (layout->goes_by_names_alone() && !entries.folders_of_earlier_saves(run).empty())) {
                return false;
            }
            const std::optional<FoundRun> whole = entries.whole_run(run, listed_);
            if (whole) {
                take_run(*layout, run, *whole, entries.folders_of_earlier_saves(run));
            }
            return whole.has_value();
        } catch (const Error&) {
            return false;  // The layout knows what to make of a save that cannot be read.
        }
    }

    bool find_run() {
        const auto [layout, run] = list_run(listed_);
        if (layout != nullptr) {
            take_run(*layout, run, FoundRun::of(run), {});
        }
        return layout != nullptr;
    }

    void take_run(const RunLayout& layout, const Run& run, FoundRun found,
                  const std::vector<std::string>& further_saves) {
        contents_.is_data = layout.goes_by_names_alone() && !is_of_a_training(run, found.saves);
        if (contents_.is_data) {
            return;
        }
        std::set<std::string_view> own(further_saves.begin(), further_saves.end());
        for (const Save& save : run.saves) {
            for (const std::string_view file : save.files) {
                own.insert(file.substr(0, file.find('/')));  // Each rank may have a folder.
            }
        }
        std::erase_if(contents_.subfolders, [&](const FolderContents::Subfolder& subfolder) {
            if (own.contains(subfolder.name) && !subfolder.is_link) {
                contents_.save_folders.push_back(subfolder.name);
            }
            return own.contains(subfolder.name);
        });
        contents_.found.push_back(std::move(found));
        contents_.opens_as_one = true;
        std::ranges::for_each(contents_.save_folders, std::bind_front(&FolderReader::add_links_in, this));
    }

    /// A save may share a file with a save of another run.
    void add_links_in(const std::string& save) {
        try {
            for (const std::shared_ptr<const Listing> files = listed_.list(join_path(folder_, save));
                 const Entry& file : *files) {
                if (file.is_link) {
                    contents_.links.push_back(join_path(save, file.name));
                }
            }
        } catch (const Error&) {
            // Ignored: the run's health says that the save cannot be read.
        }
    }

    void find_models() {
        static const RE2 of_a_model(R"((?i).*\.(?:pth?|ckpt|safetensors|pdparams))", RE2::Latin1);
        static const RE2 of_a_part(R"((?i)rank|shard|\d-of-\d|optim|exp_avg|^fp32\.|^layer_\d|strategy|rng)",
                                   RE2::Latin1);
        if (const std::optional<Locator::Location> whole = locator_.checkpoint_at(folder_)) {
            add_model(*whole, true);
            contents_.opens_as_one = true;
            std::erase_if(contents_.subfolders, [&](const FolderContents::Subfolder& subfolder) {
                return is_within(whole->path,
                                 join_path(folder_, subfolder.name));  // A SavedModel's variables.
            });
            return;
        }
        for (const std::shared_ptr<const Listing> listing = locator_.storage().list(folder_);
             const Entry& entry : *listing) {
            const std::string path = join_path(folder_, entry.name);
            if (entry.is_file() && entry.name.ends_with(kArchiveExtension) && !entry.name.starts_with('.') &&
                !entry.name.starts_with(kLedgerName)) {
                contents_.found.push_back({.path = path,
                                           .framework = "Archive",
                                           .is_model = true,
                                           .saves = 1,
                                           .bytes = entry.size,
                                           .time = entry.modified});
            }
            if (entry.is_file() && !entry.name.starts_with('.') && RE2::FullMatch(entry.name, of_a_model) &&
                !RE2::PartialMatch(entry.name, of_a_part)) {
                if (const std::optional<Locator::Location> file = locator_.checkpoint_at(path);
                    file && file->path == path) {
                    add_model(*file, false);
                }
            }
        }
    }

    void add_model(const Locator::Location& location, bool is_the_folder) {
        static const RE2 usual(R"((?i)model|best|last|final)", RE2::Latin1);
        const std::string_view name = base_name(location.path);
        FoundRun model{
            .path = location.path, .framework = location.format->info().title, .is_model = true, .saves = 1};
        bool is_a_model = is_named_as_a_save(name) || RE2::PartialMatch(name, usual);
        try {
            const Format& format = *location.format;
            const Checkpoint checkpoint = format.with_parts(
                locator_.storage(), format.open(locator_.storage(), location.path, *job_), *job_);
            is_a_model = is_a_model || has_weights(checkpoint);
            for (const FilePtr& file : checkpoint.shards) {
                model.bytes += file->size();
                if (const std::optional<Entry> entry = locator_.storage().status(file->path())) {
                    model.time = std::max(model.time.value_or(Time()), entry->modified);
                }
            }
        } catch (const Error&) {
            is_a_model = is_a_model || is_the_folder;  // Its health will say what is wrong.
            model.bytes = locator_.storage().status(location.path).value_or(Entry()).size;
        }
        if (is_a_model) {
            contents_.found.push_back(std::move(model));
        }
    }

    const Workspace* workspace_;
    std::string folder_;
    JobContext* job_;
    SnapshotStorage listed_;
    Locator locator_;
    NameExamples examples_;
    bool was_changed_ = false;
    FolderContents contents_;
};

}  // namespace

FolderContents FolderContents::of(const Workspace& workspace, const std::string& folder, Wanted wanted,
                                  JobContext& job) {
    return FolderReader(workspace, folder, job).read(wanted);
}

}  // namespace ckptscope
