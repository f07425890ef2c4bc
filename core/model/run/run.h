#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/model/run/fault.h"

namespace ckptscope {

inline constexpr std::string_view kUnrecordedStem = "_ckptscope-out-";

/// Whether a path leads into a `_ckptscope/` folder.
bool is_in_a_ledger(std::string_view path);

/// Copying a run gives its files new times, up to this far apart and in any order.
inline constexpr std::chrono::minutes kCopyingTime{5};

enum class SaveState : std::uint8_t {
    Complete,
    /// Begun and never finished, or lacking one of its files.
    Incomplete,
    /// Listed by the framework, and gone from the disk.
    Missing,
    /// Its files could not be examined, so it may be complete.
    Unknown,
};

std::string_view name_of(SaveState state);

/// How the framework and the user rely on a save.
struct SaveUsage {
    bool is_pinned = false;
    /// The framework lists it among the saves that a trainer rotates away.
    bool is_rotated = false;
    /// False if the framework only loads its weights, and cannot resume training from it.
    bool can_resume = true;
    /// The framework would resume from it, but start the optimizer afresh.
    bool is_weights_only = false;
    /// The framework has it as its best.
    bool is_best = false;
    /// What relies on it, as a phrase such as "Lightning has it as its best".
    std::string keep_reason;
    /// The files that name it, other than those that say where training resumes.
    std::vector<std::string> pointers;
};

/// What is known of a save only once its index has been read, by `Backend::inspect_saves`.
struct SaveContents {
    std::optional<Finding> damage;
    /// Why it could not be read. The save may be intact.
    std::optional<Finding> unread;
    std::optional<std::size_t> variable_count;
    /// Equal for saves that hold the same variables.
    std::string variables_digest;
    /// Digests of the weights' names and dtypes. `weight_sizes` covers their sizes too.
    std::string weight_names;
    std::string weight_sizes;
    bool has_optimizer = false;
    /// An earlier scan found NaN or Inf in it; false means unknown. For a save that is not written yet: it
    /// may hold some, or cannot count as the last good save for another reason.
    bool has_not_finite = false;
    /// The value of its step counter, which need not be the number in its name.
    std::optional<std::uint64_t> stored_step;
    std::optional<std::uint64_t> stored_epoch;
};

/// One save, as its run's folder lists it.
struct Save : SaveUsage, SaveContents {  // NOLINT(misc-multiple-inheritance): both are plain fields
    std::string name;
    /// A short name for lists and axes: "11000", "3.002".
    std::string label;
    /// The path that opens it as a checkpoint.
    std::string path;
    /// The count in its name.
    std::optional<std::uint64_t> step;
    /// Its place on the axis that the run's scalars use.
    std::optional<double> position;
    /// Its name without counts and metrics. Empty if the name has no count or date, such as `best`.
    std::string pattern;
    SaveState state = SaveState::Complete;
    /// Why it is not complete, or anything else worth knowing, as a phrase for a message.
    std::string remark;
    /// For a save that ckptscope wrote, the title of that change, which says where the values came from.
    std::string origin;
    /// Exactly its own files and folders, by name within the run's folder.
    std::vector<std::string> files;
    /// Its folder within the run's folder, for a `ShelvedSave` or an increment.
    std::string subfolder;
    std::uint64_t bytes = 0;
    /// Its size is that of what it leads to.
    bool is_link = false;
    std::optional<Time> time;
    /// It is incomplete, and a `RunWatcher` has just seen it grow.
    bool is_being_written = false;

    // For an increment, which holds only what has changed since a full save: the name of that save. Empty if
    // the run has no full save before it.
    std::string base;
    /// The path that opens the increment replayed on its base.
    std::string replayed_path;

    bool is_increment() const { return !replayed_path.empty(); }
    bool may_be_complete() const { return state == SaveState::Complete || state == SaveState::Unknown; }
    /// Keeps the first reason.
    void mark_incomplete(std::string why);
    /// Marks it incomplete if the error means damage, and otherwise unknown.
    void mark_failed(const Error& error);
};

/// A set-aside save or a pinned copy, kept in `_ckptscope/` where no trainer looks. Its `files` are relative
/// to the run's folder.
struct ShelvedSave : Save {
    enum class Shelf : std::uint8_t { SetAside, PinnedCopy };

