#include "core/workspace/edit_targets.h"

#include <fmt/format.h>

#include "core/archive/mounts.h"
#include "core/base/path.h"
#include "core/edit/commit/rename_transaction.h"
#include "core/io/access.h"
#include "core/io/local_storage.h"
#include "core/io/snapshot_storage.h"
#include "core/model/checkpoint/source_paths.h"
#include "core/workspace/locator.h"
#include "core/workspace/run_checker.h"

namespace ckptscope {
namespace {

/// For each save, a string that changes when the save is written to, added, removed or pinned.
using RunFingerprint = std::map<std::string, std::string>;

RunFingerprint fingerprint_of(const Run& run) {
    std::vector<Save> saves = run.saves;
    saves.insert(saves.end(), run.increments.begin(), run.increments.end());
    RunFingerprint fingerprint;
    for (const Save& save : saves) {
        if (save.state == SaveState::Missing) {
            continue;
        }
        fingerprint.emplace(
            save.path, fmt::format("{} {} {} {} {}", name_of(save.state), save.bytes, save.files.size(),
                                   save.time.value_or(Time()).time_since_epoch().count(), save.is_pinned));
    }
    return fingerprint;
}

void require_same(const RunFingerprint& planned, const RunFingerprint& found) {
    std::vector<std::pair<std::string, std::string>> differing;
    std::ranges::set_symmetric_difference(planned, found, std::back_inserter(differing));
    if (!differing.empty()) {
        throw changed_since_planned(differing.front().first);
    }
}

/// The part of a path before any ledger.
std::string outside_ledgers(std::string path) {
    while (is_in_a_ledger(path)) {
        const std::string name(base_name(path));
        path = parent_path(path);
        if (name.starts_with(kLedgerBesideStem) && !is_in_a_ledger(path)) {
            return join_path(path, name.substr(kLedgerBesideStem.size()));
        }
    }
    return path;
}

bool has_a_ledger(const Storage& storage, const std::string& folder) {
    return storage.is_folder(join_path(folder, kLedgerName)) || has_ledger_beside(storage, folder);
}

bool has_room_beside(const Storage& storage, const std::string& folder) {
    const StorageWriter& writer = Folder(storage, folder).writer();
    try {
        writer.require_writable(parent_path(ledger_beside(storage, folder)));
        return !writer.is_mount_point(folder);
    } catch (const Error&) {
        return false;
    }
}

/// Puts a new ledger beside a folder that must hold only saves, or else adds a warning.
Ledger ledger_for(const Storage& storage, const std::string& folder, std::vector<std::string>& warnings) {
    const bool must_be_beside = Registry::must_hold_only_saves(storage, folder);
    const bool is_inside = must_be_beside && (storage.is_folder(join_path(folder, kLedgerName)) ||
                                              !has_room_beside(storage, folder));
    if (is_inside) {
        warnings.push_back(
            fmt::format("accelerate takes every entry of this folder for a save, and fails on {}. Move that "
                        "to {} before training goes on.",
                        kLedgerName, ledger_beside(storage, folder)));
    }
    return Ledger(Folder(storage, folder, must_be_beside && !is_inside));
}

bool is_a_save_of(const Locator& locator, const std::string& folder, const std::string& path) {
    try {
        const std::optional<Run> run = locator.run_at(folder);
        return run && run->folder == folder && std::ranges::count(run->saves, path, &Save::path) > 0;
    } catch (const Error&) {
        return false;  // Somebody else's folder.
    }
}

/// A trainer that runs as another user would fail to load the new save.
void warn_of_fewer_readers(const Storage& storage, Plan& plan) {
    const ReadLimit limit(without_public(storage, plan.sources), plan.folder);
    for (const Step& step : plan.steps) {
        for (const NewFile& file : step.files) {
            const std::optional<Permissions> usual =
                limit.is_open() || file.original ? std::nullopt : permissions_like(file.like, false);
            if (usual && !limit.allows(*usual)) {
                plan.warnings.emplace_back(
                    "Fewer users may read a source than may read this run, so the new files get the source's "
                    "stricter permissions. Use chmod afterwards to share them.");
                return;
            }
        }
    }
}

}  // namespace

bool EditTargets::is_checkpoint(const std::string& path) const {
    return Locator(workspace_->registry(), workspace_->storage(), *job_)
        .checkpoint_at(absolute_path(path))
        .has_value();
}

std::string EditTargets::located(const std::string& path) const {
    std::string absolute = absolute_path(path);
    const std::optional<Locator::Location> location =
        Locator(workspace_->registry(), workspace_->storage(), *job_).checkpoint_at(absolute);
    return location ? location->path : absolute;
}

std::optional<std::string> EditTargets::find_home_of(const std::string& path) const {
    const Storage& storage = workspace_->storage();
    std::string absolute = absolute_path(path);
    workspace_->mounts()->require_changeable(absolute);
    if (is_in_a_ledger(absolute)) {
        return outside_ledgers(absolute);
    }
    const Locator locator(workspace_->registry(), storage, *job_);
    if (has_a_ledger(storage, absolute)) {
        return absolute;
    }
    if (const std::optional<Run> run =
            storage.is_folder(absolute) ? locator.run_at(absolute) : std::nullopt) {
        return run->folder;
    }
    if (const std::optional<Locator::Location> location = locator.checkpoint_at(absolute)) {
        const std::optional<Run> run = locator.run_around(location->path);
        return run ? run->folder : parent_path(location->path);
    }
    const std::string meant = locator.meant_by(absolute);
    return meant != absolute ? find_home_of(meant) : std::nullopt;
}

std::string EditTargets::folder_at(const std::string& path) const {
    const std::string absolute = absolute_path(path);
    return workspace_->storage().is_folder(absolute) ? absolute : parent_path(absolute);
}

std::string EditTargets::home_of(const std::string& path) const {
    return find_home_of(path).value_or(folder_at(path));
}

std::string EditTargets::known_home_of(const std::string& path) const {
    const std::optional<std::string> home = find_home_of(path);
    if (!home && !has_a_ledger(workspace_->storage(), folder_at(path))) {
        std::ignore = workspace_->browse(path, *job_);  // Throws an error that says what is there instead.
    }
    return home.value_or(folder_at(path));
}

EditTarget EditTargets::at(const std::string& folder,
                           const std::function<bool(const RunLayout&)>& fits) const {
    const Storage& storage = workspace_->storage();
    workspace_->mounts()->require_changeable(folder);
    if (is_in_a_ledger(folder)) {
        throw bad_request_for(folder,
                              "this is where ckptscope keeps saves for a run, and they are not changed here",
                              "Undo brings them back." + Hint(Remedy::Out, "writes them elsewhere") +
                                  Hint(Remedy::Into, "adds them to the run"));
    }
    std::vector<std::string> warnings;
    EditTarget target{.ledger = ledger_for(storage, folder, warnings),
                      .run = {.folder = folder},
                      .open = std::bind_front(&Workspace::open, workspace_->snapshot()),
                      .cache = &workspace_->cache(),
                      .health_cache = health_cache_,
                      .quiet_job = &job_->quiet()};
    target.warnings = std::move(warnings);
    std::optional<Run> run = storage.is_folder(folder)
                                 ? Locator(workspace_->registry(), storage, *job_).run_at(folder)
                                 : std::nullopt;
    if (run && run->folder != folder) {
        throw bad_request_for(folder,
                              "this is where a run keeps its increments, so a checkpoint cannot go here",
                              fmt::format("The run is {}.", run->folder));
    }
    for (const std::shared_ptr<const RunLayout>& layout : workspace_->registry().layouts) {
        const bool is_its = run ? layout->framework() == run->framework : fits && fits(*layout);
        if (target.layout == nullptr && layout->policy() != nullptr && is_its) {
            target.layout = layout.get();
            target.run.framework = layout->framework();
        }
    }
    if (run) {
        target.run = *std::move(run);
        workspace_->inspect_saves(target.run, job_->quiet());
    }
    workspace_->annotate(target.run, *job_);
    target.history_faults = [workspace = workspace_, known = health_cache_,
                             run = target.run](JobContext& job) {
        return known->faults_of(run, [&] { return RunChecker(*workspace).history_faults(run, job); });
    };
    return target;
}

EditTarget EditTargets::around(const Checkpoint& checkpoint) const {
    workspace_->mounts()->require_changeable(checkpoint.path);
    const std::string& path = checkpoint.base_path.empty() ? checkpoint.path : checkpoint.base_path;
    // A SavedModel's variables, and a name with a slash in it, lie below the run's folder.
    const std::optional<Run> around =
        checkpoint.name != base_name(path) || base_name(parent_path(path)).find('=') != std::string::npos
            ? Locator(workspace_->registry(), workspace_->storage(), *job_).run_around(path)
            : std::nullopt;
    EditTarget target = at(around ? around->folder : parent_path(path));
    if (std::ranges::count(target.run.saves, checkpoint.path, &Save::path) == 0 &&
        target.folder().has(base_name(checkpoint.path))) {
        // A file in a save's folder is changed by the run's rules, and in its journal.
        const std::string above = parent_path(target.run.folder);
        if (is_a_save_of(Locator(workspace_->registry(), workspace_->storage(), *job_), above,
                         target.run.folder)) {
            return at(above);
        }
        const std::string name(base_name(checkpoint.path));
        // An optimizer's file opens by itself, and is pinned with the save that it came with.
        const bool is_pinned = std::ranges::any_of(target.run.saves, [&name](const Save& save) {
            return save.is_pinned && std::ranges::count(save.files, name) > 0;
        });
        target.layout = nullptr;
        target.run = {.folder = target.run.folder,
                      .saves = {{.name = name, .path = checkpoint.path, .files = {name}}}};
        target.run.saves[0].is_pinned = is_pinned;
        for (const FilePtr& shard : checkpoint.shards) {  // An index is replaced together with its shards.
            if (shard->name() != name && parent_path(shard->path()) == target.run.folder &&
                target.folder().has(shard->name())) {
                target.run.saves[0].files.emplace_back(shard->name());
            }
        }
    }
    return target;
}

const Save& EditTargets::save_at(const EditTarget& target, const std::string& path) const {
    // A file that opens by itself, such as an optimizer's, does not select the save that it belongs to.
    const auto is_named = [&](const Save& save) {
        const auto is_its_file = [&](const std::string& file) {
            return join_path(target.run.folder, file) == path && !is_checkpoint(path);
        };
        return save.path == path || join_path(parent_path(save.path), save.name) == path ||
               (save.subfolder.empty() && join_path(target.run.folder, save.name) == path) ||
               std::ranges::any_of(save.files, is_its_file);
    };
    if (const auto save = std::ranges::find_if(target.run.saves, is_named);
        save != target.run.saves.end() && target.policy() != nullptr) {
        return *save;
    }
    if (const Save* increment = target.run.find_increment(path)) {
        return *increment;
    }
    if (const auto save = std::ranges::find_if(target.run.shelved, is_named);
        save != target.run.shelved.end()) {
        return *save;
    }
    const Locator locator(workspace_->registry(), workspace_->storage(), *job_);
    if (!locator.checkpoint_at(path) && !locator.run_at(path)) {
        throw locator.explain(path);
    }
    const Save* example = target.run.representative();
    throw bad_request_for(path,
                          locator.checkpoint_at(path) ? "this checkpoint is not one of a run's saves"
                                                      : "this is a run, and not one of its saves",
                          example != nullptr ? fmt::format("Name a save, such as {}.", example->path) : "");
}

Plan EditTargets::watched(Plan plan, const EditTarget& target, const std::vector<CheckpointPtr>& read) const {
    std::map<std::string, std::string> identities;
    for (const CheckpointPtr& checkpoint : read) {
        std::ranges::move(source_paths(*checkpoint), std::back_inserter(plan.sources));
        for (const FilePtr& shard : checkpoint->shards) {
            if (shard->fault() == nullptr && !shard->identity().empty()) {
                identities.emplace(shard->path(), shard->identity());
            }
        }
    }
    warn_of_fewer_readers(workspace_->storage(), plan);
    const auto& layouts = workspace_->registry().layouts;
    const auto own = std::ranges::find(layouts, target.layout, &std::shared_ptr<const RunLayout>::get);
    const bool concerns_saves = plan.kind == Plan::Kind::Recorded && own != layouts.end();
    plan.confirm = [identities, layout = concerns_saves ? *own : nullptr, folder = plan.folder,
                    planned = fingerprint_of(target.run)](const Storage& storage, JobContext& job) {
        for (const auto& [path, identity] : identities) {
            if (storage.file(path)->identity() != identity) {
                throw changed_since_planned(path);
            }
        }
        if (layout != nullptr) {
            Run run = layout->list(SnapshotStorage(storage), folder, job).value_or(Run());
            const std::set<std::string> pins = Ledger(Folder(storage, folder)).pins();
            std::ranges::for_each(run.saves,
                                  [&pins](Save& save) { save.is_pinned = pins.contains(save.name); });
            require_same(planned, fingerprint_of(run));
        }
    };
    return plan;
}

}  // namespace ckptscope
