#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/text.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/pairing.h"

// A wrong hint would load one branch's weights into another, so a variable is matched only by these, in turn:
// its name without wrappers, its name with levels added or removed, and a new first or last part of its name.
// A variable with two possible counterparts suggests nothing.
namespace ckptscope {
namespace {

constexpr std::string_view kLevelSeparators = "/.";

/// Each part of a name with the separator after it.
std::vector<std::string_view> levels_of(std::string_view name) {
    constexpr std::size_t kMostLevels = 24;
    std::vector<std::string_view> levels;
    while (!name.empty()) {
        const std::size_t end =
            levels.size() < kMostLevels ? name.find_first_of(kLevelSeparators) : std::string_view::npos;
        name.remove_prefix(
            levels.emplace_back(name.substr(0, end == std::string_view::npos ? end : end + 1)).size());
    }
    return levels;
}

/// Without what PyTorch's wrappers and training scripts add to a model's names.
std::string without_wrappers(std::string_view name) {
    constexpr std::array<std::string_view, 3> kInFront = {"state_dict.", "model.", "base_model."};
    constexpr std::array<std::string_view, 5> kAnywhere = {"module.", "_orig_mod.", "_fsdp_wrapped_module.",
                                                           "_checkpoint_wrapped_module.", "base_layer."};
    std::string bare;
    for (const std::string_view level : levels_of(name)) {
        if (std::ranges::count(kAnywhere, level) == 0 &&
            (!bare.empty() || std::ranges::count(kInFront, level) == 0)) {
            bare += level;
        }
    }
    return bare;
}

/// The numbers and words in a name that distinguish similar layers or branches, such as `3` or `encoder`.
std::vector<std::string> twin_marks(std::string_view name) {
    static const RE2 word(R"((\d+|[A-Z]?[a-z]+|[A-Z]))", RE2::Latin1);
    static const RE2 mark(
        R"(\d+|[qkvo]|query|key|value|(en|de)c(oder)?|student|teacher|[fb]wd?|(for|back)ward|generator|)"
        R"(discriminator|actor|critic|online|target|source|user|item|ema|text|vision|image|left|right|up|down)");
    std::vector<std::string> marks;
    re2::StringPiece rest(name.data(), name.size());
    for (std::string found; RE2::FindAndConsume(&rest, word, &found);) {
        if (RE2::FullMatch(lower_case(found), mark)) {
            marks.push_back(lower_case(found));
        }
    }
    return marks;
}

bool has_scope(const Checkpoint& checkpoint, std::string_view scope) {
    const auto first = std::ranges::lower_bound(checkpoint.variables, scope, std::less(), &Variable::name);
    return first != checkpoint.variables.end() && first->name.starts_with(scope);
}

/// A variable of A and one of B, by their indexes.
using Counterparts = std::pair<std::size_t, std::size_t>;

class RenameFinder {
public:
    RenameFinder(const Checkpoint& a, const Checkpoint& b, const std::vector<Pairing>& pairings)
        : a_(&a), b_(&b) {
        // A positional name does not identify a layer, and a save's other parts follow its weights.
        const auto has_telling_name = [](const Variable& variable) {
            return !variable.is_named_by_position && variable.part == 0;
        };
        for (const Pairing& pairing : pairings) {
            if (!pairing.b && has_telling_name(a.variables[pairing.a.value()])) {
                removed_.insert(*pairing.a);
            } else if (!pairing.a && has_telling_name(b.variables[pairing.b.value()])) {
                added_.insert(*pairing.b);
            }
        }
    }

