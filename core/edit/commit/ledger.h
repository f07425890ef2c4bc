#pragma once

#include <map>
#include <set>

#include "core/edit/commit/journal_record.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// `_ckptscope/` in a run's folder: the journal, the trash, the pins and the saves that are set aside. All
/// names are relative to the run's folder. Reading it writes nothing.
class Ledger {
public:
    /// Each area has one subfolder for each change that uses it.
    enum class Area : std::uint8_t { Staging, Spare, Trash, Aside };

    explicit Ledger(Folder folder, std::string root = std::string(kLedgerName));

    /// A temporary ledger, used while the checkpoint `name` is added to a folder without a journal record.
    static Ledger for_unrecorded(Folder folder, std::string_view name);
    /// The folder's own ledger, if it has one, and the temporary ledgers of unrecorded changes.
    static std::vector<Ledger> all_in(const Folder& folder);

    const Folder& folder() const { return folder_; }
    const std::string& root() const { return root_; }
    bool keeps_records() const { return root_ == kLedgerName; }

    std::string journal() const;
    std::string pending_record(std::uint64_t change) const;
    std::string record(std::uint64_t change) const;
    std::string area(Area area, std::uint64_t change) const;
    /// Where a new file or folder is written before it is moved into the run.
    std::string staged(std::uint64_t change, std::string_view name) const;
    /// Where the file or folder that `step` brings into the run lies until then.
    std::string origin(std::uint64_t change, const Step& step) const;
    /// Where the file or folder that `step` removes is moved to.
    std::string slot(std::uint64_t change, const Step& step) const;
    std::string pin(std::string_view save) const;
    std::string pinned_copy(std::string_view save) const;

    std::vector<std::uint64_t> numbers_in(Area area) const;
    /// The changes that may be partly visible in the run, and have not ended.
    std::vector<std::uint64_t> pending() const;
    /// The changes that have ended, oldest first.
    std::vector<std::uint64_t> recorded() const;
    JournalRecord read(std::uint64_t change) const;
    std::uint64_t next_number() const;
    std::set<std::string> pins() const;

    /// The saves with a recorded step for which `how` is true, each with the time of the last such change.
    std::map<std::string, Time> saves_touched(bool (Step::*how)() const) const;
    /// A change is in progress, or was interrupted.
    bool is_unsettled() const;
    /// Null if another program is making a change here.
    std::unique_ptr<Lock> try_lock() const;
    /// Removes the ledger's empty folders, and the ledger itself if it is then empty.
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

/// Adds what the ledger knows to `run`: pins, set-aside saves, pinned copies, and a finding for an
/// interrupted change.
void annotate(Run& run, const Storage& storage, const ListRun& list);

/// A warning if a change to `folder` was interrupted.
std::optional<Finding> interruption_in(const Folder& folder);

}  // namespace ckptscope
