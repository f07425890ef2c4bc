#include "core/workspace/workspace.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/analysis/history/bisection.h"
#include "core/analysis/history/folder_reuse.h"
#include "core/analysis/integrity/verify_share.h"
#include "core/base/parallel.h"
#include "core/base/path.h"
#include "core/edit/commit/ledger.h"
#include "core/edit/resolve/step_counters.h"
#include "core/io/local_storage.h"
#include "core/io/snapshot_storage.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/quantized.h"
#include "core/model/run/same_sizes.h"
#include "core/remote/object_store.h"
#include "core/workspace/archived.h"
#include "core/workspace/run_files.h"

namespace ckptscope {
namespace {

Checkpoint open_at(const Locator& locator, const std::string& path, JobContext& job, bool decodes = true) {
    const std::optional<Locator::Location> location = locator.checkpoint_at(path);
    if (!location) {
        throw locator.explain(path);
    }
    const Format& format = *location->format;
    const Storage& storage = locator.storage();
    Checkpoint main = format.open(storage, location->path, job);
    Checkpoint checkpoint = format.with_parts(
        storage, decodes ? format.decoded(storage, std::move(main), job) : std::move(main), job);
    group_scales(checkpoint);
    return checkpoint;
}

OpenSave opener_of(const Locator& locator) {
    return [&locator](const Save& save, JobContext& job) { return open_at(locator, save.path, job); };
}

/// The complete save before this one in its run. Null if there is none that opens.
CheckpointPtr neighbour_in_run(const Locator& locator, const Checkpoint& save, bool may_be_later,
                               JobContext& job) {
    try {
        std::vector<Save> saves = locator.run_around(save.path).value_or(Run()).saves;
        std::erase_if(saves, [](const Save& each) { return each.state != SaveState::Complete; });
        const auto own = std::ranges::find(saves, save.path, &Save::path);
        if (own == saves.end() || saves.size() < 2 || (own == saves.begin() && !may_be_later)) {
            return nullptr;
        }
        return std::make_shared<const Checkpoint>(
            open_at(locator, (own == saves.begin() ? std::next(own) : std::prev(own))->path, job.quiet()));
    } catch (const Error&) {
        return nullptr;
    }
}

/// If no save is complete, open the newest incomplete one: that shows what is wrong.
const Save& save_to_open(const Run& run) {
    if (const Save* save = run.representative()) {
        return *save;
    }
    const auto remains =
        std::ranges::find(run.saves.rbegin(), run.saves.rend(), SaveState::Incomplete, &Save::state);
    return remains == run.saves.rend() ? run.saves.back() : *remains;
}

/// The cache key that records that a scan found NaN or Inf in a save.
std::string not_finite_key(const Save& save) {
    return fmt::format("not finite 1, {} {} {}", save.path, save.bytes,
                       save.time.value_or(Time()).time_since_epoch().count());
}

void inspect(const Locator& locator, Save& save, JobContext& job) {
    try {
        const Checkpoint checkpoint = open_at(locator, save.path, job);
        save.variable_count = main_part(checkpoint).variables.size();
        describe_weights(checkpoint, save);
        for (const Finding& finding : checkpoint.findings | std::views::reverse) {
            save.damage = finding.is_error() ? finding : save.damage;
            save.unread = finding.is_unreadable ? finding : save.unread;
        }
        save.stored_step = stored_step_of(checkpoint, job);
        // A CheckpointManager's names count saves, and not the steps of the log.
        if (checkpoint.save_counter && !save.stored_step &&
            StepCounters::of(checkpoint, save.step, job).is_evident) {
            save.position.reset();
        }
    } catch (const Error& error) {
        // A save that is encrypted, too new, or a folder with an unknown layout may be intact.
        const bool is_unknown =
            error.kind() == Error::Kind::Unrecognised && locator.storage().is_folder(save.path);
        const Finding finding = is_unknown ? Finding::unread(error.problem()) : Finding::of(error);
        std::optional<Finding>& verdict = finding.is_error() ? save.damage : save.unread;
        verdict = verdict.value_or(finding);
    }
    if (save.damage) {  // A damaged index cannot identify the save's series.
        save.weight_names = save.weight_sizes = "";
    }
}

/// If names count saves instead of steps, or have no number, only the stored counters can align the saves
/// with the log. A counter that never changes is ignored.
void place_by_stored_step(Run& run) {
    std::vector<Save>& saves = run.saves;
    std::vector<std::uint64_t> stored;
    bool names_are_steps = true;
    for (const Save& save : saves) {
        if (save.stored_step) {
            stored.push_back(*save.stored_step);
            names_are_steps = names_are_steps && (!save.step || save.stored_step == save.step);
        }
    }
    if (run.unit != "step" || (stored.size() > 1 && std::ranges::min(stored) == std::ranges::max(stored))) {
        return;
    }
    for (Save& save : saves) {
        if (save.step ? !names_are_steps : save.pattern.empty()) {
            save.position = save.stored_step;
        }
    }
}

/// A change in place was interrupted while the state file named the spare copy of the save.
bool resumes_from_a_spare(const Storage& storage, const Run& run) {
    return run.is_interrupted && !Ledger(Folder(storage, run.folder)).numbers_in(Ledger::Area::Spare).empty();
}

/// A script may end by exporting its model into the run's folder, which then opens as that model.
std::optional<Run> run_beside_export(const Locator& locator, const std::string& path) {
    std::optional<Run> run = locator.storage().is_folder(path) && locator.checkpoint_at(path)
                                 ? locator.run_at(path)
                                 : std::nullopt;
    return run && run->resumed() != nullptr ? run : std::nullopt;
}

}  // namespace

Workspace::Workspace(std::shared_ptr<const Cache> cache)
    : Workspace(Registry::built_in(), std::make_shared<remote::ObjectStore>(std::make_shared<LocalStorage>()),
                std::move(cache)) {}

Workspace::Workspace(Registry registry, std::shared_ptr<const Storage> storage,
                     std::shared_ptr<const Cache> cache)
    : registry_(std::move(registry)),
      mounts_(std::make_shared<archive::Mounts>(std::move(storage))),
      storage_(mounts_),
      cache_(std::move(cache)) {}

Workspace Workspace::for_job(const JobContext& job) const {
    Workspace copy = *this;
    copy.storage_ = copy.mounts_ = mounts_->charged_to(job.link());
    return copy;
}

Workspace Workspace::snapshot() const {
    Workspace copy = *this;
    copy.storage_ = std::make_shared<SnapshotStorage>(*mounts_);
    return copy;
}

Workspace Workspace::with_remote_measuring(RemoteMeasuring measure) const {
    Workspace copy = *this;
    copy.remote_measuring_ = std::move(measure);
    return copy;
}

Workspace Workspace::trusting(std::shared_ptr<const Cache> passed) const {
    Workspace copy = *this;
    copy.passed_ = std::move(passed);
    return copy;
}

std::pair<Checkpoint, std::optional<Run>> Workspace::open_with_run(const std::string& path, JobContext& job,
                                                                   bool decodes) const {
    const Locator locator(registry_, *storage_, job);
    const std::string absolute = path_meant(*mounts_, locator, absolute_path(path));
    std::optional<Run> run = locator.checkpoint_at(absolute) ? std::nullopt : locator.run_at(absolute);
    Checkpoint checkpoint = open_at(locator, run ? save_to_open(*run).path : absolute, job, decodes);
    if (run) {
        annotate(*run, job);
        std::ranges::copy(run->findings, std::back_inserter(checkpoint.findings));
    } else if (mounts_->archive_around(absolute) == absolute_path(path)) {
        add_archive_findings(*mounts_, absolute, checkpoint.findings);
    }
    lend_checksums(*mounts_, checkpoint);
    return {std::move(checkpoint), std::move(run)};
}

Checkpoint Workspace::open_stored(const std::string& path, JobContext& job) const {
    return open_with_run(path, job, false).first;
}

Checkpoint Workspace::open_whole(const std::string& path, JobContext& job) const {
    auto [checkpoint, run] = open_with_run(path, job);
    const Save* increment = run ? run->applied_increment() : nullptr;
    const std::string replayed = increment != nullptr && increment->base == checkpoint.name
                                     ? increment->replayed_path
                                     : checkpoint.replayed_path;
    return replayed.empty() ? std::move(checkpoint) : open(replayed, job);
}

std::string Workspace::save_to_continue(const std::string& path, JobContext& job) const {
    const Locator locator(registry_, *storage_, job);
    const std::string absolute = path_meant(*mounts_, locator, absolute_path(path));
    const std::optional<Run> run = run_beside_export(locator, absolute);
    return run ? save_to_open(*run).path : path;
}

VerifiedSave Workspace::verify(const std::string& path, JobContext& job) const {
    const Locator locator(registry_, *storage_, job);
    const std::string absolute = path_meant(*mounts_, locator, absolute_path(path));
    const std::optional<Run> finished = run_beside_export(locator, absolute);
    auto [opened, named] = open_with_run(path, job);
    const std::optional<Run>& run = named ? named : finished;
    VerifiedSave save{.checkpoint = std::make_shared<const Checkpoint>(std::move(opened))};
    const Save* increment = run ? run->applied_increment() : nullptr;
    job.expect(save.checkpoint->bytes() + (increment != nullptr ? increment->bytes : 0));
    JobContext of_save(job, save.checkpoint->bytes());
    save.result = verify_the_rest(*save.checkpoint, *passed_, of_save);
    Findings& findings = save.result.findings;
    // A save's missing file can only be noticed by comparing with the save before it.
    if (const CheckpointPtr earlier =
            !save.checkpoint->parts.empty() || storage_->is_folder(save.checkpoint->path)
                ? neighbour_in_run(locator, *save.checkpoint, false, job)
                : nullptr) {
        std::ranges::move(parts_lost_since(*earlier, *save.checkpoint), std::back_inserter(findings));
    }
    if (const Save* resumed = run ? run->find(run->resume.value_or(run->pointed_at.value_or(""))) : nullptr;
        resumed != nullptr && !resumed->may_be_complete() && !resumes_from_a_spare(*storage_, *run)) {
        findings.insert(
            findings.begin(),
            Finding::error({.file = resumed->path,
                            .cause = fmt::format("training would resume from this save, which is {}: {}",
                                                 name_of(resumed->state), resumed->remark)}));
    }
    try {
        if (finished && finished->resumed()->may_be_complete()) {
            std::ranges::move(verify(finished->resumed()->path, job).result.findings,
                              std::back_inserter(findings));
        }
        if (increment != nullptr) {
            JobContext of_increment(job, increment->bytes);
            std::ranges::move(verify_bytes(open(increment->path, of_increment), of_increment).findings,
                              std::back_inserter(findings));
            std::ranges::copy_if(open(increment->replayed_path, of_increment).findings,
                                 std::back_inserter(findings), [&findings](const Finding& finding) {
                                     return finding.is_error() && std::ranges::count(findings, finding) == 0;
                                 });
        }
    } catch (const Error& error) {
        findings.push_back(finished ? Finding::of(error) : Finding::error(error.problem()));
    }
    return save;
}

CheckpointPtr Workspace::neighbour_of(const Checkpoint& checkpoint, JobContext& job) const {
    return neighbour_in_run(Locator(registry_, *storage_, job.quiet()), checkpoint, true, job.quiet());
}

Run Workspace::list_run(const std::string& path, JobContext& job) const {
    const Locator locator(registry_, *storage_, job);
    const std::string absolute = locator.meant_by(absolute_path(path));
    std::optional<Run> run = locator.run_at(absolute);
    const std::optional<Locator::Location> location = run ? std::nullopt : locator.checkpoint_at(absolute);
    run = run ? std::move(run) : locator.run_around(location ? location->path : absolute);
    if (std::optional<Run> beside = run || !location ? std::nullopt : locator.run_at(parent_path(absolute));
        beside && std::ranges::any_of(beside->saves, [&](const Save& save) {
            return std::ranges::count(save.files, base_name(absolute)) > 0;
        })) {
        run = std::move(beside);
    }
    if (run) {
        annotate(*run, job);
        return *std::move(run);
    }
    if (!location) {
        throw locator.explain(absolute);
    }
    throw bad_request_for(absolute, "this checkpoint is not part of a run");
}

BrowseResult Workspace::browse(const std::string& path, JobContext& job) const {
    const Locator locator(registry_, *storage_, job);
    std::string target = path_meant(*mounts_, locator, absolute_path(path));
    BrowseResult opening;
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
        annotate(*opening.run, job);
        const Save* increment = opening.run->find_increment(target);
        target = increment != nullptr && opening.run->find(increment->base) != nullptr
                     ? increment->replayed_path
                     : target;
        const auto save = std::ranges::find(opening.run->saves, target, &Save::path);
        opening.save = save == opening.run->saves.end() ? "" : save->name;
    }
    try {
        opening.checkpoint = open_at(locator, target, job);
        lend_checksums(*mounts_, *opening.checkpoint);
        if (!opening.run) {
            add_archive_findings(*mounts_, target, opening.checkpoint->findings);
        }
    } catch (const Error& error) {
        if (!opening.run) {
            throw;
        }
        opening.failure = error;
    }
    // A model named after its folder, such as a SavedModel, is not shown as a run with one save.
    if (opening.checkpoint && !opening.save.empty() && opening.checkpoint->name != opening.save &&
        parent_path(target) == opening.run->folder) {
        return {.checkpoint = std::move(opening.checkpoint)};
    }
    return opening;
}

