#include "core/formats/numbered_name.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <functional>

#include "core/base/text.h"

namespace ckptscope {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kSeparators = "_-.=";

bool ends_in_word(std::string_view text, std::string_view word) {
    return lower_case(text.substr(0, text.find_last_not_of(kSeparators) + 1)).ends_with(word);
}

bool leads_to_a_count(std::string_view before) {
    constexpr std::array<std::string_view, 9> kWords = {"epoch", "pass", "step",       "iter",    "iteration",
                                                        "batch", "ckpt", "checkpoint", "snapshot"};
    return before.empty() || std::ranges::any_of(kWords, std::bind_front(ends_in_word, before));
}

/// Files that differ in such a number are side by side, and none supersedes another.
bool leads_to_a_part(std::string_view before) {
    constexpr std::array<std::string_view, 6> kWords = {"rank", "shard", "part", "layer", "fold", "seed"};
    return std::ranges::any_of(kWords, std::bind_front(ends_in_word, before));
}

}  // namespace

std::optional<NumberedName> NumberedName::parse(std::string_view name) {
    std::optional<NumberedName> found;
    for (std::size_t start = name.find_first_of(kDigits); start != std::string_view::npos;) {
        const std::size_t end = std::min(name.find_first_not_of(kDigits, start), name.size());
        const std::string_view before = name.substr(0, start);
        const std::optional<std::uint64_t> number =
            parse_number<std::uint64_t>(name.substr(start, end - start));
        const bool stands_apart = end == name.size() || kSeparators.find(name[end]) != std::string_view::npos;
        const bool counts = leads_to_a_count(before);
        const bool has_a_count = found && found->counts_training && !found->before.empty();
        const bool may_count = (before.ends_with('_') || before.ends_with('-')) && !leads_to_a_part(before);
        if (number && stands_apart && (counts || (may_count && !has_a_count))) {
            found = {.before = std::string(before),
                     .number = *number,
                     .width = name[start] == '0' ? end - start : 0,
                     .after = std::string(name.substr(end)),
                     .counts_training = counts};
            // A number after "batch" is as often a size.
            if (counts && !before.empty() && !ends_in_word(before, "batch")) {
                break;
            }
        }
        start = name.find_first_of(kDigits, end);
    }
    return found;
}

bool NumberedName::is_save_folder(std::string_view name) {
    const std::optional<NumberedName> parsed = parse(name);
    return parsed && parsed->counts_training && parsed->after.empty();
}

std::string NumberedName::with_number(std::uint64_t other) const {
    return fmt::format("{}{:0{}}{}", before, other, std::max<std::size_t>(width, 1), after);
}

std::string NumberedName::series() const {
    // Any other number, such as a rank, tells two saves of one step apart.
    static const RE2 varying(R"((?i)\d+\.\d+(?:e-?\d+)?|((?:epoch|pass|step|iter|batch)[_=-]?)\d+)",
                             RE2::Latin1);
    std::string rest = after;
    RE2::GlobalReplace(&rest, varying, R"(\1)");
    return before + "N" + rest;
}

std::string_view NumberedName::unit() const {
    if (ends_in_word(before, "pass")) {
        return "pass";
    }
    return ends_in_word(before, "epoch") ? "epoch" : "step";
}

}  // namespace ckptscope