    Shelf shelf = Shelf::SetAside;
    /// The number of the change that set it aside.
    std::uint64_t change = 0;
};

/// Examples: "set aside", "pinned copy"
std::string_view name_of(ShelvedSave::Shelf shelf);

/// One logged scalar over training, such as the loss.
struct ScalarSeries {
    struct Point {
        double position = 0;
        double value = 0;
    };

    std::string name;
    /// In ascending order of position. Values may be NaN or infinite.
    std::vector<Point> points;
};

struct RunLog {
    std::vector<ScalarSeries> series;
    Findings findings;
    /// The files that the series may come from. They may be more private than the saves.
    std::vector<std::string> sources;
};

/// How a framework finds the save to resume from.
enum class Resuming : std::uint8_t {
    /// It does not: the user names one.
    ByName,
    /// A state file, a link, or a copy such as `last.ckpt` leads to it.
    ByPointer,
    /// It takes the highest number, and looks at nothing else.
    Highest,
    /// It takes the highest number that has its commit marker.
    HighestCommitted,
};

/// A snapshot of a folder's saves.
struct Run {
    /// The display name, such as "TensorFlow".
    std::string_view framework;
    /// What the axis counts: "step", "pass".
    std::string_view unit;
    std::string folder;
    /// Listed in training order.
    std::vector<Save> saves;
    Resuming resuming = Resuming::ByName;
    /// The name of the save that the framework itself would load.
    std::optional<std::string> resume;
    /// The name of the save in the framework's state file, whether or not the save exists.
    std::optional<std::string> pointed_at;
    /// How to resume, or why nothing would be, in whole sentences.
    std::string resume_advice;
    Findings findings;
    std::vector<ShelvedSave> shelved;
    /// Listed in training order.
    std::vector<Save> increments;
    /// The increment that the state file names, and the one that the framework would apply to `resume`.
    std::optional<std::string> latest_increment;
    std::optional<std::string> resume_increment;
    /// The faults that the journal has kept when saves were pruned, oldest first.
    std::vector<Fault> recorded_faults;
    /// The state file is unusable, or points outside the run. `resume-from` repairs it.
    bool needs_repair = false;
    /// A change was interrupted, and has been neither finished nor rolled back.
    bool is_interrupted = false;

    const Save* find(std::string_view name) const;
    /// By its name, or by either of its paths.
    const Save* find_increment(std::string_view name_or_path) const;
    /// The increment that the framework would apply. Null if there is none.
    const Save* applied_increment() const { return find_increment(resume_increment.value_or("")); }
    /// The save that the framework would load. Null if there is none.
    const Save* resumed() const { return resume ? find(*resume) : nullptr; }
    const Save* find_save_or_increment(std::string_view name) const {
        const Save* save = find(name);
        return save != nullptr ? save : find_increment(name);
    }
    /// Each save followed by its increments, after those that have no base.
    std::vector<const Save*> with_increments() const;
    /// The framework resumes from the save with the highest number.
    bool resumes_by_number() const {
        return resuming == Resuming::Highest || resuming == Resuming::HighestCommitted;
    }
    const Save* newest_complete() const;
    /// The save that the folder opens as: the one to resume from if complete, else the newest complete.
    const Save* representative() const;
    /// A link such as `last.ckpt` adds nothing.
    std::uint64_t bytes() const;
    /// `resume_advice`, and a warning if that save is known to hold NaN or Inf.
    std::string advice(bool has_not_finite = false) const;
};

/// Whether nothing has been written to a save between two listings.
bool is_unchanged(const Save& before, const Save& after);

/// The step of a run's next save, if it is made from the checkpoint at `base_path`. Nullopt if no save has a
/// step.
std::optional<std::uint64_t> next_step(const Run& run, std::string_view base_path);

}  // namespace ckptscope
