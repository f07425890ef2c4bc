#include "core/edit/plan/undoing.h"

#include <fmt/format.h>

#include <ranges>

#include "core/base/path.h"
#include "core/edit/commit/trash.h"
#include "core/edit/plan/guards.h"
#include "core/edit/plan/kept_since.h"
#include "core/edit/plan/pinning.h"
#include "core/edit/plan/planner.h"
#include "core/edit/retention/save_health.h"
#include "core/io/snapshot_storage.h"

namespace ckptscope {
namespace {

using Action = Step::Action;
using Entries = std::vector<const JournalRecord::Entry*>;

Hint earlier_changes_hint() {
    return Hint(Remedy::ShowTrash, "lists the changes") +
           Hint(Remedy::Undo, "undoes an earlier one", "--change N");
}

class Undoer {
public:
    Undoer(const EditTarget& target, JournalRecord change, JobContext& job)
        : target_(&target),
          folder_(&target.folder()),
          change_(std::move(change)),
          planner_(target, "Undo: " + change_.title),
          context_(job) {
        planner_.plan().undoes = change_.number;
        adopt_users_files(target, change_);
        for (const JournalRecord::Entry& step : change_.steps) {
            // Entries in the ledger or in a hidden folder, such as pins and increments, are not saves.
            const bool is_apart = is_in_a_ledger(step.name) || folder_of(step.name).starts_with('.');
            const std::string key = is_apart ? "/" + step.name : step.save;
            if (step.arrives()) {
                arrived_[key].push_back(&step);
            } else if (step.leaves()) {
                left_[key].push_back(&step);
            }
        }
    }

    Plan plan(bool force) && {
        if (change_.has(Action::Delete)) {
            throw refusal("it deleted for good", earlier_changes_hint());
        }
        keep_kept_files(force);
        for (const auto& [key, entries] : arrived_) {
            take_back(key, entries);
        }
        std::vector<std::string> lost;
        for (const auto& [key, entries] : left_) {
            if (!put_back(key, entries)) {
                lost.push_back(entries[0]->save.empty() ? entries[0]->name : entries[0]->save);
            }
        }
        // If the old files are gone, what the change wrote may be the only version left.
        if (!lost.empty() && (lost.size() == left_.size() || !arrived_.empty())) {
            throw refusal(fmt::format("the files that it removed are no longer kept: {}", listed(lost)),
                          earlier_changes_hint());
        }
        if (!lost.empty()) {
            planner_.plan().warnings.push_back(
                fmt::format("No longer kept, and so not put back: {}.", listed(lost)));
        }
        if (!force) {
            require_a_save_left(*target_, planner_.saves_after());
        }
        take_back_pointer();
        planner_.take_pointers_along();
        warn_of_recent_writes(*target_, planner_.plan());
        Plan plan = std::move(planner_).finish();
        for (Step& step : plan.steps) {
            step.needs_exchange = step.needs_exchange && !force;
        }
        return plan;
    }

private:
    Error refusal(const std::string& why, Hint hint) const {
        return bad_request_for(folder_->path(),
                               fmt::format("\"{}\" cannot be undone, because {}", change_.title, why),
                               std::move(hint));
    }

    void keep_kept_files(bool force) {
        if (const std::optional<Problem> problem = change_in_kept_files(*target_, change_, force)) {
            const Error error =
                refusal(problem->cause, problem->hint.empty() ? earlier_changes_hint() : problem->hint);
            throw problem->hint.empty() ? error : Error(Error::Kind::NeedsForce, error.problem());
        }
        planner_.plan().kept = files_to_keep(*target_, change_);
        std::ranges::transform(planner_.plan().kept, std::inserter(kept_, kept_.end()), &KeptFile::name);
    }

    /// A copy of the run has different times, so compare the contents in that case.
    bool is_ours(const JournalRecord::Entry* entry) {
        const std::optional<FileStamp> stamp = folder_->stamp(entry->name);
        return stamp == entry->stamp || (stamp && stamp->has_size_of(entry->stamp) &&
                                         change_.is_written_by(*entry, *folder_, entry->name, context_));
    }

    void take_back(const std::string& key, const Entries& entries) {
        Entries present;
        std::ranges::copy_if(entries, std::back_inserter(present),
                             [this](const Step* entry) { return folder_->has(entry->name); });
        const std::string& name = entries[0]->save.empty() ? entries[0]->name : entries[0]->save;
        if (present.empty()) {
            planner_.plan().notes.push_back(name + " is gone already.");
        } else if (!std::ranges::all_of(present, std::bind_front(&Undoer::is_ours, this))) {
            planner_.plan().warnings.push_back(name + " has been written since, and stays.");
        } else if (key.starts_with('/')) {
            planner_.plan().steps.push_back(departure_of(*folder_, present[0]->name, Action::Trash));
            warn_of_a_lost_copy(*target_, planner_.plan());
            vacated_.insert(present[0]->name);
        } else {
            const Save* listed = target_->run.find(key);
            Save save = listed != nullptr ? *listed : Save{.name = key};
            save.state = SaveState::Complete;  // We wrote it, so no trainer is still saving it.
            save.files.clear();
            std::ranges::transform(present, std::back_inserter(save.files), &Step::name);
            planner_.remove(save, Action::Trash);
            vacated_.insert(save.files.begin(), save.files.end());
        }
    }

