#include "core/formats/mindspore/file_names.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"

namespace ckptscope::mindspore {

std::optional<SaveName> SaveName::parse(std::string_view name) {
    static const RE2 pattern(R"((?s)(.*?)(?:_(\d{1,9}))?-(\d{1,9})_(\d{1,15})(_breakpoint)?\.(ckpt|tmp))",
                             RE2::Latin1);
    SaveName parsed;
    std::string restart;
    std::string breakpoint;
    std::string ending;
    if (!RE2::FullMatch(name, pattern, &parsed.prefix, &restart, &parsed.epoch, &parsed.step, &breakpoint,
                        &ending)) {
        return std::nullopt;
    }
    // In `net_rank_3-1_50.ckpt`, the 3 is not a restart number.
    if (parsed.prefix.ends_with("_rank") && !restart.empty()) {
        parsed.prefix += "_" + std::exchange(restart, {});
    }
    parsed.restart = parse_number<std::uint64_t>(restart).value_or(0);
    parsed.is_breakpoint = !breakpoint.empty();
    parsed.is_unfinished = ending == "tmp";
    return parsed;
}

std::string SaveName::text() const {
    return fmt::format("{}{}-{}_{}{}{}", prefix, restart > 0 ? fmt::format("_{}", restart) : "", epoch, step,
                       is_breakpoint ? "_breakpoint" : "", is_unfinished ? ".tmp" : kEnding);
}

std::optional<std::uint64_t> rank_of_folder(std::string_view name) {
    const std::optional<std::uint64_t> rank = parse_number<std::uint64_t>(name.substr(name.find('_') + 1));
    return rank && *rank < limits::kShards && rank_folder(*rank) == name ? rank : std::nullopt;
}

std::string rank_folder(std::uint64_t rank) {
    return fmt::format("rank_{}", rank);
}

std::string without_rank(std::string name) {
    static const RE2 rank(R"(_rank_\d+)", RE2::Latin1);
    RE2::Replace(&name, rank, "");
    return name;
}

}  // namespace ckptscope::mindspore
