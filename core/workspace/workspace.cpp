#include "core/workspace/workspace.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/reuse.h"
#include "core/base/parallel.h"
#include "core/base/path.h"
#include "core/edit/counters.h"
#include "core/edit/ledger.h"
#include "core/io/local_storage.h"
#include "core/model/parts.h"
#include "core/model/quantized.h"
#include "core/remote/object_store.h"
#include "core/workspace/archived.h"

namespace ckptscope {
namespace {

Checkpoint open_at(const Locator& locator, const std::string& path, Progress& progress) {
    const std::optional<Locator::Location> location = locator.checkpoint_at(path);
    if (!location) {
        throw locator.explain(path);
    }
    const Format& format = *location->format;
    Checkpoint checkpoint = format.with_parts(
        locator.storage(), format.open(locator.storage(), location->path, progress), progress);
    group_scales(checkpoint);
    return checkpoint;
}

/// Only the save before it shows that a save has lost a whole file.
Findings lost_parts_of(const Locator& locator, const Checkpoint& save, Progress& progress) {
    try {
        std::vector<Save> saves = locator.run_around(save.path).value_or(Run()).saves;
        std::erase_if(saves, [](const Save& each) { return each.state != SaveState::Complete; });
        const auto own = std::ranges::find(saves, save.path, &Save::path);
        Progress quiet(progress.stop_token());
        return own == saves.begin() || own == saves.end()
                   ? Findings()
                   : parts_lost_since(open_at(locator, std::prev(own)->path, quiet), save);
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        return {};
    }
}

/// With no complete save, the newest remains are the best there is: opening them shows what is wrong.
const Save& save_to_open(const Run& run) {
    if (const Save* save = run.representative()) {
        return *save;
    }
    const auto remains =
        std::ranges::find(run.saves.rbegin(), run.saves.rend(), SaveState::Incomplete, &Save::state);
    return remains == run.saves.rend() ? run.saves.back() : *remains;
}

void inspect(const Locator& locator, Save& save, Progress& progress) {
    try {
        const Checkpoint checkpoint = open_at(locator, save.path, progress);
        save.variable_count = main_part(checkpoint).variables.size();
        save.outline = outline_of(checkpoint);
        if (const auto error = std::ranges::find_if(checkpoint.findings, &Finding::is_error);
            error != checkpoint.findings.end()) {
            save.damage = *error;
        }
        save.stored_step = stored_step_of(checkpoint, progress);
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        if (error.kind() != Error::Kind::Unsupported) {  // What is encrypted or too new may well be whole.
            save.damage = save.damage.value_or(Finding::error(error.problem()));
        }
    }
}

/// Where names count saves and not steps, or have no number, only the stored counters line the saves up with
/// the log. A counter that never moves says nothing.
void place_by_stored_step(std::vector<Save>& saves) {
    std::vector<std::uint64_t> stored;
    bool names_are_steps = true;
    for (const Save& save : saves) {
        if (save.stored_step) {
            stored.push_back(*save.stored_step);
            names_are_steps = names_are_steps && (!save.step || save.stored_step == save.step);
        }
    }
    if (stored.size() > 1 && std::ranges::min(stored) == std::ranges::max(stored)) {
        return;
    }
    for (Save& save : saves) {
        if (!save.is_placed_by_name && (!names_are_steps || !save.step)) {
            save.position = save.stored_step;
        }
    }
}

}  // namespace

Workspace::Workspace()
    : Workspace(Registry::built_in(), std::make_shared<remote::ObjectStore>(std::make_shared<LocalStorage>()),
                Cache::of_user()) {}

Workspace::Workspace(Registry registry, std::shared_ptr<const Storage> storage,
                     std::shared_ptr<const Cache> cache)
    : registry_(std::move(registry)),
      mounts_(std::make_shared<archive::Mounts>(std::move(storage))),
      storage_(mounts_),
      cache_(std::move(cache)) {}

Checkpoint Workspace::open(const std::string& path, Progress& progress) const {
    const Locator locator(registry_, *storage_, progress);
    const std::string absolute = path_meant(*mounts_, locator, absolute_path(path));
    std::optional<Run> run = locator.checkpoint_at(absolute) ? std::nullopt : locator.run_at(absolute);
    Checkpoint checkpoint = open_at(locator, run ? save_to_open(*run).path : absolute, progress);
    if (run) {
        annotate(*run, progress);
        std::ranges::copy(run->findings, std::back_inserter(checkpoint.findings));
    } else if (mounts_->archive_around(absolute) == absolute_path(path)) {
        add_archive_findings(*mounts_, absolute, checkpoint.findings);
    }
    lend_checksums(*mounts_, checkpoint);
    return checkpoint;
}

Checkpoint Workspace::open_whole(const std::string& path, Progress& progress) const {
    Checkpoint checkpoint = open(path, progress);
    return checkpoint.replayed_path.empty() ? checkpoint : open(checkpoint.replayed_path, progress);
}

VerifiedSave Workspace::verify(const std::string& path, Progress& progress) const {
    const Locator locator(registry_, *storage_, progress);
    const std::string absolute = path_meant(*mounts_, locator, absolute_path(path));
    const std::optional<Run> run = locator.checkpoint_at(absolute) ? std::nullopt : locator.run_at(absolute);
    VerifiedSave save{.checkpoint = open(path, progress)};
    const Increment* increment = run ? run->find_increment(run->resume_increment.value_or("")) : nullptr;
    progress.expect(save.checkpoint.bytes() + (increment != nullptr ? increment->bytes : 0));
    Progress of_save(progress, save.checkpoint.bytes());
    save.result = ckptscope::verify(save.checkpoint, of_save);
    Findings& findings = save.result.findings;
    if (!save.checkpoint.parts.empty() || storage_->is_folder(save.checkpoint.path)) {
        std::ranges::move(lost_parts_of(locator, save.checkpoint, progress), std::back_inserter(findings));
    }
    if (const Save* resumed = run ? run->find(run->resume.value_or(run->pointed_at.value_or(""))) : nullptr;
        resumed != nullptr && resumed->state != SaveState::Complete) {
        findings.insert(
            findings.begin(),
            Finding::error({.file = resumed->path,
                            .cause = fmt::format("training would resume from this save, which is {}: {}",
                                                 name_of(resumed->state), resumed->remark)}));
    }
    try {
        if (increment != nullptr) {
            Progress of_increment(progress, increment->bytes);
            std::ranges::move(verify_bytes(open(increment->path, of_increment), of_increment).findings,
                              std::back_inserter(findings));
            std::ranges::copy_if(open(increment->replayed_path, of_increment).findings,
                                 std::back_inserter(findings), [&findings](const Finding& finding) {
                                     return finding.is_error() &&
                                            std::ranges::count(findings, finding.message(),
                                                               &Finding::message) == 0;
                                 });
        }
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        findings.push_back(Finding::error(error.problem()));
    }
    return save;
}

CheckpointPtr Workspace::neighbour_of(const Checkpoint& checkpoint, Progress& progress) const {
    try {
        Progress quiet(progress.stop_token());
        std::vector<Save> saves = list_run(checkpoint.path, quiet).saves;
        std::erase_if(saves, [](const Save& save) { return save.state != SaveState::Complete; });
        const auto own = std::ranges::find(saves, checkpoint.path, &Save::path);
        if (own == saves.end() || saves.size() < 2) {
            return nullptr;
        }
        return std::make_shared<const Checkpoint>(
            open((own == saves.begin() ? std::next(own) : std::prev(own))->path, quiet));
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        return nullptr;
    }
}

Run Workspace::list_run(const std::string& path, Progress& progress) const {
    const Locator locator(registry_, *storage_, progress);
    const std::string absolute = absolute_path(path);
    std::optional<Run> run = locator.run_at(absolute);
    const std::optional<Locator::Location> location = run ? std::nullopt : locator.checkpoint_at(absolute);
    run = run ? std::move(run) : locator.run_around(location ? location->path : absolute);
    if (run) {
        annotate(*run, progress);
        return *std::move(run);
    }
    if (!location) {
        throw locator.explain(absolute);
    }
    throw Error(Error::Kind::BadRequest,
                {.file = absolute, .cause = "this checkpoint stands alone, in no run"});
}

Opening Workspace::browse(const std::string& path, Progress& progress) const {
    const Locator locator(registry_, *storage_, progress);
    std::string target = path_meant(*mounts_, locator, absolute_path(path));
    Opening opening;
    if (const std::optional<Locator::Location> location = locator.checkpoint_at(target)) {
        opening.run = locator.run_at(target);
        target = location->path;
    } else if (opening.run = locator.run_at(target); opening.run) {
        target = save_to_open(*opening.run).path;
    }
    if (!opening.run) {
        opening.run = locator.run_around(target);
    }
    if (opening.run) {
        annotate(*opening.run, progress);
        const Increment* increment = opening.run->find_increment(target);
        target = increment != nullptr && opening.run->find(increment->base) != nullptr
                     ? increment->replayed_path
                     : target;
        const auto save = std::ranges::find(opening.run->saves, target, &Save::path);
        opening.save = save == opening.run->saves.end() ? "" : save->name;
    }
    try {
        opening.checkpoint = open_at(locator, target, progress);
        lend_checksums(*mounts_, *opening.checkpoint);
        if (!opening.run) {
            add_archive_findings(*mounts_, target, opening.checkpoint->findings);
        }
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        if (!opening.run) {
            throw;
        }
        opening.failure = error;
    }
    // A model that goes by its folder's name, as a SavedModel does, is not a save in a run of one.
    if (opening.checkpoint && !opening.save.empty() && opening.checkpoint->name != opening.save) {
        return {.checkpoint = std::move(opening.checkpoint)};
    }
    return opening;
}

void Workspace::inspect_saves(Run& run, Progress& progress) const {
    // Each save counts as one unit, whatever its reader would report.
    Progress quiet(progress.stop_token());
    const Locator locator(registry_, *storage_, quiet);
    progress.expect(run.saves.size());
    parallel_for(run.saves.size(), [&](std::size_t index, std::size_t /*worker*/) {
        if (run.saves[index].state == SaveState::Complete) {
            inspect(locator, run.saves[index], quiet);
        }
        progress.advance(1);
    });
    place_by_stored_step(run.saves);
    std::ranges::move(
        signs_of_reuse(run, [&](const Save& save) { return open_at(locator, save.path, quiet); }),
        std::back_inserter(run.findings));
}

void Workspace::annotate(Run& run, Progress& progress) const {
    if (mounts_->archive_around(run.folder)) {
        add_archive_findings(*mounts_, run.folder, run.findings);
        run.needs_repair = false;
        return;
    }
    if (is_remote(run.folder)) {
        for (Save& save : run.saves) {
            save.time = save.time == Time() ? std::nullopt : save.time;  // A store's folders have none.
        }
        return;  // Pins and the trash matter only where a run can be changed.
    }
    Progress quiet(progress.stop_token());
    const Locator locator(registry_, *storage_, quiet);
    ckptscope::annotate(run, *storage_, std::bind_front(&Locator::run_at, &locator));
}

Drift Workspace::drift(const Run& run, Progress& progress,
                       const std::function<void(const Drift&)>& on_save) const {
    const Locator locator(registry_, *storage_, progress);
    const auto open_save = [&locator](const Save& save, Progress& part) {
        return open_at(locator, save.path, part);
    };
    return trace_drift(run, open_save, *cache_, progress, on_save);
}

RunLog Workspace::read_log(const Run& run, Progress& progress) const {
    RunLog log;
    for (const std::shared_ptr<const RunLayout>& layout : registry_.layouts) {
        if (layout->framework() == run.framework) {
            log.series = layout->read_scalars(*storage_, run, log.findings, progress);
        }
    }
    return log;
}

}  // namespace ckptscope
