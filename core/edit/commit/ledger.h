#pragma once

#include <map>
#include <set>

#include "core/edit/commit/journal_record.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// `_ckptscope/` in a run's folder: the journal, the trash, the pins and the saves that are set aside. All
/// names are relative to the run's folder. Looking at it writes nothing.
class Ledger {
public:
    /// Each has a folder for each change that uses it.
    enum class Area : std::uint8_t { Staging, Spare, Trash, Aside };

    explicit Ledger(Folder folder, std::string root = std::string(kLedgerName));

    /// The one that lasts only while the checkpoint `name` is added to a folder, outside any run's history.
    static Ledger for_unrecorded(Folder folder, std::string_view name);
    /// The folder's own, if it has one, and those of unrecorded changes.
    static std::vector<Ledger> all_in(const Folder& folder);

    const Folder& folder() const { return folder_; }
    const std::string& root() const { return root_; }
    bool keeps_records() const { return root_ == kLedgerName; }

    std::string journal() const;
    std::string pending_record(std::uint64_t change) const;
    std::string record(std::uint64_t change) const;
    std::string area(Area area, std::uint64_t change) const;
    /// Where a new entry is put together.
    std::string staged(std::uint64_t change, std::string_view name) const;
    /// Where a step's entry goes when it leaves.
    std::string slot(std::uint64_t change, const Step& step) const;
    std::string pin(std::string_view save) const;
    std::string pinned_copy(std::string_view save) const;

    std::vector<std::uint64_t> numbers_in(Area area) const;
    /// The changes that have begun to show in the run, and have not ended.
    std::vector<std::uint64_t> pending() const;
    /// The changes that have ended, oldest first.
    std::vector<std::uint64_t> recorded() const;
    JournalRecord read(std::uint64_t change) const;
    std::uint64_t next_number() const;
    std::set<std::string> pins() const;

    /// The saves that a recorded step of this kind concerns, each with the time of the last such change.
    std::map<std::string, Time> saves_touched(bool (Step::*how)() const) const;
    /// A change is under way, or was cut off.
    bool is_unsettled() const;
    /// Null if another program is making a change here.
    std::unique_ptr<Lock> try_lock() const;
    /// Removes those of its own folders that are empty, and at last itself.
    void tidy() const;

private:
    std::string folder_for(Area area) const;
    std::vector<std::uint64_t> numbers_ending(const std::string& folder, std::string_view ending) const;
    void tidy_below(const std::string& root) const;

    Folder folder_;
    std::string root_;
};

/// Lists the saves in a folder, by the layout of one run.
using ListRun = std::function<std::optional<Run>(const std::string&)>;

/// Adds what the run's ledger knows: pins, shelved saves, and a finding for a change that was cut off.
void annotate(Run& run, const Storage& storage, const ListRun& list);

/// Says so if a change to `folder` was cut off.
std::optional<Finding> interruption_in(const Folder& folder);

}  // namespace ckptscope
