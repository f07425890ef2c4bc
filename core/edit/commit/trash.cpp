#include "core/edit/commit/trash.h"

#include "core/edit/plan/planner.h"

namespace ckptscope {
namespace {

using Area = Ledger::Area;

void fill_in(PastChange& past, const JournalRecord& change, const Ledger& ledger) {
    past.title = change.title;
    past.time = change.time;
    past.framework = change.framework;
    past.is_undo = change.undoes.has_value();
    past.is_permanent = change.has(Step::Action::Delete);
    for (const Step& step : past.trash_bytes > 0 ? change.steps : std::vector<JournalRecord::Entry>()) {
        if (step.action == Step::Action::Trash && !step.save.empty() &&
            std::ranges::count(past.trashed, step.save) == 0 &&
            ledger.folder().has(ledger.slot(change.number, step))) {
            past.trashed.push_back(step.save);
        }
    }
}

/// Another user's files must not stop the rest of the trash from being emptied.
bool is_removable(const Folder& folder, const std::string& place, Remarks& remarks) {
    try {
        folder.require_removable(place);
        return true;
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Forbidden) {
            throw;
        }
        remarks.warnings.push_back(std::string(error.what()) + " So " + place + " stays.");
        return false;
    }
}

}  // namespace

Trash read_trash(const Ledger& ledger) {
    std::set<std::uint64_t, std::greater<>> numbers;
    for (const std::vector<std::uint64_t>& some : {ledger.recorded(), ledger.numbers_in(Area::Trash)}) {
        numbers.insert(some.begin(), some.end());
    }
    const auto bytes_in = [&ledger](Area area, std::uint64_t number) {
        return ledger.folder().stamp(ledger.area(area, number)).value_or(FileStamp()).bytes;
    };
    Trash trash{.folder = ledger.folder().path()};
    std::set<std::uint64_t> undone;
    for (const std::uint64_t number : numbers) {
        PastChange past{.number = number,
                        .title = "A change whose record cannot be read",
                        .is_undone = undone.contains(number),
                        .trash_bytes = bytes_in(Area::Trash, number),
                        .aside_bytes = bytes_in(Area::Aside, number)};
        try {
            const JournalRecord change = ledger.read(number);
            fill_in(past, change, ledger);
            if (change.undoes && !past.is_undone) {
                undone.insert(*change.undoes);
            }
        } catch (const Error&) {
            // Ignored: its trash still takes space, and can be emptied.
        }
        trash.changes.push_back(std::move(past));
    }
    std::ranges::reverse(trash.changes);
    return trash;
}

Plan plan_emptying(const EditTarget& target) {
    Planner planner(target, "Empty the trash");
    Plan& plan = planner.plan();
    plan.kind = Plan::Kind::Purge;
    // Recovery works out an unfinished change's progress from what is in the trash.
    std::set<std::uint64_t> in_use;
    for (const std::uint64_t number : target.ledger.pending()) {
        in_use.insert({number, target.ledger.read(number).undoes.value_or(number)});
    }
    for (const PastChange& change : read_trash(target.ledger).changes) {
        const std::string place = target.ledger.area(Area::Trash, change.number);
        if (!in_use.contains(change.number) && target.folder().has(place) &&
            is_removable(target.folder(), place, plan)) {
            plan.steps.push_back(departure_of(target.folder(), place, Step::Action::Delete));
            plan.steps.back().reason =
                change.trashed.size() > 2 ? count_of(change.trashed.size(), "save") : listed(change.trashed);
        }
    }
    if (plan.steps.empty() && plan.warnings.empty()) {
        plan.notes.emplace_back("The trash is empty.");
    }
    return std::move(planner).finish();
}

}  // namespace ckptscope