    std::vector<RenameSuggestion> find() && {
        constexpr std::size_t kMostTried = 1024;
        constexpr std::size_t kMostSuggested = 64;
        std::set<std::size_t> free_in_a = removed_;
        std::set<std::size_t> free_in_b = added_;
        match_by_key([](const Variable& variable, const Checkpoint& /*other*/) {
            return without_wrappers(variable.name);
        });
        match_by_levels();
        match_by_key(&without_first_level, true);
        match_by_key(&without_last_level, true);
        std::vector<RenameSuggestion> suggestions;
        for (const Rename& rule : rules(kMostTried)) {
            const std::size_t pairs =
                suggestions.size() < kMostSuggested ? take(rule, free_in_a, free_in_b) : 0;
            if (pairs > 0) {
                suggestions.push_back({.rule = rule, .pairs = pairs});
            }
        }
        std::ranges::stable_sort(suggestions, std::greater(), &RenameSuggestion::pairs);
        return suggestions;
    }

private:
    /// Empty unless the whole scope is gone from the other checkpoint.
    static std::string without_first_level(const Variable& variable, const Checkpoint& other) {
        const std::size_t end = variable.name.find_first_of(kLevelSeparators);
        return end == std::string::npos || has_scope(other, variable.name.substr(0, end + 1))
                   ? ""
                   : fmt::format("{} {}", variable.name.substr(end), model_size(variable));
    }

    static std::string without_last_level(const Variable& variable, const Checkpoint& /*other*/) {
        return fmt::format("{} {}", variable.name.substr(0, variable.name.find_last_of(kLevelSeparators) + 1),
                           model_size(variable));
    }

    /// Matches the variables whose key is unique on both sides. An empty key matches nothing.
    void match_by_key(const std::function<std::string(const Variable&, const Checkpoint&)>& key_of,
                      bool replaces_a_level = false) {
        std::unordered_map<std::string, std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> by_key;
        for (const std::size_t index : removed_) {
            by_key[key_of(a_->variables[index], *b_)].first.push_back(index);
        }
        for (const std::size_t index : added_) {
            by_key[key_of(b_->variables[index], *a_)].second.push_back(index);
        }
        by_key.erase("");
        std::set<Counterparts> found;
        for (const auto& [key, sides] : by_key) {
            const auto& [in_a, in_b] = sides;
            if (in_a.size() == 1 && in_b.size() == 1 &&
                (!replaces_a_level ||
                 twin_marks(a_->variables[in_a[0]].name) == twin_marks(b_->variables[in_b[0]].name))) {
                found.emplace(in_a[0], in_b[0]);
            }
        }
        settle(found);
    }

    /// Calls `visit` for each variable of `other` whose name is `name` without some adjacent levels. The
    /// scope that these levels end must be gone from `other`, or the variable would move out of its module.
    static void for_each_shorter(std::string_view name, const Checkpoint& other,
                                 const std::function<void(std::size_t)>& visit) {
        const std::vector<std::string_view> levels = levels_of(name);
        for (std::size_t first = 0, start = 0; first < levels.size(); start += levels[first++].size()) {
            for (std::size_t last = first, end = start; last + 1 < levels.size(); ++last) {
                if (levels[last].find_first_not_of("0123456789/.") == std::string_view::npos) {
                    break;  // A layer's number.
                }
                end += levels[last].size();
                const std::optional<std::size_t> index =
                    other.index_of(std::string(name.substr(0, start)).append(name.substr(end)));
                if (index && !has_scope(other, name.substr(0, end))) {
                    visit(*index);
                }
            }
        }
    }

    void match_by_levels() {
        std::set<Counterparts> found;
        const auto add = [&](std::size_t in_a, std::size_t in_b) {
            if (removed_.contains(in_a) && added_.contains(in_b)) {
                found.emplace(in_a, in_b);
            }
        };
        if (removed_.empty() || added_.empty()) {
            return;
        }
        for (const std::size_t index : removed_) {
            for_each_shorter(a_->variables[index].name, *b_, [&](std::size_t other) { add(index, other); });
        }
        for (const std::size_t index : added_) {
            for_each_shorter(b_->variables[index].name, *a_, [&](std::size_t other) { add(other, index); });
        }
        settle(found);
    }

