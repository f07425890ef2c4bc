#include "core/edit/commit/ledger.h"

#include <fmt/format.h>

#include "core/analysis/scan/cache.h"
#include "core/base/path.h"
#include "core/edit/commit/lease.h"

namespace ckptscope {
namespace {

constexpr std::array<std::string_view, 4> kAreaNames = {"staging", "spare", "trash", "aside"};
constexpr std::string_view kPending = ".pending";
constexpr std::string_view kDone = ".done";
constexpr std::string_view kPin = ".pin";

std::string numbered(const std::string& folder, std::uint64_t change, std::string_view ending = {}) {
    return fmt::format("{}/{:06}{}", folder, change, ending);
}

void shelve(Run& run, const Folder& folder, const std::string& place, ShelvedSave::Shelf shelf,
            std::uint64_t change, const ListRun& list) {
    const std::optional<Run> inside = folder.has(place) ? list(folder / place) : std::nullopt;
    std::vector<Save> saves = inside ? inside->saves : std::vector<Save>();
    if (inside) {
        saves.insert(saves.end(), inside->increments.begin(), inside->increments.end());
    }
    for (const Save& save : saves) {
        if (save.state == SaveState::Missing) {
            continue;  // A shelved save may name a best one that has stayed in the run.
        }
        ShelvedSave& shelved = run.shelved.emplace_back(ShelvedSave{save, shelf, change});
        shelved.subfolder = save.subfolder.empty() ? place : join_path(place, save.subfolder);
        std::ranges::for_each(shelved.files, [&place](std::string& file) { file = join_path(place, file); });
    }
    for (const std::string& name : inside ? std::vector<std::string>() : folder.names_in(place)) {
        if (name.starts_with('.')) {  // Increments, without a full save.
            shelve(run, folder, join_path(place, name), shelf, change, list);
        }
    }
}

/// Whether a written entry is still in the run. A trainer may have written another save of its name since.
bool is_as_written(const JournalRecord::Entry& step, const JournalRecord& change, const Folder& folder) {
    const std::optional<FileStamp> stamp = folder.stamp(step.name);
    const bool is_a_copy = change.home != home_of(folder);
    return stamp && stamp->has_size_of(step.stamp) && (is_a_copy || stamp->modified == step.stamp.modified);
}

/// Adds the origins of the saves that ckptscope wrote, and the faults that pruning has recorded.
void add_from_journal(Run& run, const Ledger& ledger) {
    std::map<std::string, std::vector<std::pair<std::uint64_t, std::string>>> titles;
    // Each prune records its faults anew, so the newest records are enough, and listing stays quick.
    constexpr std::size_t kMostRecords = 256;
    const std::vector<std::uint64_t> numbers = ledger.recorded();
    for (const std::uint64_t number : std::span(numbers).last(std::min(numbers.size(), kMostRecords))) {
        try {
            const JournalRecord change = ledger.read(number);
            std::ranges::copy(change.faults, std::back_inserter(run.recorded_faults));
            for (auto& [save, own] : titles) {
                std::erase_if(own, [&change](const auto& title) { return title.first == change.undoes; });
            }
            for (const JournalRecord::Entry& step : change.steps) {
                if (step.writes() && run.find(step.save) != nullptr &&
                    is_as_written(step, change, ledger.folder())) {
                    titles[step.save].emplace_back(number, change.title);
                }
            }
        } catch (const Error&) {
            // Ignored: a damaged record is skipped.
        }
    }
    for (Save& save : run.saves) {
        save.origin = titles[save.name].empty() ? "" : titles[save.name].back().second;
    }
}

/// The trainer's state file may still list saves that we removed. Hide them, except the one to resume from.
void forget_removed_saves(Run& run, const Ledger& ledger) {
    if (std::ranges::count(run.saves, SaveState::Missing, &Save::state) > 0) {
        const std::map<std::string, Time> removed = ledger.saves_touched(&Step::leaves);
        std::erase_if(run.saves, [&](const Save& save) {
            return save.state == SaveState::Missing && removed.contains(save.name) &&
                   save.name != run.pointed_at;
        });
    }
}

}  // namespace

Ledger::Ledger(Folder folder, std::string root) : folder_(std::move(folder)), root_(std::move(root)) {}

Ledger Ledger::for_unrecorded(Folder folder, std::string_view name) {
    return Ledger(std::move(folder), std::string(kUnrecordedStem) + digest_of(name).substr(0, 12));
}

std::vector<Ledger> Ledger::all_in(const Folder& folder) {
    std::vector<Ledger> ledgers(folder.keeps_ledger_beside() && folder.has(kLedgerName) ? 1 : 0,
                                Ledger(folder));
    for (const std::string& name : folder.names_in({})) {
        if ((name == kLedgerName && !folder.keeps_ledger_beside()) || name.starts_with(kUnrecordedStem)) {
            ledgers.emplace_back(folder, name);
        }
    }
    return ledgers;
}

std::string Ledger::journal() const {
    return join_path(root_, "journal");
}

std::string Ledger::pending_record(std::uint64_t change) const {
    return numbered(journal(), change, kPending);
}

std::string Ledger::record(std::uint64_t change) const {
    return numbered(journal(), change, kDone);
}

std::string Ledger::folder_for(Area area) const {
    return join_path(root_, kAreaNames.at(static_cast<std::size_t>(area)));
}

std::string Ledger::area(Area area, std::uint64_t change) const {
    return numbered(folder_for(area), change);
}

std::string Ledger::staged(std::uint64_t change, std::string_view name) const {
    return fmt::format("{}/new{}{}", area(Area::Staging, change), name.empty() ? "" : "/", name);
}

std::string Ledger::origin(std::uint64_t change, const Step& step) const {
    return step.from.empty() ? staged(change, step.name) : step.from;
}

std::string Ledger::slot(std::uint64_t change, const Step& step) const {
    if (step.action == Step::Action::Delete) {
        return fmt::format("{}/doomed/{}", area(Area::Staging, change), step.name);
    }
    return join_path(area(step.action == Step::Action::SetAside ? Area::Aside : Area::Trash, change),
                     step.name);
}

std::string Ledger::pin(std::string_view save) const {
    return fmt::format("{}/pins/{}{}", root_, save, kPin);
}

std::string Ledger::pinned_copy(std::string_view save) const {
    return join_path(pin(save), "copy");
}

std::vector<std::uint64_t> Ledger::numbers_ending(const std::string& folder, std::string_view ending) const {
    std::vector<std::uint64_t> numbers;
    for (const std::string& name : folder_.names_in(folder)) {
        const std::optional<std::uint64_t> number =
            parse_number<std::uint32_t>(name.substr(0, name.find('.')));
        if (number && numbered(folder, *number, ending) == join_path(folder, name)) {
            numbers.push_back(*number);
        }
    }
    std::ranges::sort(numbers);
    return numbers;
}

std::vector<std::uint64_t> Ledger::numbers_in(Area area) const {
    return numbers_ending(folder_for(area), {});
}

std::vector<std::uint64_t> Ledger::pending() const {
    return numbers_ending(journal(), kPending);
}

std::vector<std::uint64_t> Ledger::recorded() const {
    return numbers_ending(journal(), kDone);
}

JournalRecord Ledger::read(std::uint64_t change) const {
    const std::string name = folder_.has(pending_record(change)) ? pending_record(change) : record(change);
    JournalRecord found = JournalRecord::parse(folder_.read_text(name).value_or(""), folder_ / name);
    found.number = change;
    return found;
}

std::uint64_t Ledger::next_number() const {
    std::uint64_t highest = 0;
    for (const std::vector<std::uint64_t>& numbers :
         {recorded(), pending(), numbers_in(Area::Spare), numbers_in(Area::Trash), numbers_in(Area::Aside)}) {
        highest = std::max(highest, numbers.empty() ? 0 : numbers.back());
    }
    return highest + 1;
}

std::set<std::string> Ledger::pins() const {
    std::set<std::string> saves;
    for (const std::string& name : folder_.names_in(folder_of(pin({})))) {
        if (name.ends_with(kPin)) {
            saves.insert(name.substr(0, name.size() - kPin.size()));
        }
    }
    return saves;
}

std::map<std::string, Time> Ledger::saves_touched(bool (Step::*how)() const) const {
    std::map<std::string, Time> saves;
    for (const std::uint64_t number : recorded()) {
        try {
            const JournalRecord change = read(number);
            for (const Step& step : change.steps) {
                if ((step.*how)()) {
                    saves[step.save] = change.time;
                }
            }
        } catch (const Error&) {
            // Ignored: a damaged record is skipped.
        }
    }
    return saves;
}

bool Ledger::is_unsettled() const {
    return keeps_records() ? !pending().empty() || !numbers_in(Area::Staging).empty() : folder_.has(root_);
}

std::unique_ptr<Lock> Ledger::try_lock() const {
    // Locking the run's folder itself needs no free byte. Unrecorded changes need not wait for each other.
    std::unique_ptr<Lock> lock = folder_.writer().lock(keeps_records() ? folder_.path() : folder_ / root_);
    return lock && !Lease::is_held_by_another(*this) ? std::move(lock) : nullptr;
}

void Ledger::tidy() const {
    tidy_below(root_);
}

void Ledger::tidy_below(const std::string& root) const {
    if (!folder_.has(root)) {
        return;
    }
    for (const std::string_view area_name : kAreaNames) {
        const std::string place = join_path(root, area_name);
        for (const std::uint64_t change : numbers_ending(place, {})) {
            // An entry removed from the ledger itself, such as a pin, is stored here under its full path.
            tidy_below(join_path(numbered(place, change), kLedgerName));
            for (const std::string& name : folder_.names_in(numbered(place, change))) {
                if (name.starts_with('.')) {  // Increments lie in a hidden folder, which is itself no save.
                    folder_.remove_if_empty(join_path(numbered(place, change), name));
                }
            }
            folder_.remove_if_empty(numbered(place, change));
        }
        folder_.remove_if_empty(place);
    }
    folder_.remove_if_empty(join_path(root, "pins"));
    folder_.remove_if_empty(join_path(root, "journal"));
    folder_.remove_if_empty(root);
}

std::optional<Finding> interruption_in(const Folder& folder) {
    for (const Ledger& ledger : Ledger::all_in(folder)) {
        if (ledger.is_unsettled() && ledger.try_lock()) {
            return Finding::warning(
                {.file = folder / ledger.root(),
                 .cause = "a change to this folder was interrupted",
                 .hint = "Nothing is lost. The next change finishes it or rolls it back." +
                         Hint(Remedy::Recover, "does so now")});
        }
    }
    return std::nullopt;
}

void annotate(Run& run, const Storage& storage, const ListRun& list) {
    if (storage.writer() == nullptr) {
        return;
    }
    try {
        const Ledger ledger(Folder(storage, run.folder));
        if (const std::optional<Finding> interruption = interruption_in(ledger.folder())) {
            run.is_interrupted = true;
            run.findings.push_back(*interruption);
        }
        const std::set<std::string> pins = ledger.pins();
        for (const std::uint64_t change : ledger.numbers_in(Ledger::Area::Aside)) {
            shelve(run, ledger.folder(), ledger.area(Ledger::Area::Aside, change),
                   ShelvedSave::Shelf::SetAside, change, list);
        }
        for (const std::string& save : pins) {
            shelve(run, ledger.folder(), ledger.pinned_copy(save), ShelvedSave::Shelf::PinnedCopy, 0, list);
        }
        forget_removed_saves(run, ledger);
        add_from_journal(run, ledger);
        const auto set_pinned = [&pins](Save& save) { save.is_pinned = pins.contains(save.name); };
        std::ranges::for_each(run.saves, set_pinned);
        std::ranges::for_each(run.shelved, set_pinned);
    } catch (const Error& error) {
        Problem problem = error.problem();
        problem.cause += ", so the run's pins and trash are unknown";
        run.findings.push_back(Finding::warning(std::move(problem)));
    }
}

}  // namespace ckptscope
