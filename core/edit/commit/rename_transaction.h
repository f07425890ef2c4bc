#pragma once

#include "core/edit/commit/ledger.h"

namespace ckptscope {

/// The renames that make a staged change show in the run. How far they have got is read off the folder and
/// never written down, so it is known after any crash and on a full disk.
///
/// The *pivot* is the first of them that takes something away or repoints the framework. Before it, the
/// framework sees the old run and a change is rolled back; from it on, a change is finished.
class RenameTransaction {
public:
    enum class Outcome : std::uint8_t {
        Finished,
        RolledBack,
        /// Another program got in the way, so it stays as far as it had got. Undo takes that back.
        Abandoned,
    };

    /// Both must outlive the publication.
    RenameTransaction(const Ledger& ledger, const JournalRecord& change);

    /// Makes the folders that the renames need, and enters the change in the journal.
    void begin() const;
    /// Makes the renames that are left, each only if its entry is as planned, and ends the change.
    void finish() const;
    /// Ends a change that was cut off, one way or the other.
    Outcome settle() const;

    /// Where the text of the pointer of step number `step` is staged.
    static std::string staged_pointer(const Ledger& ledger, std::uint64_t change, std::size_t step);

private:
    struct Move {
        enum class Kind : std::uint8_t {
            Arrival,
            Departure,
            Exchange,
            /// A file gets a second name, or a copy, in the trash.
            Backup,
            /// A file that has its backup is renamed over.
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
    void back_up(const Move& move) const;
    bool starts_a_batch(std::size_t index) const;
    bool must_wait_for_earlier(std::size_t index) const;
    void make(const Move& move) const;
    void repoint(const Move& move) const;
    void roll_back() const;
    void end() const;

    const Ledger* ledger_;
    const Folder* folder_;
    const JournalRecord* change_;
    std::vector<Move> moves_;
    std::size_t pivot_ = 0;
};

/// Throws unless the entry is as the plan saw it.
void require_unchanged(const Folder& folder, const std::string& name, const FileStamp& stamp);

Error changed_since_planned(std::string path);

}  // namespace ckptscope