void Workspace::inspect_saves(Run& run, JobContext& job, Inspecting which) const {
    constexpr std::uint64_t kFewRequests = 3;
    // Each save counts as one unit, whatever its reader would report.
    const Locator locator(registry_, *storage_, job.quiet());
    job.expect(run.saves.size());
    const std::vector<std::size_t> newest =
        newest_of_same_sizes(locator.storage(), which == Inspecting::Cheaply ? run : Run());
    std::map<std::size_t, bool> answers_for_others;
    for (std::size_t index = 0; index < newest.size(); ++index) {
        if (Save& model = run.saves[newest[index]];
            newest[index] != index && !answers_for_others.contains(newest[index])) {
            const std::uint64_t before = job.traffic()->requests;
            inspect(locator, model, job.quiet());
            answers_for_others[newest[index]] =
                job.traffic()->requests - before > kFewRequests && !model.damage && !model.unread &&
                model.stored_step.value_or(model.step.value_or(0)) == model.step;
        }
    }
    const std::vector<Save> models = answers_for_others.empty() ? std::vector<Save>() : run.saves;
    parallel_for(run.saves.size(), [&](std::size_t index, std::size_t /*worker*/) {
        Save& save = run.saves[index];
        if (!models.empty() && newest[index] != index && answers_for_others.at(newest[index])) {
            static_cast<SaveContents&>(save) = static_cast<const SaveContents&>(models[newest[index]]);
            save.stored_step = save.stored_epoch = std::nullopt;
        } else if (save.state == SaveState::Complete) {
            inspect(locator, save, job.quiet());
        }
        save.has_not_finite =
            save.state == SaveState::Complete && cache_->get(not_finite_key(save)).has_value();
        job.advance(1);
    });
    place_by_stored_step(run);
    std::ranges::move(
        signs_of_reuse(run, [&](const Save& save) { return open_at(locator, save.path, job.quiet()); }),
        std::back_inserter(run.findings));
}

