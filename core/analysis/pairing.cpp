#include "core/analysis/pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/base/text.h"
#include "core/keyed/folding.h"

namespace ckptscope {
namespace {

/// Variables by size and then by their names read backwards, so that likely counterparts are neighbours.
using Unpaired = std::map<std::pair<std::uint64_t, std::string>, const Variable*>;

Unpaired::key_type sort_key_of(const Variable& variable) {
    return {model_size(variable), std::string(variable.name.rbegin(), variable.name.rend())};
}

bool starts_part(std::string_view name, std::size_t at) {
    constexpr std::string_view kSeparators = "/.";
    return at == 0 || kSeparators.find(name[at - 1]) != std::string_view::npos;
}

/// The length of the whole parts with which both names end.
std::size_t shared_ending(std::string_view a, std::string_view b) {
    auto length = static_cast<std::size_t>(
        std::ranges::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).in1 - a.rbegin());
    while (length > 0 && !(starts_part(a, a.size() - length) && starts_part(b, b.size() - length))) {
        --length;
    }
    return length;
}

std::size_t count_sized(const Unpaired& variables, std::uint64_t count) {
    std::size_t found = 0;
    for (auto each = variables.lower_bound({count, ""});
         each != variables.end() && each->first.first == count && found < 2; ++each) {
        ++found;
    }
    return found;
}

/// Without what PyTorch's wrappers and training scripts put before a model's names.
std::string_view without_usual_prefixes(std::string_view name) {
    constexpr std::array<std::string_view, 4> kUsual = {"module.", "_orig_mod.", "state_dict.", "model."};
    while (std::ranges::count(kUsual, name.substr(0, name.find('.') + 1)) > 0) {
        name.remove_prefix(name.find('.') + 1);
    }
    return name;
}

/// Each variable only in A votes for the rules that lead to its closest counterparts.
std::vector<Rename> candidate_rules(const Unpaired& removed, const Unpaired& added) {
    constexpr std::size_t kMostTried = 64;
    std::map<std::pair<std::string, std::string>, std::size_t> votes;
    std::map<std::string_view, const Variable*> unwrapped;
    for (const auto& [key, variable] : added) {
        unwrapped.emplace(without_usual_prefixes(variable->name), variable);
    }
    for (const auto& [key, variable] : removed) {
        // These outvote a copy under another prefix, such as a moving average.
        if (const auto twin = unwrapped.find(without_usual_prefixes(variable->name));
            twin != unwrapped.end()) {
            const std::string& to = twin->second->name;
            const std::size_t ending = shared_ending(variable->name, to);
            votes[{variable->name.substr(0, variable->name.size() - ending),
                   to.substr(0, to.size() - ending)}] += 3;
        }
        const auto after = added.lower_bound(key);
        for (const auto other : {after, after == added.begin() ? added.end() : std::prev(after)}) {
            if (other == added.end() || !common_shape(*variable, *other->second)) {
                continue;
            }
            const std::string& from = variable->name;
            const std::string& to = other->second->name;
            const std::size_t ending = shared_ending(from, to);
            if (ending > 0 || (count_sized(removed, key.first) == 1 && count_sized(added, key.first) == 1)) {
                votes[{from.substr(0, from.size() - ending), to.substr(0, to.size() - ending)}] += 2;
                // In case the shorter prefix also takes in variables that have kept their names.
                ++votes[{from, to}];
            }
        }
    }
    std::vector<std::pair<std::pair<std::string, std::string>, std::size_t>> ranked(votes.begin(),
                                                                                    votes.end());
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
    std::vector<Rename> rules;
    for (const auto& [rule, count] : std::span(ranked).first(std::min(ranked.size(), kMostTried))) {
        rules.emplace_back(rule.first, rule.second);
    }
    return rules;
}

/// The variables of A and of B that a rule would pair, or none if it would part a pair.
std::vector<Pairing> effect_of(const Rename& rule, const Checkpoint& a, const Checkpoint& b,
                               const std::vector<bool>& is_a_paired, const std::vector<bool>& is_b_paired) {
    std::vector<Pairing> pairs;
    auto each = std::ranges::lower_bound(a.variables, rule.from(), {}, &Variable::name);
    for (; each != a.variables.end() && each->name.starts_with(rule.from()); ++each) {
        const auto index = static_cast<std::size_t>(each - a.variables.begin());
        const std::string name = renamed({rule}, *each);
        const std::optional<std::size_t> target = b.index_of(name);
        if (is_a_paired[index] || (target && is_b_paired[*target]) ||
            (a.index_of(name) && !rule.apply(name))) {
            return {};
        }
        if (target && common_shape(*each, b.variables[*target])) {
            pairs.push_back({.a = index, .b = target});
        }
    }
    return pairs;
}

}  // namespace

