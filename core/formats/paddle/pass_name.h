#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "core/base/text.h"

namespace ckptscope::paddle {

inline constexpr std::string_view kFramework = "Paddle";
inline constexpr std::string_view kPassId = "paddle-pass";

/// Holds the name of the trainer's config.
inline constexpr std::string_view kConfigNameFile = "path.txt";
/// The file that Paddle writes into a pass folder once the parameters are there.
inline constexpr std::string_view kDoneFileName = "done";

/// `pass-00003` for the end of a pass, or `pass-00003-001` for a save inside it.
struct PassName {
    std::uint64_t pass = 0;
    std::optional<std::uint64_t> inner;

    static std::optional<PassName> parse(std::string_view name) {
        const std::vector<std::string_view> parts = split(name, '-');
        if (parts.size() < 2 || parts.size() > 3 || parts[0] != "pass" || parts[1].size() < 5) {
            return std::nullopt;
        }
        const std::optional<std::uint64_t> pass = parse_number<std::uint64_t>(parts[1]);
        const std::optional<std::uint64_t> inner =
            parts.size() == 3 && parts[2].size() >= 3 ? parse_number<std::uint64_t>(parts[2]) : std::nullopt;
        if (!pass || (parts.size() == 3 && !inner)) {
            return std::nullopt;
        }
        return PassName{.pass = *pass, .inner = inner};
    }

    std::string text() const {
        return inner ? fmt::format("pass-{:05}-{:03}", pass, *inner) : fmt::format("pass-{:05}", pass);
    }

    /// Saves inside a pass come before the pass itself, which is the reverse of the names' order.
    std::pair<std::uint64_t, std::uint64_t> training_order() const {
        return {pass, inner.value_or(std::numeric_limits<std::uint64_t>::max())};
    }

    /// A pass ends at its number. Its `inner_count` inner saves are spread out before that.
    double position(std::uint64_t inner_count) const {
        const auto end = static_cast<double>(pass);
        return inner ? end - 1 +
                           (static_cast<double>(*inner) /
                            (static_cast<double>(std::max(inner_count, *inner)) + 1))
                     : end;
    }
};

}  // namespace ckptscope::paddle
