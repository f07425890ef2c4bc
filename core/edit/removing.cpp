#include "core/edit/removing.h"

#include <fmt/format.h>

#include "core/analysis/course.h"
#include "core/edit/counters.h"
#include "core/edit/guards.h"
#include "core/edit/links.h"
#include "core/edit/soundness.h"

namespace ckptscope {
namespace {

using Action = Step::Action;
using Spared = std::multimap<std::string, std::string>;

bool is_complete(const Save& save) {
    return save.state == SaveState::Complete;
}

/// The plan is yet to write it.
bool is_new(const Save& save) {
    return !save.time && is_complete(save);
}

/// Says where training goes on from, if the plan changes that.
void note_new_resume(const Site& site, const std::vector<Save>& saves, Plan& plan) {
    const Run after{.saves = saves};
    if (plan.resumed_after && plan.resumed_after != site.run.resume &&
        plan.resumed_after != plan.resumed_before) {
        plan.advise(site.keeper()->advice(*after.find(*plan.resumed_after)));
    } else if (!plan.resumed_after && site.run.resume && after.find(*site.run.resume) == nullptr) {
        const auto next = std::ranges::find_if(saves.rbegin(), saves.rend(), is_sound);
        plan.advise(next != saves.rend() ? site.keeper()->advice(*next) : "Nothing is left to resume from.");
    }
}

Spared always_spared(const Site& site, const Run& after, const std::string& last_clean) {
    Spared spared;
    const bool adds_a_save = std::ranges::any_of(after.saves, is_new);
    const std::optional<std::string> resumed = site.run.pointed_at ? site.run.pointed_at : site.run.resume;
    if (resumed && !adds_a_save) {
        spared.emplace(*resumed, "training resumes from it");
    }
    for (const Save& save : after.saves) {
        if (is_new(save)) {
            spared.emplace(save.name, "it is new");
        } else if (const std::optional<Problem> protection = protection_of(site, save)) {
            spared.emplace(save.name, protection->cause);
        }
    }
    for (const auto& [target, linkers] : linkers_of_saves(site)) {
        spared.emplace(target, *linkers.begin() + " links to its files");
    }
    if (!last_clean.empty()) {
        spared.emplace(last_clean, "the last clean save");
    }
    return spared;
}

/// It reads nothing unless one of these saves is to go.
void spare_the_last_clean(const Site& site, const std::vector<Save>& series, std::vector<Verdict>& verdicts,
                          Progress& progress) {
    const auto goes = [&series](const Verdict& verdict) {
        return !verdict.stays && std::ranges::find(series, verdict.save, &Save::name) != series.end();
    };
    if (std::ranges::any_of(verdicts, goes)) {
        const std::optional<BestSave> best = newest_clean(site, series, progress);
        const auto clean = best ? std::ranges::find(verdicts, best->name, &Verdict::save) : verdicts.end();
        if (clean != verdicts.end() && !clean->stays) {
            clean->stays = true;
            clean->reason = best->reason();
        }
    }
}

/// The save itself, or an increment's base. Throws unless both are complete.
const Save& full_save_under(const Run& run, const Save& chosen) {
    const Increment* increment = run.find_increment(chosen.path);
    const Save* full = increment != nullptr ? run.find(increment->base) : &chosen;
    if (!is_complete(chosen) || full == nullptr || !is_complete(*full)) {
        throw Error(Error::Kind::BadRequest,
                    {.file = chosen.path,
                     .cause = "it cannot be resumed from: " +
                              (is_complete(chosen) ? "its base is not there whole" : chosen.remark)});
    }
    return *full;
}

/// As a generator's save is to a discriminator's: it has other variables, and more than a number tells their
/// names apart.
bool is_of_another_model(const Save& other, const Save& save) {
    return !other.outline.empty() && !save.outline.empty() && other.outline != save.outline &&
           stem_of(other) != stem_of(save);
}

std::string names_of(const std::vector<const Save*>& saves) {
    return saves.size() == 1 ? saves[0]->name : count_of(saves.size(), "save");
}

}  // namespace

Plan plan_removal(const Site& site, const std::vector<const Save*>& saves, Removal how, Progress& progress) {
    Planner planner(site, fmt::format("Delete {}{}", names_of(saves), how.is_permanent ? " for good" : ""));
    for (const Save* save : saves) {
        planner.remove(*save, how.is_permanent ? Action::Delete : Action::Trash);
        if (!save->worth.empty()) {
            planner.plan().warnings.push_back(
                fmt::format("No rule would prune {}: {}.", save->name, save->worth));
        }
    }
    const std::vector<Save> left = planner.saves_after();
    if (!how.force) {
        require_a_save_left(site, left);
    }
    // Reading takes time, and an older save in the trash is no great loss.
    if (!how.force && (how.is_permanent || std::ranges::count(saves, site.run.representative()) > 0)) {
        require_values_left(site, left, planner.plan(), progress);
    }
    warn_of_recent_writes(site, planner.plan());
    Plan plan = std::move(planner).finish();
    note_new_resume(site, left, plan);
    return plan;
}

void prune_after(Planner& planner, const Site& site, const Pruning& pruning,
                 const std::vector<Series>& logged, Progress& progress) {
    Run after = site.run;
    after.saves = planner.saves_after();
    std::vector<Verdict> verdicts =
        apply_retention(after, pruning.rules, logged, always_spared(site, after, pruning.last_clean));
    for (const std::vector<Save>& series : by_series(after.saves)) {
        if (!pruning.adds_a_clean_save || std::ranges::none_of(series, is_new)) {
            spare_the_last_clean(site, series, verdicts, progress);
        }
    }
    for (const Verdict& verdict : verdicts) {
        if (!verdict.stays) {
            planner.remove(*site.run.find(verdict.save),
                           pruning.is_permanent ? Action::Delete : Action::Trash);
        }
    }
    planner.plan().verdicts = std::move(verdicts);
    if (const std::optional<std::string> disorder = disorder_in(site.run)) {
        planner.plan().warnings.push_back(*disorder);
    }
}

Plan plan_pruning(const Site& site, const Pruning& pruning, const std::vector<Series>& logged,
                  Progress& progress) {
    Planner planner(site, {});
    prune_after(planner, site, pruning, logged, progress);
    const std::vector<Verdict>& verdicts = planner.plan().verdicts;
    planner.plan().title =
        fmt::format("Prune {} of {}{}", std::ranges::count(verdicts, false, &Verdict::stays),
                    count_of(verdicts.size(), "save"), pruning.is_permanent ? " for good" : "");
    warn_of_recent_writes(site, planner.plan());
    const std::vector<Save> left = planner.saves_after();
    Plan plan = std::move(planner).finish();
    note_new_resume(site, left, plan);
    return plan;
}

Plan plan_resume(const Site& site, const Save& chosen, bool force, Progress& progress) {
    const Increment* increment = site.run.find_increment(chosen.path);
    const Save& save = full_save_under(site.run, chosen);
    Planner planner(site, "Resume from " + chosen.name);
    require_no_trainer(site, force, planner.plan(), progress);
    const Soundness soundness =
        Soundness::of(site, increment != nullptr ? Save{.path = increment->replayed_path} : save, progress);
    if (soundness.damage && !force) {
        Problem problem = *soundness.damage;
        problem.cause += fmt::format(", so {} would fail to load", chosen.name);
        problem.hint = "Choose another save. --force takes this one.";
        throw Error(Error::Kind::NeedsForce, std::move(problem));
    }
    if (!soundness.not_finite.empty()) {
        planner.plan().warnings.push_back(
            fmt::format("{} holds NaN or Inf, in {}.", chosen.name, listed(soundness.not_finite)));
    }
    for (const Save& later :
         std::span(site.run.saves).subspan(static_cast<std::size_t>(&save - site.run.saves.data()) + 1)) {
        // A save without a step in its name is put in order by guesswork, and its counter knows better.
        const bool is_earlier = !save.step && !save.is_placed_by_name && save.stored_step &&
                                later.stored_step && later.stored_step < save.stored_step;
        if (!is_earlier && !is_of_another_model(later, save)) {
            planner.remove(later, Action::SetAside);
        }
    }
    planner.resume_from(save.name);
    planner.set_aside_increments_after(chosen.step ? chosen.step : chosen.stored_step);
    if (increment != nullptr) {
        planner.resume_with_increment(increment->name);
    }
    const std::vector<Save> left = planner.saves_after();
    planner.plan().advise(site.keeper()->advice(save));
    planner.plan().advice_repeats_title = !planner.plan().advice.empty();
    if (site.keeper()->numbers_by_counter() && !soundness.damage) {
        const Numbering numbering = Numbering::of(site.open(save.path, progress), save.step, progress);
        warn_of_overwrites(left, save.name, numbering.value, planner.plan());
    }
    return std::move(planner).finish();
}

}  // namespace ckptscope
