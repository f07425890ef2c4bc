#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace ckptscope {

/// A framework-specific option for a run's next save. The CLI flag and the dialog control are built from it.
struct RunOption {
    /// The command-line name, such as "save-only-one".
    std::string_view name;
    /// The label in the desktop app, such as "Keep only one pass".
    std::string_view label;
    std::string_view help;
    /// The value's name in the usage text. The value must be at least 1. Empty for a flag.
    std::string_view placeholder;
};

/// The value of each `RunOption` that the user gave, by name. A flag has the value 1.
using RunOptions = std::map<std::string, std::uint64_t, std::less<>>;

struct Destination {
    enum class Kind : std::uint8_t {
        /// Write a new checkpoint. An existing one is never overwritten.
        Out,
        /// Write a run's next save, with its framework's usual name, commit marker and state file entry.
        Into,
        /// Replace the base checkpoint. The files that change go to the trash.
        InPlace,
    };

    Kind kind = Kind::Out;
    /// The checkpoint for `Out`, and the run for `Into`.
    std::string path;
    /// `--force`: overrides the safety checks that allow it.
    bool force = false;

    // These apply only to `Into`. `keeps_counter` leaves the stored step counter unchanged.
    std::optional<std::uint64_t> step;
    std::optional<std::uint64_t> keep_last;
    bool keeps_counter = false;
    RunOptions options;
};

}  // namespace ckptscope
