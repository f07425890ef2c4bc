#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace ckptscope {

/// A choice that one framework offers for a run's next save. Both programs render it from this.
struct RunOption {
    /// "save-only-one"
    std::string_view name;
    /// For the window: "Keep only one pass".
    std::string_view label;
    std::string_view help;
    /// The placeholder for its value (1 or more) in the usage text. Empty for a flag.
    std::string_view placeholder;
};

/// The options of a framework that were given, by name. A flag is 1.
using RunOptions = std::map<std::string, std::uint64_t, std::less<>>;

struct Destination {
    enum class Kind : std::uint8_t {
        /// A new checkpoint, never over an existing one.
        Out,
        /// A run's next save, with the name, commit marker and state file entry that its framework would give
        /// it.
        Into,
        /// The old version goes to the trash.
        InPlace,
    };

    Kind kind = Kind::Out;
    /// The checkpoint for `Out`, and the run for `Into`.
    std::string path;
    /// Overrules the guards that a user may overrule.
    bool force = false;

    // For `Into`.
    std::optional<std::uint64_t> step;
    std::optional<std::uint64_t> keep_last;
    bool keeps_counter = false;
    RunOptions options;
};

}  // namespace ckptscope
