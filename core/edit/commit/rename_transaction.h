#pragma once

#include "core/edit/commit/ledger.h"

namespace ckptscope {

/// The renames that make a staged change visible in the run. Their progress is derived from the folder's
/// contents and never recorded, so it is known after any crash and on a full disk.
///
/// The *pivot* is the first rename that removes something or changes a pointer. Before it, the framework sees
/// the old run, and recovery rolls the change back. From the pivot on, recovery finishes the change.
class RenameTransaction {
public:
    enum class Outcome : std::uint8_t {
        Finished,
        RolledBack,
        /// Another program interfered, so the change stays half done. Undo reverts it.
        Abandoned,
    };

    /// Both must outlive the transaction.
    RenameTransaction(const Ledger& ledger, const JournalRecord& change);

    /// Makes the folders that the renames need, and enters the change in the journal.
    void begin() const;
    /// Makes the renames that are left, each only if its entry is as planned, and ends the change.
    void finish() const;
    /// Finishes, rolls back or abandons an interrupted change.
    Outcome settle() const;

    /// Where the text of the pointer of step number `step` is staged.
    static std::string staged_pointer(const Ledger& ledger, std::uint64_t change, std::size_t step);

private:
    struct Move {
        enum class Kind : std::uint8_t {
            Arrival,
            Departure,
            Exchange,
            /// A file is hard-linked or copied into the trash.
            Backup,
            /// Files get second names, in a spare or in the folder that replaces theirs, until the change
            /// ends.
            Link,
            /// The new file is renamed over an old one that has been backed up.
            Replacement,
            Pointer,
        };

        Kind kind;
        std::string from;
        std::string to;
        const JournalRecord::Entry* step;
    };

    void add_swap(const JournalRecord::Entry& old, const JournalRecord::Entry& next);
    std::string origin_of(const Step& step) const;
    bool is_done(const Move& move) const;
    bool is_the_successor(const std::string& name, const JournalRecord::Entry& old) const;
    void add_links(const JournalRecord::Entry& step);
    void link_or_copy(const std::string& file, const std::string& place) const;
    void link(const Move& move) const;
    void unlink_kept_files(const std::string& place, const std::string& name) const;
    bool starts_a_batch(std::size_t index) const;
    bool must_wait_for_earlier(std::size_t index) const;
    void make(const Move& move) const;
    void repoint(const Move& move) const;
    void restore_save_times() const;
    void roll_back() const;
    void end() const;

    const Ledger* ledger_;
    const Folder* folder_;
    const JournalRecord* change_;
    std::vector<Move> moves_;
    std::size_t pivot_ = 0;
    /// Once the renames have begun, the user's job cannot cancel them.
    mutable JobContext uncancellable_;
};

/// Throws unless the entry is as the plan saw it.
void require_unchanged(const Folder& folder, const std::string& name, const FileStamp& stamp);

Error changed_since_planned(std::string path);

}  // namespace ckptscope
