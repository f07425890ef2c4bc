#include "core/workspace/archive_collector.h"

#include <fmt/format.h>

#include <ranges>

#include "core/archive/mounts.h"
#include "core/base/limits.h"
#include "core/edit/commit/ledger.h"
#include "core/formats/run_policy.h"

namespace ckptscope {
namespace {

/// How far below a folder runs are looked for. Deeper ones are packed too, but in the order of their names.
constexpr int kRunDepth = 4;

/// Records the files that a format opens, so that no list of each framework's companion files is needed.
class RecordingStorage final : public Storage {
public:
    explicit RecordingStorage(const Storage& source) : source_(&source) {}

    std::optional<Entry> status(const std::string& path) const override { return source_->status(path); }
    std::shared_ptr<const Listing> list(const std::string& folder) const override {
        return source_->list(folder);
    }
    std::string canonical(const std::string& folder) const override { return source_->canonical(folder); }
    FilePtr file(const std::string& path) const override {
        const std::scoped_lock lock(mutex_);
        return asked_.emplace_back(source_->file(path));
    }

    const std::vector<FilePtr>& asked() const { return asked_; }

private:
    const Storage* source_;
    mutable std::mutex mutex_;
    mutable std::vector<FilePtr> asked_;
};

/// Damage must not prevent packing. A file that cannot be parsed is still packed, without knowing its layout.
template <typename Look>
std::invoke_result_t<Look> unless_it_fails(const Look& look) {
    try {
        return look();
    } catch (const Error&) {
        return std::nullopt;
    }
}

const Save* save_at(const Run& run, const std::string& path) {
    const auto found = std::ranges::find(run.saves, path, &Save::path);
    return found != run.saves.end() ? &*found : run.find_increment(path);
}

}  // namespace

ArchiveCollector::ArchiveCollector(const Workspace& workspace, archive::TensorMap* tensors, JobContext& job)
    : workspace_(&workspace),
      tensors_(tensors),
      job_(&job),
      locator_(workspace.registry(), workspace.storage(), job) {}

void ArchiveCollector::add(const std::string& path) {
    const Storage& storage = locator_.storage();
    const std::optional<Locator::Location> location =
        unless_it_fails([&] { return locator_.checkpoint_at(path); });
    const std::string target = location && run_around(path) == nullptr ? location->path : path;
    const Run* run = run_around(target);
    const bool is_folder = storage.is_folder(path);
    // The variables of a whole model, such as a SavedModel, form a run with one save in a subfolder.
    if (run != nullptr && is_within(path, run->folder) && path != run->folder) {
        add_save(*run, *save_at(*run, target));
        subjects_.insert(save_at(*run, target)->path);
        return;
    }
    has_only_saves_ = false;
    if (is_folder || run != nullptr) {
        add_folder(is_folder ? path : parent_path(path));
    } else if (storage.is_folder(target)) {
        add_folder(target);
    } else if (location || storage.is_file(path)) {
        widen_root(parent_path(path));
        contents_.paths.insert({path, target});
        widen_root(parent_path(target));
        add_checkpoint(target, parent_path(target));
        subjects_.insert(target);
    } else {
        throw locator_.explain(path);
    }
}

const Run* ArchiveCollector::run_around(const std::string& path) {
    for (const auto& [folder, run] : runs_) {
        if (save_at(run, path) != nullptr) {
            return &run;
        }
    }
    const std::optional<Run> run = locator_.run_around(path);
    const Run* known = run ? &remember(*run) : nullptr;
    return known != nullptr && save_at(*known, path) != nullptr ? known : nullptr;
}

const Run& ArchiveCollector::remember(const Run& run) {
    const std::string& folder = run.folder;
    const auto [known, is_new] = runs_.try_emplace(folder, run);
    const RunPolicy* policy = nullptr;
    for (const std::shared_ptr<const RunLayout>& layout : workspace_->registry().layouts) {
        policy = layout->framework() == known->second.framework ? layout->policy() : policy;
    }
    for (const Save* save : is_new ? known->second.with_increments() : std::vector<const Save*>()) {
        for (const std::string& file : save->files) {
            contents_.places.emplace(join_path(folder, file), saves_known_);
        }
        if (policy != nullptr && !save->files.empty()) {
            contents_.marks.insert(join_path(folder, policy->commit_marker_of(*save)));
        }
        ++saves_known_;
    }
    return known->second;
}

void ArchiveCollector::add_folder(const std::string& folder) {
    widen_root(folder);
    contents_.paths.insert(folder);
    subjects_.insert(folder);
    look_for_runs(folder, kRunDepth);
}

void ArchiveCollector::look_for_runs(const std::string& folder, int depth) {
    if (std::optional<Run> found = unless_it_fails([&] { return locator_.run_at(folder); });
        found && found->folder == folder) {
        workspace_->annotate(*found, *job_);
        if (!found->shelved.empty()) {
            contents_.warnings.push_back(
                fmt::format("{} has {} set aside or kept as a pinned copy, which the archive leaves out.",
                            base_name(folder), count_of(found->shelved.size(), "save")));
        }
        const Run& run = remember(*found);
        for (const Save* save : run.with_increments()) {
            if (tensors_ != nullptr || save == run.representative()) {
                add_companions(save->path, folder);
            }
        }
    }
    const std::shared_ptr<const Listing> listing = locator_.storage().list(folder);
    const StorageWriter* writer = workspace_->storage().writer();
    for (const Entry& entry : depth > 0 ? *listing : Listing()) {
        const std::string path = join_path(folder, entry.name);
        if (entry.is_folder() && !is_in_a_ledger(entry.name) && !contents_.places.contains(path) &&
            (writer == nullptr || !writer->node(path).value_or(Node()).is_link)) {
            look_for_runs(path, depth - 1);
        }
    }
}

void ArchiveCollector::add_save(const Run& run, const Save& save) {
    if (save.files.empty()) {
        throw locator_.explain(save.path);
    }
    widen_root(run.folder);
    for (const std::string& file : save.files) {
        contents_.paths.insert(join_path(run.folder, file));
    }
    add_checkpoint(save.path, run.folder);
    const Save* increment = run.find_increment(save.path);
    if (const Save* base = increment != nullptr ? run.find(increment->base) : nullptr;
        base != nullptr && !base->files.empty()) {
        add_save(run, *base);
    }
}

/// Adds the checkpoint's shards, wherever they are, and its companion files.
void ArchiveCollector::add_checkpoint(const std::string& path, const std::string& home) {
    for (const std::string& shard : add_companions(path, home)) {
        widen_root(parent_path(shard));
        contents_.paths.insert(shard);
    }
}

/// Adds the files that the checkpoint's reader opens, except shards outside `home`. Returns all the shards.
std::set<std::string> ArchiveCollector::add_companions(const std::string& path, const std::string& home) {
    const RecordingStorage noting(locator_.storage());
    const std::optional<Checkpoint> checkpoint = open(noting, path);
    std::set<std::string> shards;
    if (!checkpoint) {
        return shards;
    }
    std::ranges::transform(checkpoint->shards, std::inserter(shards, shards.end()), &File::path);
    for (const FilePtr& file : noting.asked()) {
        const bool is_shard = shards.contains(file->path());
        const bool is_companion =
            !is_shard && !contents_.place_of(file->path()) &&
            (file->size() <= limits::kTextBytes || file->name().starts_with(checkpoint->name));
        if (file->fault() == nullptr && is_within(file->path(), home) && (is_shard || is_companion)) {
            contents_.paths.insert(file->path());
        } else if (file->fault() == nullptr && is_companion) {
            outside_.insert(file->path());
        }
    }
    return shards;
}

/// The root stays the run's folder, so that the archive opens as the run. A file from outside can go inside,
/// because a reader that searches beside a run also searches in it.
void ArchiveCollector::borrow(const std::string& path, ArchiveContents& contents) const {
    if (is_within(path, contents.root)) {
        contents.paths.insert(path);
        return;
    }
    std::string above = contents.root;
    while (!is_within(path, above)) {
        above = parent_path(above);
    }
    const std::string name = archive::name_within(above, path);
    if (!is_in_a_ledger(name) &&
        !locator_.storage().status(join_path(contents.root, split(name, '/').front()))) {
        contents.borrowed.emplace(name, path);
    }
}

void ArchiveCollector::learn_from(const std::string& file) {
    if (tensors_ != nullptr && !tensors_->knows(file)) {
        open(locator_.storage(), file);
    }
}

/// Nothing if it has been opened before, or does not open.
std::optional<Checkpoint> ArchiveCollector::open(const Storage& storage, const std::string& path) {
    return unless_it_fails([&]() -> std::optional<Checkpoint> {
        const std::optional<Locator::Location> location = locator_.checkpoint_at(path);
        has_met_a_checkpoint_ = has_met_a_checkpoint_ || location;
        if (!location || !opened_.insert(location->path).second) {
            return std::nullopt;
        }
        Checkpoint checkpoint = location->format->open(storage, location->path, *job_);
        if (tensors_ != nullptr) {
            tensors_->learn(checkpoint);
        }
        return checkpoint;
    });
}

void ArchiveCollector::widen_root(const std::string& folder) {
    std::string& root = contents_.root;
    for (root = root.empty() ? folder : root; !is_within(folder, root);) {
        root = parent_path(root);
    }
}

ArchiveContents ArchiveCollector::finish() const {
    ArchiveContents contents = contents_;
    for (const std::string& path : outside_) {
        borrow(path, contents);
    }
    if (!contents.borrowed.empty()) {
        const auto names = contents.borrowed | std::views::keys;
        contents.notes.push_back(
            fmt::format("The saves need files from beside their folder, which come along as {}.",
                        listed(std::vector(names.begin(), names.end()))));
    }
    contents.subject = subjects_.size() == 1 ? std::string(base_name(*subjects_.begin()))
                                             : count_of(subjects_.size(), has_only_saves_ ? "save" : "item");
    return contents;
}

}  // namespace ckptscope
