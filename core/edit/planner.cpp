#include "core/edit/planner.h"

#include <fmt/format.h>

#include "core/analysis/course.h"
#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/edit/guards.h"
#include "core/edit/links.h"
#include "core/edit/publication.h"

namespace ckptscope {
namespace {

using Action = Step::Action;

/// Moves out the steps that `is_wanted` picks. Marks come last of what arrives, and first of what leaves.
std::vector<Step> take(std::vector<Step>& steps, const std::function<bool(const Step&)>& is_wanted) {
    const auto wanted = std::ranges::stable_partition(steps, std::not_fn(is_wanted));
    std::vector<Step> taken(std::make_move_iterator(wanted.begin()), std::make_move_iterator(wanted.end()));
    steps.erase(wanted.begin(), wanted.end());
    std::ranges::stable_partition(
        taken, [](const Step& step) { return (step.mark == step.name) != step.arrives(); });
    return taken;
}

void append(std::vector<Step>& steps, const std::vector<Step>& more) {
    steps.insert(steps.end(), more.begin(), more.end());
}

bool is_any(const Step& /*step*/) {
    return true;
}

}  // namespace

Planner::Planner(const Site& site, std::string title) : site_(&site) {
    plan_.title = std::move(title);
    plan_.folder = site.run.folder;
    plan_.framework = site.run.framework;
    plan_.number = site.ledger.next_number();
    const Save* pointed = site.run.pointed_at ? site.run.find(*site.run.pointed_at) : nullptr;
    if (pointed != nullptr && pointed->state == SaveState::Complete) {
        plan_.resumed_before = pointed->name;
    }
    // A later release may keep pins or trash where this one would not look.
    for (const std::vector<std::uint64_t>& numbers : {site.ledger.pending(), site.ledger.recorded()}) {
        try {
            std::ignore = numbers.empty() ? Change() : site.ledger.read(numbers.back());
        } catch (const Error& error) {
            if (error.kind() == Error::Kind::Unsupported) {
                throw;
            }
        }
    }
    if (site.run.is_interrupted) {
        plan_.warnings.emplace_back(
            "An earlier change was interrupted, and is finished or rolled back first.");
    }
}

void Planner::add(Save save, std::vector<Step> steps) {
    for (Step& step : steps) {
        step.save = save.name;
        arrivals_.push_back(std::move(step));
    }
    added_.push_back(std::move(save));
}

void Planner::remove(const Save& save, Action action, const std::string& reason) {
    if (site_->run.find_increment(save.path) != nullptr && !increments_.removed.insert(save.name).second) {
        return;
    }
    remove_files(save, action, reason);
}

void Planner::set_aside_increments_after(std::optional<std::uint64_t> step) {
    for (const Increment& increment : site_->run.increments) {
        if (increment.step > step) {
            remove(increment, Action::SetAside);
        }
    }
}

void Planner::remove_increments_of_removed_saves() {
    const Run& run = site_->run;
    const std::optional<std::string> resumed = choose_resume(saves_after());
    for (const Increment& increment : run.increments) {
        // The one that training goes on from belongs to the resumed save, whatever its step suggests.
        const bool is_live = increment.name == run.resume_increment && run.resume == resumed;
        const Save* base = run.find(increment.base);
        const auto comes_between = [&](const Save& save) {
            return save.step < increment.step && base->step < save.step;
        };
        if (!is_live && removed_.contains(increment.base) && !is_replaced(increment.base)) {
            remove(increment, removed_.at(increment.base), "with its base");
        } else if (!is_live && base != nullptr && std::ranges::any_of(added_, comes_between)) {
            remove(increment, Action::SetAside, "it would be taken for another save's");
        }
    }
}

/// Going back, it changes before the saves' pointer, and going forward after it. So no increment is ever
/// named together with an earlier save than its base.
void Planner::add_increment_pointer_step(const std::vector<Save>& saves) {
    const auto resumed = std::ranges::find(saves, plan_.resumed_after, &Save::name);
    increments_.resumed = resumed != saves.end() ? &*resumed : nullptr;
    increments_.repairs = must_repoint() && !plan_.undoes;
    const bool is_restored =
        restored_increments_ && restored_increments_->resumed == plan_.resumed_after &&
        (restored_increments_->is_still_ours || plan_.resumed_after != plan_.resumed_before);
    std::optional<Step> step = is_restored
                                   ? increment_pointer_step(*site_, restored_increments_->text, "as it was")
                                   : repoint_increments(*site_, increments_, plan_);
    if (step) {
        const Save* before = plan_.resumed_before ? site_->run.find(*plan_.resumed_before) : nullptr;
        const bool goes_forward =
            before != nullptr && increments_.resumed != nullptr && increments_.resumed->step > before->step;
        plan_.steps.insert(goes_forward && is_restored
                               ? plan_.steps.end()
                               : std::ranges::find(plan_.steps, Action::Point, &Step::action),
                           *std::move(step));
    }
}

void Planner::remove_files(const Save& save, Action action, const std::string& reason) {
    if (const std::optional<Problem> protection =
            action == Action::SetAside ? std::nullopt : protection_of(*site_, save)) {
        throw Error(Error::Kind::BadRequest, *protection);
    }
    const std::string shelf = shelf_of(site_->run, save);
    const std::string mark = site_->keeper() != nullptr ? site_->keeper()->mark_of(save) : "";
    for (const std::string& name : save.files) {
        Step& step = departures_.emplace_back(departure_of(site_->folder(), name, action));
        step.save = save.name;
        step.reason = reason;
        step.mark = shelf.empty() ? mark : join_path(shelf, mark);
        step.mark = lies_in(step.mark, name) ? step.mark : "";
    }
    if (shelf.empty()) {
        removed_.emplace(save.name, action);
    }
}

bool Planner::is_replaced(const std::string& save) const {
    return removed_.contains(save) && std::ranges::count(added_, save, &Save::name) > 0;
}

std::vector<Save> Planner::saves_after() const {
    std::vector<Save> saves = site_->run.saves;
    for (const Save& save : added_) {
        if (const auto old = std::ranges::find(saves, save.name, &Save::name); old != saves.end()) {
            *old = save;
        } else {
            saves.insert(
                std::ranges::find_if(saves, [&save](const Save& other) { return other.step > save.step; }),
                save);
        }
    }
    std::erase_if(
        saves, [this](const Save& save) { return removed_.contains(save.name) && !is_replaced(save.name); });
    return saves;
}

std::optional<std::string> Planner::choose_resume(const std::vector<Save>& saves) const {
    const Run after{.saves = saves};
    for (const std::optional<std::string>& name : {resume_, site_->run.pointed_at}) {
        if (const Save* save = name ? after.find(*name) : nullptr;
            save != nullptr && save->state == SaveState::Complete) {
            return name;
        }
    }
    const auto sound = std::ranges::find_if(saves.rbegin(), saves.rend(), is_sound);
    const Save* newest = sound != saves.rend() ? &*sound : after.newest_complete();
    return newest != nullptr ? std::optional(newest->name) : std::nullopt;
}

bool Planner::must_repoint() const {
    const auto is_listed = [this](const auto& removal) {
        const Save* save = site_->run.find(removal.first);
        return save != nullptr && save->is_rotated;
    };
    return site_->keeper() != nullptr && !site_->keeper()->pointer().empty() &&
           (resume_ || earlier_ || restored_ || std::ranges::any_of(removed_, is_listed));
}

std::optional<std::string> Planner::present_pointer() const {
    const std::string name(site_->keeper()->pointer());
    const std::optional<Node> node = site_->folder().node(name);
    const bool may_be_one = !node || (!node->is_folder && node->size <= limits::kTextBytes);
    std::optional<std::string> text = may_be_one ? site_->folder().read_text(name) : std::nullopt;
    // A crash can leave a file of zeros.
    if (!may_be_one ||
        (text && !looks_like_text(*text) && text->find_first_not_of('\0') != std::string::npos)) {
        throw Error(Error::Kind::BadRequest,
                    {.file = site_->folder() / name,
                     .cause = "the run's state file has to go here, and this is something else",
                     .hint = "Move it away first."});
    }
    return text;
}

void Planner::add_pointer_step(std::optional<std::string>& present, std::optional<std::string> text,
                               std::string reason) {
    if (text == present) {
        return;
    }
    const std::string name(site_->keeper()->pointer());
    const Save* sibling = site_->run.representative();
    const std::optional<Node> own = site_->folder().node(name);
    const std::string other = sibling != nullptr ? sibling->files[0] : "";
    const std::string model = own ? name : other;
    if (own && own->is_link) {
        plan_.warnings.push_back(
            fmt::format("{} is a link, and becomes a file of its own. Its target stays as it is.", name));
    }
    plan_.steps.push_back({.action = Action::Point,
                           .name = name,
                           .bytes = text.value_or("").size(),
                           .reason = std::move(reason),
                           .like = model.empty() ? "" : site_->folder() / model,
                           .before = std::exchange(present, text),
                           .after = std::move(text)});
}

void Planner::add_pointer_steps_and_swaps(const std::vector<Save>& saves, const std::vector<Step>& swaps) {
    const RunKeeper& keeper = *site_->keeper();
    const std::optional<std::string> original = present_pointer();
    std::optional<std::string> present = original;
    Roster roster{.saves = saves, .earlier = earlier_.value_or("")};
    if (plan_.resumed_before && is_replaced(*plan_.resumed_before)) {
        for (const Step& step : swaps) {
            if (step.arrives() && step.save == plan_.resumed_before) {
                plan_.steps.push_back({.action = Action::Spare,
                                       .name = step.name,
                                       .save = step.save,
                                       .bytes = step.bytes,
                                       .reason = "a spare, to resume from during the swap",
                                       .from = step.from});
            }
        }
        roster.resume = *plan_.resumed_before;
        roster.detour = site_->ledger.area(Ledger::Area::Spare, plan_.number) + "/";
        add_pointer_step(present, keeper.repoint(original.value_or(""), roster), "to the spare");
        roster.detour.clear();
    }
    append(plan_.steps, swaps);
    plan_.resumed_after = choose_resume(saves);
    roster.resume = plan_.resumed_after.value_or("");
    std::ranges::transform(added_, std::inserter(roster.returning, roster.returning.end()), &Save::name);
    if (restored_) {
        add_pointer_step(present, *restored_, "as it was");
    } else if (plan_.resumed_after) {
        add_pointer_step(present, keeper.repoint(original.value_or(""), roster),
                         "resumes from " + roster.resume);
    } else {
        add_pointer_step(present, std::nullopt, "no complete save is left");
    }
    note_rotation(present.value_or(""));
    if (!restored_ && original && keeper.leads_out(site_->folder().storage(), plan_.folder, *original)) {
        plan_.notes.emplace_back(
            "The state file named saves in another folder. It will name only those in this one.");
    }
}

void Planner::note_rotation(const std::string& pointer) {
    const std::vector<std::string> names = site_->keeper()->rotated_by(pointer);
    for (const std::string& name : names) {
        const Save* save = site_->run.find(name);
        if (save != nullptr && !save->is_rotated && site_->run.pointed_at && !restored_) {
            plan_.warnings.push_back(
                fmt::format("{} was kept for good. The state file has to list it now, so a trainer may "
                            "rotate it away. Pinning it with a copy guards against that.",
                            name));
        }
    }
    if (!names.empty()) {
        plan_.notes.push_back(fmt::format(
            "As it trains on, a trainer may rotate away what the state file lists: {}.", listed(names, 20)));
    }
}

void Planner::require_no_broken_links() {
    if (removed_.empty()) {
        return;
    }
    for (const auto& [target, linkers] : linkers_of_saves(*site_)) {
        for (const std::string& linker : linkers) {
            if (!removed_.contains(target) || is_replaced(target) || removed_.contains(linker)) {
                continue;
            }
            if (site_->run.find(linker) != nullptr) {
                throw Error(Error::Kind::BadRequest,
                            {.file = site_->run.find(target)->path,
                             .cause = fmt::format("{} links to its files, and would break", linker),
                             .hint = "Remove that one too, or first."});
            }
            plan_.warnings.push_back(fmt::format("{} links to {}, and will lead nowhere.", linker, target));
        }
    }
}

/// A framework without a pointer resumes from its newest save. So that one arrives first and leaves last, and
/// no other is the newest meanwhile.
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
    if (site_->keeper() != nullptr && site_->keeper()->pointer().empty()) {
        sort(arrivals_, saves_after, std::greater());
        sort(departures_, site_->run.saves, std::less());
    }
}

