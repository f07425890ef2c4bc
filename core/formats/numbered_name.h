#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ckptscope {

/// The name that a training script has given a save: `params_pass_12.tar`, `iter_00500`.
struct NumberedName {
    std::string before;
    std::uint64_t number = 0;
    /// The digits that the number is padded to.
    std::size_t width = 0;
    std::string after;
    /// The number starts the name or follows a word such as "epoch", unlike that of `resnet_50`.
    bool counts_training = false;

    /// By the first number that counts training, or else by the last that follows `_` or `-` and is no
    /// rank's, fold's or the like.
    static std::optional<NumberedName> parse(std::string_view name);
    /// Whether a folder of this name is a save. Folders are often numbered for other reasons.
    static bool is_save_folder(std::string_view name);

    std::string with_number(std::uint64_t other) const;
    /// Equal for the saves of one run, even if their names also have a metric.
    std::string series() const;
    /// "epoch", "pass" or "step"
    std::string_view unit() const;
};

}  // namespace ckptscope