    /// The change stopped before it removed this entry. In a copy of the run, only the size can be compared.
    bool has_never_left(const Step& entry) const {
        const std::optional<FileStamp> stamp = folder_->stamp(entry.name);
        return stamp == entry.stamp || (stamp && stamp->has_size_of(entry.stamp) &&
                                        change_.home != home_of(*folder_) && !vacated_.contains(entry.name));
    }

    /// Returns false if the trash no longer has all of the save.
    bool put_back(const std::string& key, const Entries& entries) {
        std::vector<Step> steps;
        for (const Step* entry : entries) {
            const std::string slot = target_->ledger.slot(change_.number, *entry);
            const std::optional<FileStamp> kept = folder_->stamp(slot);
            if (!kept && has_never_left(*entry)) {
                continue;
            }
            FileStamp whole = kept.value_or(FileStamp());
            whole += stamp_of_kept(planner_.plan().kept, entry->name);
            if (!kept || !whole.has_size_of(entry->stamp)) {
                return false;
            }
            steps.push_back({.action = Action::Return,
                             .name = entry->name,
                             .save = entry->save,
                             .bytes = kept->bytes,
                             .commit_marker = entry->commit_marker,
                             .stamp = *kept,
                             .from = slot});
        }
        require_vacant(key, entries, steps);
        if (key.starts_with('/')) {
            std::ranges::move(steps, std::back_inserter(planner_.plan().steps));
        } else if (!steps.empty()) {
            const bool is_partly_here = std::ranges::count(change_.kept, key, &KeptFile::save) > 0;
            const Save* present = is_partly_here ? target_->run.find(key) : nullptr;
            Save save =
                present != nullptr
                    ? *present
                    : save_in(steps[0].from.substr(0, steps[0].from.size() - steps[0].name.size() - 1), key);
            save.state = steps.size() < entries.size() || folder_->has(key) || is_partly_here
                             ? SaveState::Complete
                             : save.state;
            planner_.add(std::move(save), std::move(steps));
        }
        return true;
    }

    /// A newer save with the same name would mix with the returning one, even if their file names differ.
    void require_vacant(const std::string& key, const Entries& entries,
                        const std::vector<Step>& steps) const {
        std::vector<std::string> names = target_->run.find(key) != nullptr && !steps.empty()
                                             ? target_->run.find(key)->files
                                             : std::vector<std::string>();
        std::erase_if(names, [&](const std::string& name) {
            const auto kept = kept_.lower_bound(name + "/");
            return kept_.contains(name) || (kept != kept_.end() && is_within(*kept, name)) ||
                   std::ranges::any_of(entries,
                                       [&name](const Step* entry) { return is_within(entry->name, name); });
        });
        std::ranges::transform(steps, std::back_inserter(names), &Step::name);
        for (const std::string& name : names) {
            if (folder_->has(name) && !vacated_.contains(name)) {
                throw refusal(
                    fmt::format("another {} has been written since, and nothing is put back over it", name),
                    change_.kept.empty()
                        ? fmt::format(
                              "The earlier one stays in {}. Delete the later one, then undo change {}.",
                              folder_of(steps[0].from), change_.number)
                        : fmt::format(
                              "Keep it: {} has only those files of the earlier one that were replaced.",
                              folder_of(steps[0].from)));
            }
        }
    }

    /// The save as it will be after it is put back.
    Save save_in(const std::string& place, const std::string& name) {
        const auto [listing, is_new] = listings_.try_emplace(place);
        if (is_new && target_->layout != nullptr) {
            const SnapshotStorage snapshot(folder_->storage());
            listing->second = target_->layout->list(snapshot, *folder_ / place, context_.job());
        }
        const std::optional<Run>& kept = listing->second;
        // A relative link leads nowhere while it is in the trash.
        Save save = kept && kept->find(name) != nullptr
                        ? *kept->find(name)
                        : Save{.name = name, .path = name, .time = change_.time};
        save.path =
            join_path(folder_->path(),
                      save.path.substr(save.path.starts_with('/') ? (*folder_ / place).size() + 1 : 0));
        return save;
    }

    void take_back_other_pointer(const Step& step) {
        const bool points_outside =
            step.before && target_->policy()->points_outside(folder_->storage(),
                                                             *folder_ / folder_of(step.name), *step.before);
        const bool is_still_ours = folder_->read_text(step.name) == step.after;
        if (!points_outside) {
            planner_.pointer_undo().others.push_back({.name = step.name,
                                                      .text = step.before,
                                                      .resumed = change_.resumed_before,
                                                      .is_still_ours = is_still_ours});
        }
        if (is_still_ours && change_.resumed_before && target_->policy()->pointer().empty()) {
            planner_.resume_from(*change_.resumed_before);
        }
    }

