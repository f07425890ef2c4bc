#include "core/base/name_pattern.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <vector>

#include "core/base/text.h"

namespace ckptscope {
namespace {

std::string set_to_regex(std::string_view members) {
    std::string regex = "[";
    if (members.starts_with('!') || members.starts_with('^')) {
        regex += '^';
        members.remove_prefix(1);
    }
    for (const char member : members) {
        regex += member == '-' ? "-" : RE2::QuoteMeta(std::string(1, member));
    }
    return regex + "]";
}

std::string glob_to_regex(std::string_view glob) {
    std::string regex;
    for (std::size_t at = 0; at < glob.size(); ++at) {
        const std::size_t close = glob[at] == '[' ? glob.find(']', at + 2) : std::string_view::npos;
        if (close != std::string_view::npos) {
            regex += set_to_regex(glob.substr(at + 1, close - at - 1));
            at = close;
        } else if (glob[at] == '*') {
            regex += "\\C*";  // Any bytes: names need not be UTF-8.
        } else {
            regex += glob[at] == '?' ? "." : RE2::QuoteMeta(std::string(1, glob[at]));
        }
    }
    return regex;
}

/// The fewest edits that turn `wanted` into some part of `name`.
std::size_t edits_to_part_of(std::string_view wanted, std::string_view name) {
    std::vector<std::size_t> edits(wanted.size() + 1);
    std::iota(edits.begin(), edits.end(), 0);
    std::size_t fewest = edits.back();
    for (const char character : name) {
        std::size_t diagonal = 0;
        for (std::size_t i = 1; i < edits.size(); ++i) {
            const std::size_t replacing = diagonal + (wanted[i - 1] == character ? 0 : 1);
            diagonal = edits[i];
            edits[i] = std::min({replacing, edits[i] + 1, edits[i - 1] + 1});
        }
        fewest = std::min(fewest, edits.back());
    }
    return fewest;
}

}  // namespace

NamePattern::NamePattern(std::string pattern) : pattern_(std::move(pattern)) {
    if (pattern_.find_first_of("*?[") == std::string::npos) {
        return;
    }
    RE2::Options options(RE2::Quiet);
    options.set_dot_nl(true);
    auto glob = std::make_shared<const RE2>(glob_to_regex(pattern_), options);
    if (glob->ok()) {
        glob_ = std::move(glob);
    }
}

bool NamePattern::matches(std::string_view name) const {
    return name == pattern_ || (glob_ && RE2::FullMatch(re2::StringPiece(name.data(), name.size()), *glob_));
}

std::string suggest_names(std::string_view wanted, std::span<const std::string_view> names) {
    constexpr std::size_t kLongestCompared = 200;
    constexpr std::size_t kMostSuggestions = 3;
    std::string letters = lower_case(wanted.substr(0, kLongestCompared));
    std::erase(letters, '*');

    std::vector<std::tuple<std::size_t, std::size_t, std::string_view>> near;
    for (const std::string_view name : names) {
        const std::size_t edits = edits_to_part_of(letters, lower_case(name.substr(0, 2 * kLongestCompared)));
        if (edits <= letters.size() / 3) {
            near.emplace_back(edits, name.size(), name);
        }
    }
    std::ranges::sort(near);
    std::vector<std::string_view> best;
    for (const auto& [edits, length, name] : std::span(near).first(std::min(near.size(), kMostSuggestions))) {
        best.push_back(name);
    }
    return best.empty() ? std::string() : fmt::format("Did you mean {}?", fmt::join(best, " or "));
}

}  // namespace ckptscope