std::vector<Pairing> pair_variables(const Checkpoint& a, const Checkpoint& b,
                                    const std::vector<Rename>& rules) {
    std::vector<Pairing> pairings;
    std::vector<bool> is_taken(b.variables.size());
    for (std::size_t index = 0; index < a.variables.size(); ++index) {
        Pairing& pairing =
            pairings.emplace_back(Pairing{.name = renamed(rules, a.variables[index]), .a = index});
        pairing.b = b.index_of(pairing.name);
        if (pairing.b) {
            is_taken[*pairing.b] = true;
        }
    }
    for (std::size_t index = 0; index < b.variables.size(); ++index) {
        if (!is_taken[index]) {
            pairings.push_back({.name = b.variables[index].name, .b = index});
        }
    }
    std::ranges::stable_sort(pairings, {}, &Pairing::name);
    if (const auto twin = std::ranges::adjacent_find(pairings, {}, &Pairing::name); twin != pairings.end()) {
        throw Error(Error::Kind::BadRequest,
                    {.file = a.path,
                     .cause = fmt::format("renaming would call both {} and {} \"{}\"",
                                          a.variables[twin->a.value()].name,
                                          a.variables[std::next(twin)->a.value()].name, twin->name)});
    }
    return pairings;
}

std::optional<Shape> common_shape(const Variable& a, const Variable& b) {
    if (a.table || b.table) {
        return a.table && b.table && a.table->dim() == b.table->dim() ? std::optional(b.shape) : std::nullopt;
    }
    const auto can_take = [](const Variable& flat, const Variable& other) {
        return !flat.shape_is_known && flat.pieces.size() == 1 && flat.count() == other.count();
    };
    if (a.shape == b.shape || (can_take(a, b) && (b.shape_is_known || b.shape.size() > 1))) {
        return b.shape;
    }
    return can_take(b, a) ? std::optional(a.shape) : std::nullopt;
}

std::optional<std::pair<Variable, Variable>> side_by_side(const Variable& a, const Variable& b) {
    const std::optional<Shape> shape = common_shape(a, b);
    if (!shape || a.table || !is_numeric(a.dtype) || !is_numeric(b.dtype)) {
        return std::nullopt;
    }
    return std::pair(a.shape == shape ? a : reshaped(a, *shape), b.shape == shape ? b : reshaped(b, *shape));
}

std::string what_else_changed(const Checkpoint& a, const Checkpoint& b, const Pairing& pairing) {
    if (!pairing.a || !pairing.b) {
        return {};
    }
    const Variable& before = a.variables[*pairing.a];
    const Variable& after = b.variables[*pairing.b];
    std::vector<std::string> notes;
    if (before.name != after.name) {
        notes.push_back("was " + before.display_name());
    }
    if (before.dtype != after.dtype) {
        notes.push_back(fmt::format("{} → {}", name_of(before.dtype), name_of(after.dtype)));
    }
    if (!common_shape(before, after)) {
        notes.push_back(fmt::format("{} → {}", shape_text(before.shape), shape_text(after.shape)));
    }
    if (before.table && after.table && before.table->parts.size() != after.table->parts.size()) {
        notes.push_back(
            fmt::format("{} → {}", before.table->parts.size(), count_of(after.table->parts.size(), "part")));
    }
    if (before.table && after.table && before.table->filtered.size() != after.table->filtered.size()) {
        notes.push_back(fmt::format("{} → {} filtered", grouped(before.table->filtered.size()),
                                    grouped(after.table->filtered.size())));
    }
    return fmt::format("{}", fmt::join(notes, ", "));
}

std::vector<RenameSuggestion> suggest_renames(const Checkpoint& a, const Checkpoint& b,
                                              const std::vector<Pairing>& pairings) {
    Unpaired removed;
    Unpaired added;
    std::vector<bool> is_a_paired(a.variables.size(), true);
    std::vector<bool> is_b_paired(b.variables.size(), true);
    for (const Pairing& pairing : pairings) {
        if (!pairing.b) {
            is_a_paired[pairing.a.value()] = false;
            removed.emplace(sort_key_of(a.variables[*pairing.a]), &a.variables[*pairing.a]);
        } else if (!pairing.a) {
            is_b_paired[*pairing.b] = false;
            added.emplace(sort_key_of(b.variables[*pairing.b]), &b.variables[*pairing.b]);
        }
    }
    std::vector<RenameSuggestion> suggestions;
    for (const Rename& rule : candidate_rules(removed, added)) {
        const std::vector<Pairing> pairs = effect_of(rule, a, b, is_a_paired, is_b_paired);
        for (const Pairing& pair : pairs) {
            is_a_paired[pair.a.value()] = true;
            is_b_paired[pair.b.value()] = true;
        }
        if (!pairs.empty()) {
            suggestions.push_back({.rule = rule, .pairs = pairs.size()});
        }
    }
    std::ranges::stable_sort(suggestions, std::greater(), &RenameSuggestion::pairs);
    return suggestions;
}

}  // namespace ckptscope
