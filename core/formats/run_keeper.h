#pragma once

#include <map>
#include <set>

#include "core/io/storage.h"
#include "core/model/checkpoint.h"
#include "core/model/run.h"

namespace ckptscope {

/// A choice that one framework offers for a run's next save. Both programs render it from this.
struct RunOption {
    /// "save-only-one"
    std::string_view name;
    /// For the window: "Keep only one pass".
    std::string_view label;
    std::string_view help;
    /// What stands for its number in the usage, which is 1 or more. Empty for a flag.
    std::string_view placeholder;
};

/// The options that were given, by name. A flag is 1.
using RunOptions = std::map<std::string, std::uint64_t, std::less<>>;

/// A run's saves as they are to be after a change.
struct Roster {
    std::vector<Save> saves;
    /// The name of the one to resume from.
    std::string resume;
    /// If that one is to be read from another folder for now, its relative name with a slash at the end.
    std::string detour;
    /// Saves that come back, and the pointer's text from before they left.
    std::set<std::string> returning;
    std::string earlier;
};

/// A framework's rules for changing a run. It has no state, and any thread may use it.
class RunKeeper {
public:
    virtual ~RunKeeper() = default;

    virtual bool accepts(const FormatInfo& format) const = 0;
    /// Whether a folder that is no run yet becomes one of this framework by a save made from `base`.
    virtual bool starts_runs_with(const Checkpoint& /*base*/) const { return true; }
    virtual std::vector<RunOption> options() const { return {}; }

    /// What the framework would call the save of this step. The run may have none yet to go by.
    virtual std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                                  const RunOptions& options) const = 0;
    /// The name of the save that the framework's own rule removes once this one is written.
    virtual std::optional<std::string> superseded_by(std::uint64_t /*step*/,
                                                     const RunOptions& /*options*/) const {
        return std::nullopt;
    }
    /// The file that makes a save count as whole, relative to the folder that the save is in.
    virtual std::string mark_of(const Save& save) const = 0;
    /// What to do so that training goes on from this save, in whole sentences.
    virtual std::string advice(const Save& save) const = 0;
    /// Whether a resumed trainer takes its saves' numbers from a counter in the checkpoint.
    virtual bool numbers_by_counter() const { return false; }

    /// The file that tells the framework which save to resume from. Empty if there is no such thing.
    virtual std::string_view pointer() const { return {}; }
    /// The same for the increment to apply on top, if there is such a thing. Its text is of the same kind.
    virtual std::string_view increment_pointer() const { return {}; }
    /// A pointer's text for `roster`, keeping what it can of the `present` one. Nothing in it leads out of
    /// the run.
    virtual std::string repoint(const std::string& /*present*/, const Roster& /*roster*/) const { return {}; }
    /// The names of the saves that a trainer rotates away, oldest first, if the pointer has this text.
    virtual std::vector<std::string> rotated_by(const std::string& /*text*/) const { return {}; }
    /// Whether a pointer with this text names something outside `folder`.
    virtual bool leads_out(const Storage& /*storage*/, const std::string& /*folder*/,
                           const std::string& /*text*/) const {
        return false;
    }
};

}  // namespace ckptscope
