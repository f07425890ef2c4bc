#include "core/edit/plan/planner.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/edit/commit/rename_transaction.h"
#include "core/edit/plan/guards.h"
#include "core/edit/plan/kept_files.h"
#include "core/edit/plan/links.h"
#include "core/model/run/loss_curve.h"

namespace ckptscope {
namespace {

using Action = Step::Action;

/// Moves out the steps that `is_wanted` picks. Commit markers are added last and removed first.
std::vector<Step> take(std::vector<Step>& steps, const std::function<bool(const Step&)>& is_wanted) {
    const auto wanted = std::ranges::stable_partition(steps, std::not_fn(is_wanted));
    std::vector<Step> taken(std::make_move_iterator(wanted.begin()), std::make_move_iterator(wanted.end()));
    steps.erase(wanted.begin(), wanted.end());
    std::ranges::stable_partition(
        taken, [](const Step& step) { return (step.commit_marker == step.name) != step.arrives(); });
    return taken;
}

void append(std::vector<Step>& steps, const std::vector<Step>& more) {
    steps.insert(steps.end(), more.begin(), more.end());
}

void require_writable(const Folder& folder, const std::string& existing, bool adds_a_save) {
    try {
        folder.writer().require_writable(existing);
    } catch (const Error& error) {
        Problem problem = error.problem();
        problem.hint = adds_a_save ? Hint(Remedy::Out, "writes the result to another folder") : Hint();
        throw Error(error.kind(), std::move(problem));
    }
}

/// A pointer goes with its save, unless it is made to name another.
void keep_rewritten_pointers(std::vector<Step>& steps) {
    std::set<std::string> rewritten;
    for (const Step& step : steps) {
        if (step.action == Action::Point) {
            rewritten.insert(step.name);
        }
    }
    std::erase_if(steps,
                  [&rewritten](const Step& step) { return step.leaves() && rewritten.contains(step.name); });
}

void account_for_kept_files(Plan& plan) {
    std::uint64_t bytes = 0;
    for (const KeptFile& file : plan.kept) {
        bytes += file.stamp.bytes;
    }
    for (Step& step : plan.steps) {
        step.bytes -= step.leaves() ? stamp_of_kept(plan.kept, step.name).bytes : 0;
    }
    if (!plan.kept.empty() && !plan.undoes) {
        plan.notes.push_back(fmt::format("Unchanged, and neither written nor put in the trash: {}, {}.",
                                         count_of(plan.kept.size(), "file"), byte_text(bytes)));
    }
}

bool is_any(const Step& /*step*/) {
    return true;
}

}  // namespace

Planner::Planner(const EditTarget& target, std::string title, const Remarks& remarks) : target_(&target) {
    plan_.title = std::move(title);
    plan_.folder = target.run.folder;
    plan_.keeps_ledger_beside = target.folder().keeps_ledger_beside();
    plan_.warnings = target.warnings;
    plan_.framework = target.run.framework;
    plan_.number = target.ledger.next_number();
    const Save* pointed =
        target.run.pointed_at ? target.run.find(*target.run.pointed_at) : target.run.resumed();
    if (pointed != nullptr && pointed->may_be_complete() && target.run.resuming != Resuming::ByName) {
        plan_.resumed_before = pointed->name;
    }
    // A later release may keep pins or trash where this one would not look.
    for (const std::vector<std::uint64_t>& numbers : {target.ledger.pending(), target.ledger.recorded()}) {
        try {
            std::ignore = numbers.empty() ? JournalRecord() : target.ledger.read(numbers.back());
        } catch (const Error& error) {
            if (error.kind() == Error::Kind::Unsupported) {
                throw;
            }
        }
    }
    if (target.run.is_interrupted) {
        plan_.warnings.emplace_back(
            "An earlier change was interrupted, and is finished or rolled back first.");
    }
    plan_.add(remarks);
}

void Planner::add(Save save, std::vector<Step> steps) {
    for (Step& step : steps) {
        step.save = save.name;
        arrivals_.push_back(std::move(step));
    }
    added_.push_back(std::move(save));
}

void Planner::remove(const Save& save, Action action, const std::string& reason) {
    const bool is_an_increment = target_->run.find_increment(save.path) != nullptr;
    if (is_an_increment ? !removed_increments_.insert(save.name).second
                        : save.subfolder.empty() && !removed_.emplace(save.name, action).second) {
        return;
    }
    if (const std::optional<Problem> protection =
            action == Action::SetAside ? std::nullopt : protection_of(*target_, save)) {
        throw Error(Error::Kind::BadRequest, *protection);
    }
    const std::string commit_marker =
        target_->policy() != nullptr ? target_->policy()->commit_marker_of(save) : "";
    for (const std::string& name : save.files) {
        Step& step = departures_.emplace_back(departure_of(target_->folder(), name, action));
        step.save = save.name;
        step.reason = reason;
        step.commit_marker =
            save.subfolder.empty() ? commit_marker : join_path(save.subfolder, commit_marker);
        step.commit_marker = is_within(step.commit_marker, name) ? step.commit_marker : "";
    }
}

void Planner::resume_from(std::string save, std::optional<std::string> increment) {
    resume_ = std::move(save);
    resume_increment_ = std::move(increment);
}

/// Also removes what is useless without a removed save: links and pointers to it, and its increments.
void Planner::remove_dependents() {
    const Run& run = target_->run;
    std::map<std::string, std::set<Linker>> linkers =
        removed_.empty() ? decltype(linkers)() : linkers_of_saves(*target_);
    for (const Save& save : run.saves) {
        if (removed_.contains(save.name) && !is_replaced(save.name)) {
            remove_pointers_to(save, linkers[save.name]);
        }
    }
    const std::optional<std::string> resumed = choose_resume(saves_after());
    for (const Save& increment : run.increments) {
        // The increment that training resumes from belongs to the resumed save, whatever its step suggests.
        const bool is_live = increment.name == run.resume_increment && run.resume == resumed;
        const Save* base = run.find(increment.base);
        const auto comes_between = [&](const Save& save) {
            return save.step < increment.step && base->step < save.step;
        };
        if (!is_live && removed_.contains(increment.base) && !is_replaced(increment.base)) {
            remove(increment, removed_.at(increment.base), "with its base");
        } else if (!is_live && base != nullptr && std::ranges::any_of(added_, comes_between)) {
            remove(increment, Action::SetAside, "it would be applied to the wrong save");
        }
    }
}

void Planner::remove_pointers_to(const Save& save, const std::set<Linker>& linkers) {
    const Action action = removed_.at(save.name);
    std::vector<std::string> pointers = save.pointers;
    for (const Linker& linker : linkers) {
        if (removed_.contains(linker.name)) {
            continue;
        }
        if (linker.is_a_save && action != Action::SetAside) {
            throw bad_request_for(save.path,
                                  fmt::format("{} links to its files, and would break", linker.name),
                                  "Remove that one too, or first.");
        }
        linker.is_a_save ? remove(*target_->run.find(linker.name), action) : pointers.push_back(linker.name);
    }
    for (const std::string& name : pointers) {
        if (action != Action::SetAside && !takes_pointers_along_) {
            throw needs_force(save.path, fmt::format("{} leads to it, and would lead nowhere", name),
                              Hint(Remedy::Force, "removes both"));
        }
        if (std::ranges::count(departures_, name, &Step::name) == 0) {
            Step& step =
                *departures_.insert(departures_.begin(), departure_of(target_->folder(), name, action));
            step.save = save.name;
            step.reason = "it leads to " + save.name;
        }
    }
}

bool Planner::is_replaced(const std::string& save) const {
    return removed_.contains(save) && std::ranges::count(added_, save, &Save::name) > 0;
}

std::vector<Save> Planner::saves_after() const {
    std::vector<Save> saves = target_->run.saves;
    for (const Save& save : added_) {
        if (const auto old = std::ranges::find(saves, save.name, &Save::name); old != saves.end()) {
            *old = save;
        } else {
            const auto is_later = [&save](const Save& other) { return save.step && other.step > save.step; };
            saves.insert(std::ranges::find_if(saves, is_later), save);
        }
    }
    std::erase_if(
        saves, [this](const Save& save) { return removed_.contains(save.name) && !is_replaced(save.name); });
    return saves;
}

std::optional<std::string> Planner::choose_resume(const std::vector<Save>& saves) const {
    const Run& run = target_->run;
    if (run.resumes_by_number()) {
        const auto highest = std::ranges::find_if(saves.rbegin(), saves.rend(), [&run](const Save& save) {
            const bool is_taken =
                run.resuming == Resuming::Highest ? save.state != SaveState::Missing : save.may_be_complete();
            return is_taken && save.can_resume && !save.pattern.empty();
        });
        return highest != saves.rend() && highest->may_be_complete() ? std::optional(highest->name)
                                                                     : std::nullopt;
    }
    const Run after{.saves = saves};
    for (const std::optional<std::string>& name : {resume_, run.pointed_at, run.resume}) {
        if (const Save* save = name ? after.find(*name) : nullptr;
            save != nullptr && save->may_be_complete()) {
            return name;
        }
    }
    // A pointer such as `latest` is rewritten only if its save goes, and so keeps naming a broken one.
    if (!resume_ && run.pointed_at && !removed_.contains(*run.pointed_at) && target_->policy() != nullptr &&
        target_->policy()->pointer().empty()) {
        return std::nullopt;
    }
    const auto sound = std::ranges::find_if(
        saves.rbegin(), saves.rend(), [](const Save& save) { return is_sound(save) && save.can_resume; });
    const Save* newest = sound != saves.rend() ? &*sound : after.newest_complete();
    return newest != nullptr ? std::optional(newest->name) : std::nullopt;
}

bool Planner::must_repoint() const {
    const auto is_listed = [this](const auto& removal) {
        const Save* save = target_->run.find(removal.first);
        return save != nullptr && save->is_rotated;
    };
    return target_->policy() != nullptr && !target_->policy()->pointer().empty() &&
           (resume_ || undo_.merged || undo_.restored || std::ranges::any_of(removed_, is_listed));
}

void Planner::require_whole_highest(const std::vector<Save>& saves) {
    const auto highest = std::ranges::find_if(saves.rbegin(), saves.rend(), [](const Save& save) {
        return save.state != SaveState::Missing && save.can_resume && !save.pattern.empty();
    });
    if (target_->run.resuming != Resuming::Highest || highest == saves.rend() || highest->may_be_complete() ||
        plan_.kind != Plan::Kind::Recorded) {
        return;
    }
    if (plan_.resumed_before && !plan_.undoes) {
        throw bad_request_for(
            highest->path, "training would then resume from this, and fail: " + highest->remark,
            "Remove this one too." + Hint(Remedy::ResumeFrom, "chooses the save that you want instead"));
    }
    plan_.warnings.push_back(
        fmt::format("Training would resume from {}, and fail: {}.", highest->name, highest->remark));
}

/// The steps of the saves that are replaced. If each file loads by itself, each new file replaces its old one
/// at once, so the save is never missing. Otherwise the old files go first, since a mix would look valid.
std::vector<Step> Planner::take_swaps() {
    std::vector<Step> swaps;
    for (const Save& save : added_) {
        if (!is_replaced(save.name)) {
            continue;
        }
        const auto is_its = [&save](const Step& step) { return step.save == save.name; };
        Replacement replacement{.old = take(departures_, is_its), .fresh = take(arrivals_, is_its)};
        auto& [old, fresh] = replacement;
        const bool is_one_entry = old.size() == 1 && fresh.size() == 1;
        std::ranges::move(replacement.keep_unchanged_files(target_->folder()),
                          std::back_inserter(plan_.kept));
        require_no_save_linked_to(*target_, save, replacement.replaced_files(target_->folder(), plan_.kept));
        if (replacement.goes_file_by_file()) {
            for (const Step& step : fresh) {
                swaps.push_back(*std::ranges::find(old, step.name, &Step::name));
                swaps.back().is_swapped = true;
                swaps.push_back(step);
            }
            continue;
        }
        if (const std::string other =
                target_->policy() != nullptr ? target_->policy()->other_name_for(save) : "";
            is_one_entry && !other.empty() && !target_->folder().has(other)) {
            fresh[0].other_name = other;
        }
        if (is_one_entry && old[0].stamp.is_folder) {
            fresh[0].needs_exchange =
                save.name == target_->run.resume && target_->run.resuming != Resuming::Highest;
        }
        append(swaps, old);
        append(swaps, fresh);
    }
    return swaps;
}

/// A framework without a pointer resumes from its newest save. That save is added first and removed last, so
/// no other save is ever the newest in between.
void Planner::order_by_age(const std::vector<Save>& saves_after) {
    const auto sort = [](std::vector<Step>& steps, const std::vector<Save>& saves, auto order) {
        std::map<std::string_view, std::size_t> places;
        for (const Save& save : saves) {
            places.emplace(save.name, places.size() + 1);
        }
        std::ranges::stable_sort(steps, order, [&places](const Step& step) {
            const auto place = places.find(step.save);
            return place != places.end() ? place->second : SIZE_MAX;
        });
    };
    if (target_->policy() != nullptr && target_->policy()->pointer().empty()) {
        sort(arrivals_, saves_after, std::greater());
        sort(departures_, target_->run.saves, std::less());
    }
}

Plan Planner::finish() && {
    remove_dependents();
    const std::vector<Save> saves = saves_after();
    require_whole_highest(saves);
    order_by_age(saves);
    // Deletions go first: on a full disk they make room for the pointer.
    append(plan_.steps, take(departures_, [this](const Step& step) {
               return step.action == Action::Delete && step.save != target_->run.pointed_at;
           }));
    const std::vector<Step> swaps = take_swaps();
    append(plan_.steps, take(arrivals_, is_any));
    const bool may_change_resume = target_->policy() != nullptr && target_->policy()->pointer().empty() &&
                                   (resume_ || !removed_.empty() || !added_.empty()) &&
                                   (target_->run.resuming != Resuming::ByName || resume_) &&
                                   plan_.kind == Plan::Kind::Recorded;
    plan_.resumed_after = must_repoint() || may_change_resume ? choose_resume(saves) : plan_.resumed_before;
    SaveList listed_saves{.saves = saves};
    std::ranges::transform(added_, std::inserter(listed_saves.returning, listed_saves.returning.end()),
                           &Save::name);
    must_repoint() ? add_state_file_steps(*target_, listed_saves, swaps, undo_, plan_)
                   : append(plan_.steps, swaps);
    if (target_->policy() != nullptr &&
        (!plan_.steps.empty() || !departures_.empty() || resume_ || plan_.undoes) &&
        plan_.kind == Plan::Kind::Recorded) {
        SaveList left{.saves = saves,
                      .resume = plan_.resumed_after.value_or(""),
                      .increment = resume_increment_,
                      .repairs = (must_repoint() || resume_) && !plan_.undoes};
        std::ranges::copy_if(target_->run.increments, std::back_inserter(left.increments),
                             std::bind_front(&Planner::keeps, this));
        add_other_pointer_steps(*target_, left, undo_.others, plan_);
    }
    append(plan_.steps, take(departures_, is_any));
    keep_rewritten_pointers(plan_.steps);
    account_for_kept_files(plan_);
    const Folder& folder = target_->folder();
    const std::string existing = nearest_folder(folder.storage(), plan_.folder);
    plan_.space = folder.writer().space(existing);
    if (!plan_.is_empty()) {
        require_writable(folder, existing, !added_.empty());
    }
    return std::move(plan_);
}

Step departure_of(const Folder& folder, const std::string& name, Action action) {
    const std::optional<FileStamp> stamp = folder.stamp(name);
    if (!stamp) {
        throw changed_since_planned(folder / name);
    }
    return {.action = action,
            .name = name,
            .bytes = stamp->bytes,
            .stamp = *stamp,
            .bytes_linked = action == Action::Delete ? folder.hard_linked_bytes(name) : 0};
}

Error name_is_taken(std::string path, std::string_view choice) {
    return bad_request_for(std::move(path), "this exists already, and is never written over",
                           fmt::format("Choose another {}.", choice));
}

std::vector<Step> writes_of(std::vector<NewFile> files, std::string_view folder) {
    std::vector<Step> steps;
    for (NewFile& file : files) {
        const std::string entry =
            file.name.substr(0, file.name.find('/', folder.empty() ? 0 : folder.size() + 1));
        if (steps.empty() || steps.back().name != entry) {
            steps.push_back({.action = Action::Write, .name = entry});
        }
        steps.back().bytes += file.bytes;
        steps.back().files.push_back(std::move(file));
    }
    return steps;
}

}  // namespace ckptscope
