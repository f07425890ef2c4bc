#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Parses the names of MindSpore's files and folders. No state file lists a run's saves.
namespace ckptscope::mindspore {

inline constexpr std::string_view kFramework = "MindSpore";
inline constexpr std::string_view kFormatId = "mindspore";
inline constexpr std::string_view kEnding = ".ckpt";

/// `PREFIX[_RESTART]-EPOCH_STEP[_breakpoint].ckpt`, as ModelCheckpoint names a save.
struct SaveName {
    std::string prefix;
    std::uint64_t restart = 0;
    std::uint64_t epoch = 0;
    /// The step within the epoch.
    std::uint64_t step = 0;
    bool is_breakpoint = false;
    /// It ends in `.tmp`.
    bool is_unfinished = false;

    static std::optional<SaveName> parse(std::string_view name);
    std::string text() const;
};

/// 3 for `rank_3`.
std::optional<std::uint64_t> rank_of_folder(std::string_view name);
std::string rank_folder(std::uint64_t rank);
/// The name that the files of one save share: without `_rank_3`.
std::string without_rank(std::string name);

}  // namespace ckptscope::mindspore