Plan Planner::finish() && {
    require_no_broken_links();
    remove_increments_of_removed_saves();
    const std::vector<Save> saves = saves_after();
    order_by_age(saves);
    const auto is_swapped = [this](const Step& step) { return is_replaced(step.save); };
    // On a full disk, this is what makes room for the pointer.
    append(plan_.steps, take(departures_, [this](const Step& step) {
               return step.action == Action::Delete && step.save != site_->run.pointed_at;
           }));
    std::vector<Step> swaps = take(departures_, is_swapped);
    append(swaps, take(arrivals_, is_swapped));
    append(plan_.steps, take(arrivals_, is_any));
    if (must_repoint()) {
        add_pointer_steps_and_swaps(saves, swaps);
    } else {
        append(plan_.steps, swaps);
        plan_.resumed_after = plan_.resumed_before;
    }
    if (site_->keeper() != nullptr && (!plan_.steps.empty() || !departures_.empty() || resume_) &&
        plan_.kind == Plan::Kind::Recorded) {
        add_increment_pointer_step(saves);
    }
    append(plan_.steps, take(departures_, is_any));
    const Folder& folder = site_->folder();
    const std::string existing = nearest_folder(folder.storage(), plan_.folder);
    plan_.space = folder.writer().space(existing);
    if (!plan_.is_empty()) {
        folder.writer().require_writable(existing);
    }
    return std::move(plan_);
}

std::string shelf_of(const Run& run, const Save& save) {
    const std::string folder = parent_path(save.path);
    const std::string top = join_path(run.folder, {});
    return folder.starts_with(top) ? folder.substr(top.size()) : "";
}

Step departure_of(const Folder& folder, const std::string& name, Action action) {
    const std::optional<Stamp> stamp = folder.stamp(name);
    if (!stamp) {
        throw changed_since_planned(folder / name);
    }
    return {.action = action, .name = name, .bytes = stamp->bytes, .stamp = *stamp};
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
