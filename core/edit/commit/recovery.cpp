#include "core/edit/commit/recovery.h"

#include <fmt/format.h>

#include "core/edit/commit/lease.h"
#include "core/edit/commit/rename_transaction.h"

namespace ckptscope {
namespace {

/// After a change was abandoned, the framework may still resume from its spare copy.
bool is_spare_in_use(const Ledger& ledger, std::uint64_t number) {
    if (!ledger.folder().has(ledger.record(number))) {
        return false;
    }
    const std::string spare = ledger.area(Ledger::Area::Spare, number);
    return std::ranges::any_of(ledger.read(number).steps, [&](const Step& step) {
        return step.action == Step::Action::Point &&
               ledger.folder().read_text(step.name).value_or("").find(spare) != std::string::npos;
    });
}

std::string_view ending_of(RenameTransaction::Outcome outcome) {
    switch (outcome) {
        case RenameTransaction::Outcome::Finished: return "is now finished";
        case RenameTransaction::Outcome::RolledBack: return "is rolled back";
        case RenameTransaction::Outcome::Abandoned:
            return "stays half done, since its files have changed meanwhile. Undo reverts the part that was "
                   "done";
    }
    return {};
}

}  // namespace

void sweep(const Ledger& ledger) {
    const Folder& folder = ledger.folder();
    if (folder.has(ledger.journal())) {
        // Otherwise a power cut could restore a pending record without the files that show its progress.
        folder.sync(ledger.journal());
    }
    for (const std::uint64_t number : ledger.numbers_in(Ledger::Area::Spare)) {
        if (!is_spare_in_use(ledger, number)) {
            folder.remove_all(ledger.area(Ledger::Area::Spare, number));
        }
    }
    for (const std::uint64_t number : ledger.numbers_in(Ledger::Area::Staging)) {
        folder.remove_all(ledger.area(Ledger::Area::Staging, number));
    }
    ledger.tidy();
}

std::vector<std::string> settle(const Ledger& ledger) {
    std::vector<std::string> reports;
    if (Lease::is_held_by_another(ledger)) {
        return reports;
    }
    const bool was_unsettled = !ledger.numbers_in(Ledger::Area::Staging).empty();
    for (const std::uint64_t number : ledger.pending()) {
        const JournalRecord change = ledger.read(number);
        reports.push_back(fmt::format("The interrupted change \"{}\" {}.", change.title,
                                      ending_of(RenameTransaction(ledger, change).settle())));
    }
    try {
        sweep(ledger);
    } catch (const Error& error) {
        // Leftovers of a change that has ended do not block later changes.
        const auto has_ended = [&ledger](std::uint64_t number) { return number < ledger.next_number(); };
        if (error.kind() != Error::Kind::Forbidden ||
            !std::ranges::all_of(ledger.numbers_in(Ledger::Area::Staging), has_ended)) {
            throw;
        }
        reports.push_back(fmt::format(
            "{} It is left over from an earlier change, and its owner can delete it.", error.what()));
    }
    if (was_unsettled && reports.empty()) {
        reports.emplace_back("The files left behind by an interrupted change were removed.");
    }
    return reports;
}

std::vector<std::string> recover(const Folder& folder) {
    std::vector<std::string> reports;
    if (const std::unique_ptr<Lock> lock = folder.has(kDeletingName) ? Ledger(folder).try_lock() : nullptr) {
        folder.remove_all(std::string(kDeletingName));
    }
    for (const Ledger& ledger : Ledger::all_in(folder)) {
        if (const std::unique_ptr<Lock> lock = ledger.is_unsettled() ? ledger.try_lock() : nullptr) {
            std::ranges::move(settle(ledger), std::back_inserter(reports));
        }
    }
    return reports;
}

}  // namespace ckptscope
