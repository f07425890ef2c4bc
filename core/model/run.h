#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/text.h"

namespace ckptscope {

/// The folder in a run that holds its journal, trash and pins. All else that ckptscope leaves beside
/// checkpoints has a name that starts with this.
inline constexpr std::string_view kLedgerName = "_ckptscope";

enum class SaveState : std::uint8_t {
    Complete,
    /// Begun and never finished, or lacking one of its files.
    Incomplete,
    /// Listed by the framework, and gone from the disk.
    Missing,
};

std::string_view name_of(SaveState state);

struct Save {
    std::string name;
    /// A short name for lists and axes: "11000", "3.002".
    std::string label;
    /// What opens it as a checkpoint.
    std::string path;
    /// The number in its name.
    std::optional<std::uint64_t> step;
    /// Its place on the axis that the run's scalars use.
    std::optional<double> position;
    SaveState state = SaveState::Complete;
    /// Why it is not complete, or anything else worth knowing, as a clause.
    std::string remark;
    /// Exactly its own files and folders, by name within the run's folder.
    std::vector<std::string> files;
    std::uint64_t bytes = 0;
    std::optional<Time> time;
    bool is_pinned = false;
    /// The framework lists it among the saves that a trainer rotates away.
    bool is_rotated = false;
    /// False for a save that the framework loads as weights only, and never goes on from.
    bool can_resume = true;
    /// Its name gives its place in training and its `position`, though perhaps no step.
    bool is_placed_by_name = false;
    /// Why no rule prunes it, and deleting it is warned of, as a clause.
    std::string worth;
    /// It is incomplete, and a `Follower` has just seen it grow.
    bool is_being_written = false;

    // Known only once the save's index has been read, by `Workspace::inspect_saves`.
    std::optional<Finding> damage;
    std::optional<std::size_t> variable_count;
    /// Equal for saves that hold the same variables.
    std::string outline;
    /// The value of its step counter, which need not be the number in its name.
    std::optional<std::uint64_t> stored_step;
};

/// A save that ckptscope keeps for a run, where no trainer looks. Its `files` are relative to the run's
/// folder.
struct ShelvedSave : Save {
    enum class Shelf : std::uint8_t { SetAside, PinnedCopy };

    Shelf shelf = Shelf::SetAside;
    /// The number of the change that set it aside.
    std::uint64_t change = 0;
};

/// "set aside", "pinned copy"
std::string_view name_of(ShelvedSave::Shelf shelf);

/// What has changed since a full save. It is a whole model only together with that one.
struct Increment : Save {
    /// The name of that save. Empty if the run has none before it.
    std::string base;
    /// What opens it replayed on its base.
    std::string replayed_path;
};

/// One logged figure over training, such as the loss.
struct Series {
    struct Point {
        double position = 0;
        double value = 0;
    };

    std::string name;
    /// In ascending order of position. Values may be NaN or infinite.
    std::vector<Point> points;
};

/// A snapshot of a folder's saves.
struct Run {
    /// For people: "TensorFlow".
    std::string_view framework;
    /// What the axis counts: "step", "pass".
    std::string_view unit;
    std::string folder;
    /// In training order, which is never the order of file times.
    std::vector<Save> saves;
    /// The name of the save that the framework itself would load.
    std::optional<std::string> resume;
    /// The name of the save that the framework's own record gives, whether or not it would be found.
    std::optional<std::string> pointed_at;
    /// How to resume, or why nothing would be, in whole sentences.
    std::string resume_advice;
    Findings findings;
    std::vector<ShelvedSave> shelved;
    /// In training order.
    std::vector<Increment> increments;
    /// The name of the one that the framework's record gives, and of the one that it would apply to `resume`.
    std::optional<std::string> latest_increment;
    std::optional<std::string> resume_increment;
    /// The framework's own record is of no use, or leads out of the run. Resuming from a save mends it.
    bool needs_repair = false;
    /// A change was cut off, and has been neither finished nor rolled back.
    bool is_interrupted = false;

    const Save* find(std::string_view name) const;
    /// By its name, or by either of its paths.
    const Increment* find_increment(std::string_view name_or_path) const;
    const Save* find_save_or_increment(std::string_view name) const {
        const Save* save = find(name);
        return save != nullptr ? save : find_increment(name);
    }
    /// Each save followed by its increments, after those that have no base.
    std::vector<const Save*> with_increments() const;
    const Save* newest_complete() const;
    /// The save that the folder stands for: the one to resume from if complete, else the newest complete.
    const Save* representative() const;
    std::uint64_t bytes() const;
};

}  // namespace ckptscope
