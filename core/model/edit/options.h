#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

// How saves are to be deleted, pruned or brought back.
namespace ckptscope {

struct RemoveOptions {
    /// Free the space at once, with no way back.
    bool is_permanent = false;
    /// Delete even the last good save, a save that a pointer names, or a folder with other files in it.
    bool force = false;
};

/// A save stays if any rule keeps it.
struct RetentionRules {
    struct Best {
        std::uint64_t count = 1;
        /// The tag of a logged scalar.
        std::string metric;
        bool is_highest = false;
    };

    /// Keep this many of the newest saves.
    std::optional<std::uint64_t> last;
    /// Keep saves whose step is divisible by this.
    std::optional<std::uint64_t> every;
    /// Keep saves at most this many hours older than the newest.
    std::optional<double> hours;
    std::optional<Best> best;
    /// Keep the saves of these names, each for its reason.
    std::map<std::string, std::string> named;
};

struct PruneOptions {
    RetentionRules rules;
    bool is_permanent = false;
};

struct UndoOptions {
    /// The number of the change to undo; by default the last change that has not been undone.
    std::optional<std::uint64_t> change;
    /// Undo even if the change wrote the run's last complete save.
    bool force = false;
};

}  // namespace ckptscope
