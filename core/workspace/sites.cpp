#include "core/workspace/sites.h"

#include <fmt/format.h>

#include "core/archive/mounts.h"
#include "core/base/path.h"
#include "core/edit/publication.h"
#include "core/io/access.h"
#include "core/io/local_storage.h"
#include "core/model/source_paths.h"
#include "core/workspace/locator.h"

namespace ckptscope {
namespace {

/// For each save, text that is another once the save has been written to, added, removed or pinned.
using Outline = std::map<std::string, std::string>;

Outline outline_of(const Run& run) {
    std::vector<Save> saves = run.saves;
    saves.insert(saves.end(), run.increments.begin(), run.increments.end());
    Outline outline;
    for (const Save& save : saves) {
        if (save.state == SaveState::Missing) {
            continue;
        }
        outline.emplace(save.path,
                        fmt::format("{} {} {} {} {}", name_of(save.state), save.bytes, save.files.size(),
                                    save.time.value_or(Time()).time_since_epoch().count(), save.is_pinned));
    }
    return outline;
}

void require_same(const Outline& planned, const Outline& found) {
    std::vector<std::pair<std::string, std::string>> differing;
    std::ranges::set_symmetric_difference(planned, found, std::back_inserter(differing));
    if (!differing.empty()) {
        throw changed_since_planned(differing.front().first);
    }
}

/// The part of a path before any ledger.
std::string outside_ledgers(std::string path) {
    while (is_in_a_ledger(path)) {
        path = parent_path(path);
    }
    return path;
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
void warn_of_fewer_readers(Plan& plan) {
    const ReadLimit limit(plan.sources, plan.folder);
    for (const Step& step : plan.steps) {
        for (const NewFile& file : step.files) {
            const std::optional<Permissions> usual =
                limit.is_open() || file.original ? std::nullopt : permissions_like(file.like, false);
            if (usual && !limit.allows(*usual)) {
                plan.warnings.emplace_back(
                    "Fewer users may read a source than may read this run, and only they may read the new "
                    "files. Use chmod afterwards to share them.");
                return;
            }
        }
    }
}

}  // namespace

bool Sites::is_checkpoint(const std::string& path) const {
    return Locator(workspace_->registry(), workspace_->storage(), *job_)
        .checkpoint_at(absolute_path(path))
        .has_value();
}

std::string Sites::located(const std::string& path) const {
    std::string absolute = absolute_path(path);
    const std::optional<Locator::Location> location =
        Locator(workspace_->registry(), workspace_->storage(), *job_).checkpoint_at(absolute);
    return location ? location->path : absolute;
}

std::optional<std::string> Sites::find_home_of(const std::string& path) const {
    const Storage& storage = workspace_->storage();
    std::string absolute = absolute_path(path);
    workspace_->mounts()->require_changeable(absolute);
    if (is_in_a_ledger(absolute)) {
        return outside_ledgers(absolute);
    }
    const Locator locator(workspace_->registry(), storage, *job_);
    if (storage.is_folder(join_path(absolute, kLedgerName))) {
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

std::string Sites::folder_at(const std::string& path) const {
    const std::string absolute = absolute_path(path);
    return workspace_->storage().is_folder(absolute) ? absolute : parent_path(absolute);
}

std::string Sites::home_of(const std::string& path) const {
    return find_home_of(path).value_or(folder_at(path));
}

std::string Sites::known_home_of(const std::string& path) const {
    const std::optional<std::string> home = find_home_of(path);
    if (!home && !workspace_->storage().is_folder(join_path(folder_at(path), kLedgerName))) {
        std::ignore = workspace_->browse(path, *job_);  // It says what is there instead.
    }
    return home.value_or(folder_at(path));
}

Site Sites::at(const std::string& folder, const std::function<bool(const RunLayout&)>& fits) const {
    const Storage& storage = workspace_->storage();
    workspace_->mounts()->require_changeable(folder);
    if (is_in_a_ledger(folder)) {
        throw Error(Error::Kind::BadRequest,
                    {.file = folder,
                     .cause = "this is where ckptscope keeps saves for a run, and they are not changed here",
                     .hint = "Undo brings them back, and --out or --into writes them elsewhere."});
    }
    Site site{.ledger = Ledger(Folder(storage, folder)),
              .run = {.folder = folder},
              .open = std::bind_front(&Workspace::open, workspace_),
              .cache = &workspace_->cache(),
              .readings = readings_};
    std::optional<Run> run = storage.is_folder(folder)
                                 ? Locator(workspace_->registry(), storage, *job_).run_at(folder)
                                 : std::nullopt;
    if (run && run->folder != folder) {
        throw Error(Error::Kind::BadRequest,
                    {.file = folder,
                     .cause = "this is where a run keeps its increments, and no place for a checkpoint",
                     .hint = fmt::format("The run is {}.", run->folder)});
    }
    for (const std::shared_ptr<const RunLayout>& layout : workspace_->registry().layouts) {
        const bool is_its = run ? layout->framework() == run->framework : fits && fits(*layout);
        if (site.layout == nullptr && layout->keeper() != nullptr && is_its) {
            site.layout = layout.get();
            site.run.framework = layout->framework();
        }
    }
    if (run) {
        site.run = *std::move(run);
        workspace_->inspect_saves(site.run, job_->quiet());
    }
    workspace_->annotate(site.run, *job_);
    return site;
}

Site Sites::around(const Checkpoint& checkpoint) const {
    workspace_->mounts()->require_changeable(checkpoint.path);
    const std::string& path = checkpoint.base_path.empty() ? checkpoint.path : checkpoint.base_path;
    // A SavedModel's variables, and a name with a slash in it, lie below the run's folder.
    const std::optional<Run> around =
        checkpoint.name != base_name(path) || base_name(parent_path(path)).find('=') != std::string::npos
            ? Locator(workspace_->registry(), workspace_->storage(), *job_).run_around(path)
            : std::nullopt;
    Site site = at(around ? around->folder : parent_path(path));
    if (std::ranges::count(site.run.saves, checkpoint.path, &Save::path) == 0 &&
        site.folder().has(base_name(checkpoint.path))) {
        // A file in a save's folder is changed by the run's rules, and in its journal.
        const std::string above = parent_path(site.run.folder);
        if (is_a_save_of(Locator(workspace_->registry(), workspace_->storage(), *job_), above,
                         site.run.folder)) {
            return at(above);
        }
        const std::string name(base_name(checkpoint.path));
        // An optimizer's file opens by itself, and is pinned with the save that it came with.
        const bool is_pinned = std::ranges::any_of(site.run.saves, [&name](const Save& save) {
            return save.is_pinned && std::ranges::count(save.files, name) > 0;
        });
        site.layout = nullptr;
        site.run = {
            .folder = site.run.folder,
            .saves = {{.name = name, .path = checkpoint.path, .files = {name}, .is_pinned = is_pinned}}};
        for (const FilePtr& shard : checkpoint.shards) {  // An index is replaced together with its shards.
            if (shard->name() != name && parent_path(shard->path()) == site.run.folder &&
                site.folder().has(shard->name())) {
                site.run.saves[0].files.emplace_back(shard->name());
            }
        }
    }
    return site;
}

const Save& Sites::save_at(const Site& site, const std::string& path) const {
    // A file that opens by itself, as an optimizer's does, does not stand for the save that it came with.
    const auto is_named = [&](const Save& save) {
        const auto is_its_file = [&](const std::string& file) {
            return join_path(site.run.folder, file) == path && !is_checkpoint(path);
        };
        return save.path == path || join_path(parent_path(save.path), save.name) == path ||
               (save.subfolder.empty() && join_path(site.run.folder, save.name) == path) ||
               std::ranges::any_of(save.files, is_its_file);
    };
    if (const auto save = std::ranges::find_if(site.run.saves, is_named);
        save != site.run.saves.end() && site.keeper() != nullptr) {
        return *save;
    }
    if (const Save* increment = site.run.find_increment(path)) {
        return *increment;
    }
    if (const auto save = std::ranges::find_if(site.run.shelved, is_named); save != site.run.shelved.end()) {
        return *save;
    }
    const Locator locator(workspace_->registry(), workspace_->storage(), *job_);
    if (!locator.checkpoint_at(path) && !locator.run_at(path)) {
        throw locator.explain(path);
    }
    const Save* example = site.run.representative();
    throw Error(Error::Kind::BadRequest,
                {.file = path,
                 .cause = locator.checkpoint_at(path) ? "this checkpoint is not one of a run's saves"
                                                      : "this is a run, and not one of its saves",
                 .hint = example != nullptr ? fmt::format("Name a save, such as {}.", example->path) : ""});
}

Plan Sites::watched(Plan plan, const Site& site, const std::vector<CheckpointPtr>& read) const {
    std::map<std::string, std::string> identities;
    for (const CheckpointPtr& checkpoint : read) {
        std::ranges::move(source_paths(*checkpoint), std::back_inserter(plan.sources));
        for (const FilePtr& shard : checkpoint->shards) {
            if (shard->fault() == nullptr && !shard->identity().empty()) {
                identities.emplace(shard->path(), shard->identity());
            }
        }
    }
    warn_of_fewer_readers(plan);
    const bool concerns_saves = plan.kind == Plan::Kind::Recorded && site.layout != nullptr;
    plan.confirm = [workspace = *workspace_, identities, layout = concerns_saves ? site.layout : nullptr,
                    folder = plan.folder, planned = outline_of(site.run)] {
        for (const auto& [path, identity] : identities) {
            if (workspace.storage().file(path)->identity() != identity) {
                throw changed_since_planned(path);
            }
        }
        if (layout != nullptr) {
            JobContext unreported;
            Run run = layout->list(workspace.storage(), folder, unreported).value_or(Run());
            const std::set<std::string> pins = Ledger(Folder(workspace.storage(), folder)).pins();
            std::ranges::for_each(run.saves,
                                  [&pins](Save& save) { save.is_pinned = pins.contains(save.name); });
            require_same(planned, outline_of(run));
        }
    };
    return plan;
}

}  // namespace ckptscope
