#include "core/edit/plan/removing.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/edit/plan/guards.h"
#include "core/edit/plan/latest_copy.h"
#include "core/edit/plan/own_files.h"
#include "core/edit/resolve/step_counters.h"
#include "core/edit/retention/save_health.h"
#include "core/edit/retention/series.h"
#include "core/model/run/loss_curve.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {
namespace {

using Action = Step::Action;

void warn_if_not_finite(const Save& save, const SaveHealth& values, Remarks& remarks) {
    if (!values.not_finite.empty()) {
        remarks.warnings.push_back(
            fmt::format("{} holds NaN or Inf, in {}.", save.name, listed(values.not_finite)));
    }
}

/// Tells the user which save training will resume from, if the plan changes that.
void note_new_resume(const EditTarget& target, const std::vector<Save>& saves, Plan& plan, JobContext& job) {
    const Run after{.saves = saves};
    const Save* next = nullptr;
    if (plan.resumed_after && plan.resumed_after != target.run.resume &&
        plan.resumed_after != plan.resumed_before) {
        next = after.find(*plan.resumed_after);
    } else if (!plan.resumed_after && target.run.resume && after.find(*target.run.resume) == nullptr) {
        const auto sound = std::ranges::find_if(saves.rbegin(), saves.rend(), is_sound);
        next = sound != saves.rend() ? &*sound : nullptr;
        if (next == nullptr) {
            plan.advise("Nothing is left to resume from.");
        }
    }
    if (next != nullptr) {
        const bool is_finite = SaveHealth::of(target, *next, job).not_finite.empty();
        plan.advise(target.policy()->advice(*next) +
                    (is_finite ? "" : fmt::format(" {} holds NaN or Inf.", next->name)));
    }
}

/// The save itself, or an increment's base. Throws unless both are complete.
const Save& full_save_under(const Run& run, const Save& chosen) {
    const Save* full = chosen.is_increment() ? run.find(chosen.base) : &chosen;
    const bool is_complete = chosen.state == SaveState::Complete;
    if (!is_complete || full == nullptr || full->state != SaveState::Complete) {
        throw bad_request_for(chosen.path,
                              "it cannot be resumed from: " +
                                  (is_complete ? "its base is missing or incomplete" : chosen.remark));
    }
    return *full;
}

/// Whether a trainer that resumes from `save` would take `other` instead, or write over it.
bool is_in_the_way(const EditTarget& target, const Save& other, const Save& save) {
    const Run& run = target.run;
    if (run.resumes_by_number()) {
        return other.step > save.step &&
               (other.pattern == save.pattern || !are_of_different_trainings(other, save));
    }
    // Without a step in its name, a save's order is a guess, so its stored step is more reliable.
    const bool is_earlier = save.pattern.empty() && save.stored_step && other.stored_step &&
                            other.stored_step <= save.stored_step;
    // A link goes or stays with its target.
    const bool is_a_link = other.pattern.empty() && target.folder().is_link(other.name);
    return &other > &save && !is_earlier && !is_a_link && !is_rewritten_each_save(run, other) &&
           (target.policy()->holds_one_training() || !are_of_different_trainings(other, save));
}

/// Removes a save but keeps the user's files in its folder. Returns false if that is impossible, for example
/// because the framework would try to resume from what remains of the highest folder.
bool remove_own_files(Planner& planner, const Save& save, const OwnFiles::Split& files, bool is_highest,
                      Action action) {
    if (!files.foreign.empty() && (files.own.empty() || is_highest)) {
        return false;
    }
    Save own = save;
    own.files = files.own;
    planner.remove(own, action);
    if (!files.foreign.empty()) {
        planner.plan().notes.push_back(
            fmt::format("These files do not belong to the save, and stay: {}.", listed(files.foreign, 5)));
    }
    return true;
}

void require_not_needed(const Run& run, const Save& save) {
    if (!save.keep_reason.empty() && save.subfolder.empty()) {
        throw needs_force(save.path, save.keep_reason, Hint(Remedy::Force, "removes it anyway"));
    }
    if (&save == latest_of(run) && std::ranges::any_of(run.saves, [&save](const Save& other) {
            return &other != &save && is_sound(other);
        })) {
        throw needs_force(
            save.path, "training resumes from it, and would start afresh without it",
            Hint(Remedy::ResumeFrom, "puts another save in its place") + Hint(Remedy::Force, "removes it"));
    }
}

/// Each series must keep a loadable save without NaN or Inf, if it has one.
void require_good_ones_left(const EditTarget& target, const Planner& planner, JobContext& job) {
    std::vector<SaveSeries> all = series_among(target, target.run.saves);
    all.push_back(target.run.saves);
    for (const Save& save : target.run.saves) {
        // The number in its name may be a model's index, or the step of a series with one save.
        if (save.pattern.empty() && NumberedName(save.name).is_ordered()) {
            all.push_back({save});
        }
    }
    for (const SaveSeries& series : all) {
        SaveSeries left;
        std::ranges::copy_if(series, std::back_inserter(left), std::bind_front(&Planner::keeps, &planner));
        if (left.size() < series.size()) {
            require_values_left(target, series, left, job);
        }
    }
}

std::string names_of(const std::vector<const Save*>& saves) {
    return saves.size() == 1 ? saves[0]->name : count_of(saves.size(), "save");
}

}  // namespace

