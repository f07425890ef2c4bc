#pragma once

#include "core/io/folder.h"
#include "core/model/edit/new_file.h"
#include "core/model/run/fault.h"

namespace ckptscope {

/// What the user should know before confirming a plan, in whole sentences.
struct Remarks {
    std::vector<std::string> notes;
    std::vector<std::string> warnings;

    void add(const Remarks& more);
};

/// What happens to one file or folder. Names are relative to the plan's folder.
struct Step {
    enum class Action : std::uint8_t {
        /// A new file or folder is written.
        Write,
        /// An entry comes back from the trash, or from where it was set aside.
        Return,
        /// A second name of an arriving entry, for the framework to resume from while the entry moves in.
        Spare,
        /// The file that tells the framework where to resume is rewritten or removed.
        Point,
        Trash,
        SetAside,
        /// Permanently, without the trash.
        Delete,
    };

    Action action = Action::Write;
    std::string name;
    /// The save that the entry is a part of, if it is.
    std::string save;
    std::uint64_t bytes = 0;
    /// A few words: "from model.ckpt-10", "no rule keeps it".
    std::string reason;
    /// The save's commit marker, if it is this entry or inside it. It is added last and removed first.
    std::string commit_marker;
    /// The stamp of the existing entry, as it was when the plan was made.
    FileStamp stamp;
    /// The part of `bytes` that stays on the disk, because those files have other hard links.
    std::uint64_t bytes_linked = 0;
    /// For a file that is removed: the next step brings its replacement, and the name must always exist.
    bool is_swapped = false;
    /// For a folder that replaces another: a temporary name under which the framework finds it meanwhile.
    std::string other_name;
    /// For such a folder: training resumes from exactly this name, so the name must always exist.
    bool needs_exchange = false;
    /// Where a returning entry is.
    std::string from;
    /// For `Write`: the entry itself, or the files in it.
    std::vector<NewFile> files;
    /// The path whose permissions a new folder or pointer takes.
    std::string like;
    /// The time that a new folder takes.
    std::optional<Time> time;
    /// For `Point`: the file's text, or nullopt where there is no file.
    std::optional<std::string> before;
    std::optional<std::string> after;

    bool writes() const { return action == Action::Write; }
    bool arrives() const { return action == Action::Write || action == Action::Return; }
    /// The save's folder, if this is only one entry in it. A Trainer deletes the folders with the oldest
    /// times, so a change inside one must not make it look new.
    std::string_view enclosing_save() const {
        return name.starts_with(save + "/") ? save : std::string_view();
    }
    bool leaves() const { return action >= Action::Trash; }
};

/// The id in scripted output, such as "write" or "set_aside".
std::string_view name_of(Step::Action action);

/// A file of a replaced save that its new version has too. It is neither written nor moved to the trash.
struct KeptFile {
    std::string name;
    std::string save;
    FileStamp stamp;
    /// See `sample_crc_of`. It is set when the change is recorded.
    std::uint32_t sample_crc = 0;
};

/// The total of those of the files that lie in the folder `name`.
FileStamp stamp_of_kept(const std::vector<KeptFile>& files, std::string_view name);

/// Why one save stays or goes.
struct Verdict {
    std::string save;
    bool stays = true;
    std::string reason;
    std::uint64_t bytes = 0;
};

/// What a plan is about, in plain values.
struct PlanHeader : Remarks {
    enum class Kind : std::uint8_t {
        /// It enters the run's journal.
        Recorded,
        /// It adds a checkpoint outside any run's history, and leaves nothing else behind.
        Unrecorded,
        /// It empties the trash, so it must work on a full disk, without a journal.
        Purge,
    };

    /// Example: "Delete model.ckpt-100"
    std::string title;
    Kind kind = Kind::Recorded;
    std::string folder;
    /// See `Folder`.
    bool keeps_ledger_beside = false;
    /// The run's framework, if the folder is a run.
    std::string framework;
    /// Its number in the journal.
    std::uint64_t number = 0;
    /// The number of the change that it undoes.
    std::optional<std::uint64_t> undoes;
    std::vector<Verdict> verdicts;
    /// The path that opens the checkpoint that it writes.
    std::string written;
    /// The step of that checkpoint, if it is a run's next save.
    std::optional<std::uint64_t> written_step;
    /// The save that the framework resumes from, before and after.
    std::optional<std::string> resumed_before;
    std::optional<std::string> resumed_after;
    /// How to resume training afterwards, if the plan affects that. It is also in `notes`.
    std::string advice;
    /// The advice says what the title does, in the framework's terms.
    bool advice_repeats_title = false;
    /// The space on the folder's disk when the plan was made.
    Space space;
    /// For an archive, the uncompressed size. The size of the written file is then an estimate.
    std::optional<std::uint64_t> bytes_packed;
    /// About how much the commit reads from other machines, or from an object store.
    std::uint64_t bytes_streamed = 0;
    /// What it cannot write, because a damaged archive has lost it.
    Findings losses;

    void advise(const std::string& text) { notes.push_back(advice = text); }
};

/// A change to one folder, fully planned but not yet made. A dry run and the commit use the same plan.
struct Plan : PlanHeader {
    /// In the order in which they are made.
    std::vector<Step> steps;
    std::vector<KeptFile> kept;
    /// A plan that is committed first, such as an archive of what this one deletes. It may be null.
    std::shared_ptr<const Plan> prerequisite;

    /// The run's faults, if the plan deletes saves that show them. The journal keeps them for later checks.
    std::vector<Fault> faults;

    /// The paths that the new files are made from. Whoever may not read all of them may not read a new file.
    /// A plain copy of a file is limited by that file alone.
    std::vector<std::string> sources;

    /// Files that our reader expects beside the new ones. They are staged for `check`, and never committed.
    std::vector<NewFile> context;
    /// Throws unless what has been staged in this folder is a sound checkpoint.
    std::function<void(const std::string&, JobContext&)> check;
    /// Throws if the run, or a checkpoint that is read from, is no longer as it was.
    std::function<void(const Storage&, JobContext&)> confirm;

    bool is_empty() const { return steps.empty() && !undoes; }
    std::uint64_t bytes_of(Step::Action action) const;
    std::uint64_t bytes_needed() const { return bytes_of(Step::Action::Write); }
    std::uint64_t bytes_freed() const;
    bool is_permanent() const;
    /// Whether it removes or replaces a save, and so needs confirmation.
    bool takes_saves_away() const;
};

}  // namespace ckptscope