    /// The variables of these pairs are not matched again in a weaker way.
    void settle(const std::set<Counterparts>& found) {
        std::map<std::size_t, std::size_t> count_in_a;
        std::map<std::size_t, std::size_t> count_in_b;
        for (const auto& [in_a, in_b] : found) {
            ++count_in_a[in_a];
            ++count_in_b[in_b];
            removed_.erase(in_a);
            added_.erase(in_b);
        }
        for (const Counterparts& pair : found) {
            if (common_shape(a_->variables[pair.first], b_->variables[pair.second])) {
                possible_.insert(pair);
                if (count_in_a[pair.first] == 1 && count_in_b[pair.second] == 1) {
                    certain_.push_back(pair);
                }
            }
        }
    }

    /// Each certain pair votes for the prefix renames that produce it. In a tie, the shortest comes first.
    std::vector<Rename> rules(std::size_t most) const {
        using Prefixes = std::pair<std::string_view, std::string_view>;
        std::map<Prefixes, std::size_t> votes;
        for (const auto& [in_a, in_b] : certain_) {
            Prefixes prefixes(a_->variables[in_a].name, b_->variables[in_b].name);
            std::vector<std::string_view> from = levels_of(prefixes.first);
            std::vector<std::string_view> to = levels_of(prefixes.second);
            for (++votes[prefixes]; !from.empty() && !to.empty() && from.back() == to.back();
                 ++votes[prefixes]) {
                prefixes.first.remove_suffix(from.back().size());
                prefixes.second.remove_suffix(to.back().size());
                from.pop_back();
                to.pop_back();
            }
        }
        std::vector<std::pair<Prefixes, std::size_t>> ranked(votes.begin(), votes.end());
        std::ranges::stable_sort(ranked, [](const auto& one, const auto& other) {
            return std::pair(other.second, one.first.first.size()) <
                   std::pair(one.second, other.first.first.size());
        });
        std::vector<Rename> found;
        for (const auto& [prefixes, count] : std::span(ranked).first(std::min(ranked.size(), most))) {
            found.emplace_back(std::string(prefixes.first), std::string(prefixes.second));
        }
        return found;
    }

    /// Returns how many variables the rule pairs, and marks them as taken. Returns 0 if the rule would break
    /// a pair, overlap an earlier rule, or pair variables that do not match.
    std::size_t take(const Rename& rule, std::set<std::size_t>& free_in_a,
                     std::set<std::size_t>& free_in_b) const {
        std::vector<Pairing> reached;
        std::size_t pairs = 0;
        auto each = std::ranges::lower_bound(a_->variables, rule.from(), {}, &Variable::name);
        for (; each != a_->variables.end() && each->name.starts_with(rule.from()); ++each) {
            const auto index = static_cast<std::size_t>(each - a_->variables.begin());
            const std::string name = renamed({rule}, *each);
            const std::optional<std::size_t> target = b_->index_of(name);
            const bool fits = target && common_shape(*each, b_->variables[*target]);
            if (!free_in_a.contains(index) || (target && !free_in_b.contains(*target)) ||
                (a_->index_of(name) && !rule.apply(name)) ||
                (fits && !possible_.contains({index, *target}))) {
                return 0;
            }
            pairs += fits ? 1 : 0;
            reached.push_back({.a = index, .b = target});
        }
        for (const Pairing& pair : pairs > 0 ? std::span(reached) : std::span<Pairing>()) {
            free_in_a.erase(pair.a.value());
            if (pair.b) {
                free_in_b.erase(*pair.b);
            }
        }
        return pairs;
    }

    const Checkpoint* a_;
    const Checkpoint* b_;
    /// Only in A, and only in B, and not matched yet.
    std::set<std::size_t> removed_;
    std::set<std::size_t> added_;
    std::set<Counterparts> possible_;
    /// Those in which neither has another counterpart.
    std::vector<Counterparts> certain_;
};

}  // namespace

std::vector<RenameSuggestion> suggest_renames(const Checkpoint& a, const Checkpoint& b,
                                              const std::vector<Pairing>& pairings) {
    return RenameFinder(a, b, pairings).find();
}

}  // namespace ckptscope