Plan plan_removal(const EditTarget& target, const std::vector<const Save*>& saves, RemoveOptions how,
                  JobContext& job) {
    Planner planner(target, fmt::format("Delete {}{}", names_of(saves), how.is_permanent ? " for good" : ""));
    const Action action = how.is_permanent ? Action::Delete : Action::Trash;
    OwnFiles own_files(target);
    for (const Save* save : saves) {
        const bool is_highest = std::ranges::none_of(target.run.saves, [&](const Save& other) {
            return &other > save && is_sound(other) && std::ranges::count(saves, &other) == 0;
        });
        const OwnFiles::Split files = own_files.split(*save, job);
        if (!how.force) {
            require_not_needed(target.run, *save);
        }
        if (remove_own_files(planner, *save, files, is_highest && target.run.resuming == Resuming::Highest,
                             action)) {
            continue;
        }
        if (!how.force) {
            throw needs_force(save->path,
                              fmt::format("its folder holds other files too: {}", listed(files.foreign, 5)),
                              "Move them away first." + Hint(Remedy::Force, "removes them with it"));
        }
        planner.remove(*save, action);
    }
    const std::vector<Save> left = planner.saves_after();
    if (how.force) {
        planner.take_pointers_along();
    } else {
        require_a_save_left(target, left);
        require_good_ones_left(target, planner, job);
    }
    warn_of_recent_writes(target, planner.plan());
    Plan plan = std::move(planner).finish();
    note_new_resume(target, left, plan, job);
    return plan;
}

void prune_after(Planner& planner, const EditTarget& target, const PruneOptions& pruning, const RunLog& log,
                 JobContext& job) {
    std::vector<Verdict> verdicts = judge_saves(target, planner.saves_after(), pruning.rules, log, job);
    OwnFiles own_files(target);
    for (Verdict& verdict : verdicts) {
        const Save* save = verdict.stays ? nullptr : target.run.find(verdict.save);
        if (save != nullptr && !remove_own_files(planner, *save, own_files.split(*save, job), false,
                                                 pruning.is_permanent ? Action::Delete : Action::Trash)) {
            verdict.stays = true;
            verdict.reason = "its folder holds only other files";
        }
    }
    if (std::ranges::any_of(verdicts, [&target](const Verdict& verdict) {
            const Save* save = target.run.find(verdict.save);
            return !verdict.stays && save != nullptr && is_sound(*save);
        })) {
        std::ranges::copy_if(target.history_faults(job), std::back_inserter(planner.plan().faults),
                             &Fault::needs_history);
    }
    planner.plan().verdicts = std::move(verdicts);
}

Plan plan_pruning(const EditTarget& target, const PruneOptions& pruning, const RunLog& log, JobContext& job) {
    Planner planner(target, {});
    prune_after(planner, target, pruning, log, job);
    const std::vector<Verdict>& verdicts = planner.plan().verdicts;
    planner.plan().title =
        fmt::format("Prune {} of {}{}", std::ranges::count(verdicts, false, &Verdict::stays),
                    count_of(verdicts.size(), "save"), pruning.is_permanent ? " for good" : "");
    warn_of_recent_writes(target, planner.plan());
    const std::vector<Save> left = planner.saves_after();
    Plan plan = std::move(planner).finish();
    note_new_resume(target, left, plan, job);
    return plan;
}

void set_aside_increments_after(Planner& planner, const Run& run, std::optional<std::uint64_t> step) {
    for (const Save& increment : run.increments) {
        if (increment.step > step) {
            planner.remove(increment, Action::SetAside);
        }
    }
}

Plan plan_resume(const EditTarget& target, const Save& chosen, bool force, JobContext& job) {
    const Run& run = target.run;
    const Save& save = full_save_under(run, chosen);
    Planner planner(target, "Resume from " + chosen.name);
    require_no_trainer(target, force, planner.plan(), job);
    const SaveHealth health = SaveHealth::of(target, chosen, job);
    if (health.damage && !force) {
        Problem problem = *health.damage;
        problem.cause += fmt::format(", so {} would fail to load", chosen.name);
        problem.hint = "Choose another save." + Hint(Remedy::Force, "takes this one");
        throw Error(Error::Kind::NeedsForce, std::move(problem));
    }
    warn_if_not_finite(chosen, health, planner.plan());
    for (const Save& other : run.saves) {
        if (is_in_the_way(target, other, save)) {
            planner.remove(other, Action::SetAside);
        }
    }
    planner.resume_from(save.name, chosen.is_increment() ? std::optional(chosen.name) : std::nullopt);
    set_aside_increments_after(planner, run, chosen.step ? chosen.step : chosen.stored_step);
    std::vector<Save> left = planner.saves_after();
    std::erase_if(left, [&save](const Save& other) {
        return other.pattern != save.pattern && are_of_different_trainings(other, save);
    });
    update_latest(planner, target, save, {}, force, job);
    planner.plan().advise(advice_after(planner, target, save));
    planner.plan().advice_repeats_title = latest_of(run) == nullptr;
    if (target.policy()->numbers_by_counter() && !health.damage && !save.unread) {
        const StepCounters numbering = StepCounters::of(target.open(save.path, job), save.step, job);
        warn_of_overwrites(left, save.name, numbering.value, planner.plan());
    }
    return std::move(planner).finish();
}

}  // namespace ckptscope
