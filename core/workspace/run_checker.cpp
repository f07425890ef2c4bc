#include "core/workspace/run_checker.h"

#include <algorithm>

#include "core/analysis/health/diagnose.h"
#include "core/base/path.h"
#include "core/edit/commit/journal_record.h"
#include "core/io/local_storage.h"
#include "core/model/checkpoint/source_paths.h"
#include "core/model/run/loss_curve.h"
#include "core/model/run/trainings.h"
#include "core/workspace/last_check.h"

namespace ckptscope {

namespace {

std::string faults_key(const Run& run) {
    return "faults 2, " + run.folder;
}

std::vector<Fault> unresolved_history_faults(const Diagnosis& diagnosis) {
    std::vector<Fault> faults = diagnosis.faults;
    std::erase_if(faults, [](const Fault& fault) { return !fault.needs_history() || fault.is_resolved(); });
    return faults;
}

/// The run as it was when `last` had just been written. Damaged saves and other trainings do not concern that
/// one.
Run run_up_to(Run run, const std::string& last) {
    run.saves.erase(std::next(std::ranges::find(run.saves, last, &Save::name)), run.saves.end());
    std::erase_if(run.saves, [own = run.saves.back()](const Save& save) {
        return save.name != own.name && (!is_sound(save) || are_of_different_trainings(save, own));
    });
    run.resume = run.resume == last ? run.resume : std::nullopt;
    run.pointed_at = run.resume_increment = std::nullopt;
    run.needs_repair = run.is_interrupted = false;
    return run;
}

void cut_log_after(RunLog& log, std::optional<double> position) {
    for (ScalarSeries& series : log.series) {
        std::erase_if(series.points,
                      [position](const ScalarSeries::Point& point) { return point.position > position; });
    }
    std::erase_if(log.series, [](const ScalarSeries& series) { return series.points.empty(); });
}

Run run_of_one(const Checkpoint& checkpoint) {
    Save save{.name = checkpoint.name,
              .label = checkpoint.name,
              .path = checkpoint.path,
              .bytes = checkpoint.bytes()};
    return {.framework = checkpoint.format.title,
            .unit = "step",
            .folder = checkpoint.path,
            .saves = {std::move(save)}};
}

}  // namespace

RunCheck RunChecker::check(const std::string& path, JobContext& job,
                           const std::function<void(const Run&, const Save* verified)>& prepare) const {
    const BrowseResult found = workspace_->browse(path, job.quiet());
    const bool names_the_run = found.run && is_within(found.run->folder, absolute_path(path));
    const bool names_a_save = found.run && !names_the_run && !found.save.empty();
    // A file of the whole run, such as its state file, means the run.
    const bool is_one_save = names_a_save && base_name(absolute_path(path)) != "checkpoint";
    RunCheck check{.run = names_the_run || names_a_save || (found.run && !found.checkpoint)
                              ? *found.run
                              : run_of_one(found.checkpoint.value())};
    const bool is_standalone = !found.run || check.run.folder != found.run->folder;
    check.sources = is_standalone ? source_paths(found.checkpoint.value()) : source_paths(check.run);
    if (!is_standalone) {
        workspace_->inspect_saves(check.run, job.quiet());
        check.log = workspace_->read_log(check.run, job.quiet());
        std::ranges::copy(check.log.sources, std::back_inserter(check.sources));
    }
    if (is_one_save) {
        check.is_one_save = true;
        check.run = run_up_to(std::move(check.run), found.save);
        cut_log_after(check.log, check.run.saves.back().position);
        // The drift then opens it, and reports what it lacks.
        check.run.saves.back().state = SaveState::Complete;
    }
    const std::optional<LastCheck> last = is_standalone || is_one_save
                                              ? std::nullopt
                                              : std::optional(LastCheck(*workspace_, check.run, check.log));
    const Save* only = is_one_save || is_standalone ? &check.run.saves.back() : nullptr;
    if (prepare) {
        prepare(check.run, only != nullptr ? only : check.run.representative());
        return this->check(path, job);
    }
    job.expect(check.run.saves.size() * 4);
    {
        JobContext reading(job, (check.run.saves.size() * 4) - 1);
        check.drift = workspace_->drift(check.run, reading);
    }
    JobContext judging(job, 1);
    check.diagnosis = judge(check.run, check.drift, check.log, Verifying::ResumedSave, only, judging);
    if (is_one_save) {
        std::erase_if(check.diagnosis.faults, [&found](const Fault& fault) {
            return fault.kind == Fault::Kind::Damaged && fault.first_save != found.save;
        });
    } else if (last) {
        last->remember(check.diagnosis);
    }
    return check;
}

Diagnosis RunChecker::diagnose(Run run, const Drift& drift, Verifying verifying, JobContext& job) const {
    if (!drift.is_complete) {
        return ckptscope::diagnose(run, drift, {});
    }
    if (std::ranges::any_of(run.saves,
                            [](const Save& save) { return is_sound(save) && !save.variable_count; })) {
        workspace_->inspect_saves(run, job.quiet());
    }
    return judge(run, drift, workspace_->read_log(run, job.quiet()), verifying, nullptr, job);
}

std::vector<Fault> RunChecker::history_faults(const Run& run, JobContext& job) const {
    job.expect(run.bytes());
    JobContext part(job, run.bytes());
    std::vector<Fault> faults = diagnose(run, workspace_->drift(run, part), Verifying::Nothing, part).faults;
    std::erase_if(faults, [](const Fault& fault) {
        const bool is_in_the_log = fault.kind == Fault::Kind::NotFinite && fault.variables.empty();
        return fault.is_resolved() || !(fault.needs_history() || is_in_the_log);
    });
    return faults;
}

Findings RunChecker::verify(const Run& run, const Save& save, JobContext& job) const {
    try {
        // Verifying the run's folder covers the increment that would be applied too.
        return workspace_->verify(run.applied_increment() != nullptr ? run.folder : save.path, job)
            .result.findings;
    } catch (const Error& error) {
        return {Finding::of(error)};
    }
}

Diagnosis RunChecker::judge(const Run& run, const Drift& drift, RunLog log, Verifying verifying,
                            const Save* save, JobContext& job) const {
    RunFacts facts{.log = std::move(log), .remembered = run.recorded_faults};
    const std::vector<Fault> cached = decoded_faults(workspace_->cache().get(faults_key(run)).value_or(""));
    std::ranges::copy(cached, std::back_inserter(facts.remembered));
    // In an object store, the drift has just checked the same checksums, and a second download costs money.
    if (const Save* verified = save != nullptr ? save : run.representative();
        verified != nullptr && verifying == Verifying::ResumedSave && !is_remote(run.folder)) {
        facts.verified[verified->name] = verify(run, *verified, job);
    }
    Diagnosis diagnosis = ckptscope::diagnose(run, drift, facts);
    if (const std::vector<Fault> faults = unresolved_history_faults(diagnosis);
        save == nullptr && (!faults.empty() || (!cached.empty() && diagnosis.unread.empty()))) {
        workspace_->cache().put(faults_key(run), encoded_faults(faults));
    }
    return diagnosis;
}

}  // namespace ckptscope