void Workspace::annotate(Run& run, JobContext& job) const {
    if (mounts_->archive_around(run.folder)) {
        add_archive_findings(*mounts_, run.folder, run.findings);
        run.needs_repair = false;
        return;
    }
    if (is_remote(run.folder)) {
        for (Save& save : run.saves) {
            save.time =
                save.time == Time() ? std::nullopt : save.time;  // Object stores have no folder times.
        }
        return;  // Pins and the trash matter only where a run can be changed.
    }
    const Locator locator(registry_, *storage_, job.quiet());
    ckptscope::annotate(run, *storage_, std::bind_front(&Locator::run_at, &locator));
}

Drift Workspace::drift(const Run& run, JobContext& job,
                       const std::function<void(const Drift&)>& on_save) const {
    const Locator locator(registry_, *storage_, job);
    Drift drift = trace_drift(run, opener_of(locator), *cache_, job, on_save);
    for (const Drift::Column& column : drift.columns) {
        if (column.has_not_finite) {
            cache_->put(not_finite_key(*run.find_save_or_increment(column.save)), "yes");
        }
    }
    return drift;
}

std::optional<Drift> Workspace::bisect(const Run& run, JobContext& job) const {
    const Locator locator(registry_, *storage_, job.quiet());
    return bisect_not_finite(run, opener_of(locator), *cache_, job);
}

RunLog Workspace::read_log(const Run& run, JobContext& job) const {
    RunLog log;
    for (const std::shared_ptr<const RunLayout>& layout : registry_.layouts) {
        if (layout->framework() == run.framework) {
            log.series = layout->read_scalars(*storage_, run, log.findings, job);
        }
    }
    if (!log.series.empty()) {
        std::ranges::copy(run_files_of(*this, run) | std::views::keys, std::back_inserter(log.sources));
    }
    return log;
}

}  // namespace ckptscope