    void take_back_pointer() {
        Entries steps;
        for (const JournalRecord::Entry& step : change_.steps) {
            if (step.action == Action::Point && target_->policy() != nullptr) {
                step.name == target_->policy()->pointer() ? steps.push_back(&step)
                                                          : take_back_other_pointer(step);
            }
        }
        if (steps.empty()) {
            return;
        }
        const std::optional<std::string>& before = steps.front()->before;
        const std::optional<std::string> present = folder_->read_text(steps.front()->name);
        const bool is_still_ours = std::ranges::count(steps, present, &Step::after) > 0;
        const Run after{.saves = planner_.saves_after()};
        const auto is_there = [&after](const std::optional<std::string>& name) {
            return name && after.find(*name) != nullptr && after.find(*name)->state == SaveState::Complete;
        };
        const bool points_outside =
            before && target_->policy()->points_outside(folder_->storage(), folder_->path(), *before);
        if (change_.resumed_before && (is_still_ours || !is_there(target_->run.pointed_at))) {
            planner_.resume_from(*change_.resumed_before);
        }
        // Training would delete saves that the old text lists in another folder, such as a copied run's
        // original.
        if (is_still_ours && (!change_.resumed_before || is_there(change_.resumed_before)) &&
            !points_outside) {
            planner_.pointer_undo().restored.emplace(before);
        } else {
            planner_.pointer_undo().merged = before.value_or("");
        }
    }

    const EditTarget* target_;
    const Folder* folder_;
    JournalRecord change_;
    Planner planner_;
    ReadContext context_;
    /// Keyed by the save's name. An entry that belongs to no save is keyed by "/" and its own name.
    std::map<std::string, Entries> arrived_;
    std::map<std::string, Entries> left_;
    std::set<std::string> vacated_;
    std::set<std::string> kept_;
    /// The saves in each area of the ledger.
    std::map<std::string, std::optional<Run>> listings_;
};

/// After an undo has been undone, the change's files are those that the last such undo has moved.
JournalRecord latest_record_of(const Ledger& ledger, const Trash& trash, const PastChange& change) {
    JournalRecord latest = ledger.read(change.number);
    for (const PastChange& later : trash.changes) {
        if (later.is_undo && later.number > latest.number) {
            if (JournalRecord record = ledger.read(later.number); record.undoes == latest.number) {
                latest = std::move(record);
            }
        }
    }
    latest.title = change.title;
    return latest;
}

/// Each change in place needs the files that it kept, so the changes to one save are undone newest first.
void require_no_later_edit(const Ledger& ledger, const Trash& trash, const JournalRecord& change) {
    const auto shares_a_save = [](const JournalRecord& a, const JournalRecord& b) {
        return !a.kept.empty() && std::ranges::any_of(b.steps, [&a](const Step& step) {
            return step.leaves() && step.save == a.kept[0].save;
        });
    };
    for (const PastChange& later : trash.changes | std::views::reverse) {
        if (later.is_undo || later.is_undone || later.trashed.empty() || later.number <= change.number) {
            continue;
        }
        if (const JournalRecord record = ledger.read(later.number);
            shares_a_save(change, record) || shares_a_save(record, change)) {
            throw bad_request_for(
                trash.folder,
                fmt::format("\"{}\" cannot be undone yet, because change {} has changed that save since",
                            change.title, later.number),
                Hint(Remedy::Undo, "undoes that one first", fmt::format("--change {}", later.number)));
        }
    }
}

}  // namespace

Plan plan_undo(const EditTarget& target, UndoOptions which, JobContext& job) {
    const std::optional<std::uint64_t> number = which.change;
    if (!target.ledger.pending().empty()) {
        throw Error(Error::Kind::Conflict,
                    {.file = target.run.folder,
                     .cause = "a change is under way here, or was interrupted",
                     .hint = Hint(Remedy::Recover, "finishes an interrupted one or rolls it back")});
    }
    const Trash trash = read_trash(target.ledger);
    const auto named = std::ranges::find(trash.changes, number, &PastChange::number);
    const PastChange* change = named != trash.changes.end() ? &*named : nullptr;
    change = number ? change : trash.last_change();
    if (change == nullptr || change->is_undone) {
        throw bad_request_for(target.run.folder,
                              number ? fmt::format("change {} {}", *number,
                                                   change == nullptr ? "does not exist" : "is undone already")
                                     : "there is no change to undo");
    }
    JournalRecord recorded = latest_record_of(target.ledger, trash, *change);
    require_no_later_edit(target.ledger, trash, recorded);
    const auto is_an_increment = [](const Step& step) {
        return step.leaves() && folder_of(step.name).starts_with('.');
    };
    if (change != trash.last_change() && !which.force &&
        std::ranges::any_of(recorded.steps, is_an_increment)) {
        throw needs_force(target.run.folder,
                          "this would bring back increments whose base a later change may have removed",
                          "Undo the later changes first." + Hint(Remedy::Force, "goes ahead"));
    }
    return Undoer(target, std::move(recorded), job).plan(which.force);
}

}  // namespace ckptscope
