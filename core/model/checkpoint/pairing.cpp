#include "core/model/checkpoint/pairing.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {
namespace {

/// Keras numbers unnamed layers through a whole process, so a model that is built again has `dense_2` for
/// `dense`.
std::string without_layer_numbers(std::string name) {
    static const RE2 number(R"(_\d+([/_]))", RE2::Latin1);
    RE2::GlobalReplace(&name, number, "\\1");
    return name;
}

/// For each variable of A that is stored by position, the one of B with its layer's name, if that is unique.
std::map<std::size_t, std::size_t> pairs_by_layer_name(const Checkpoint& a, const Checkpoint& b,
                                                       const std::vector<Rename>& rules) {
    std::map<std::string, std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> by_name;
    std::set<std::string> chosen;
    for (std::size_t index = 0; index < a.variables.size(); ++index) {
        const Variable& variable = a.variables[index];
        std::string name = renamed(rules, variable);
        // A rule that leads to a stored name is the user's choice of a position.
        if (name != variable.name && b.index_of(name)) {
            chosen.insert(std::move(name));
        } else if (variable.is_named_by_position) {
            by_name[renamed(rules, variable.friendly_name)].first.push_back(index);
        }
    }
    for (std::size_t index = 0; index < b.variables.size(); ++index) {
        if (const Variable& variable = b.variables[index];
            variable.is_named_by_position && !chosen.contains(variable.name)) {
            by_name[variable.friendly_name].second.push_back(index);
        }
    }
    std::map<std::size_t, std::size_t> pairs;
    for (const auto& [name, sides] : by_name) {
        if (sides.first.size() == 1 && sides.second.size() == 1) {
            pairs.emplace(sides.first[0], sides.second[0]);
        }
    }
    return pairs;
}

/// A converted model knows its variables' names in the source. See `Origin::laid_out_like`.
std::map<std::size_t, std::size_t> pairs_by_source_name(const Checkpoint& a, const Checkpoint& b) {
    std::map<std::size_t, std::size_t> pairs;
    for (const auto& [own, source] : {std::pair(&a, &b), std::pair(&b, &a)}) {
        for (std::size_t index = 0; index < own->variables.size(); ++index) {
            const std::string& name = own->variables[index].program_name;
            if (const std::optional<std::size_t> other =
                    name.empty() || own->index_of(name) ? std::nullopt : source->index_of(name)) {
                pairs.insert(own == &a ? std::pair(index, *other) : std::pair(*other, index));
            }
        }
    }
    return pairs;
}

bool are_other_layers(const Variable& a, const Variable& b, const std::vector<Rename>& rules) {
    return a.is_named_by_position && b.is_named_by_position && a.name == b.name &&
           without_layer_numbers(renamed(rules, a.friendly_name)) != without_layer_numbers(b.friendly_name);
}

}  // namespace

std::vector<Pairing> pair_variables(const Checkpoint& a, const Checkpoint& b,
                                    const std::vector<Rename>& rules) {
    std::vector<Pairing> pairings;
    std::vector<bool> is_taken(b.variables.size());
    std::map<std::size_t, std::size_t> by_layer = pairs_by_layer_name(a, b, rules);
    if (by_layer.empty() && a.format.framework != b.format.framework) {
        by_layer = pairs_by_source_name(a, b);
    }
    std::set<std::size_t> taken_by_layer;
    for (const auto& [in_a, in_b] : by_layer) {
        taken_by_layer.insert(in_b);
    }
    for (std::size_t index = 0; index < a.variables.size(); ++index) {
        const Variable& variable = a.variables[index];
        Pairing& pairing = pairings.emplace_back(Pairing{.name = renamed(rules, variable), .a = index});
        pairing.b = b.index_of(pairing.name);
        if (const auto named = by_layer.find(index); named != by_layer.end()) {
            pairing.b = named->second;
            pairing.name = b.variables[named->second].name;
        } else if (pairing.b && (taken_by_layer.contains(*pairing.b) ||
                                 are_other_layers(variable, b.variables[*pairing.b], rules))) {
            // Its stored name is another layer's in B.
            pairing.name = fmt::format("{} ({})", variable.display_name(), variable.name);
            pairing.b.reset();
        }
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
        throw bad_request_for(a.path, fmt::format("renaming would call both {} and {} \"{}\"",
                                                  a.variables[twin->a.value()].name,
                                                  a.variables[std::next(twin)->a.value()].name, twin->name));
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
    if (before.is_named_by_position && after.is_named_by_position
            ? before.friendly_name != after.friendly_name
            : before.name != after.name) {
        notes.push_back("was " + before.display_name());
    }
    if (before.stored_type() != after.stored_type()) {
        notes.push_back(fmt::format("{} → {}", before.stored_type(), after.stored_type()));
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

}  // namespace ckptscope
