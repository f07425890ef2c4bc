#include "core/model/checkpoint/joined_tables.h"

#include <fmt/format.h>

#include "core/base/name_pattern.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/selection.h"

namespace ckptscope {
namespace {

bool has_entries(const Checkpoint& checkpoint) {
    return !checkpoint.tables.empty() &&
           std::ranges::none_of(checkpoint.variables,
                                [](const Variable& variable) { return variable.table != nullptr; });
}

/// `places` has the new index of each old one.
void renumber(Checkpoint& checkpoint, const std::vector<std::size_t>& places) {
    for (Group& group : checkpoint.groups) {
        group.head = places[group.head];
        for (Group::Member& member : group.members) {
            member.variable = places[member.variable];
        }
    }
    for (std::optional<std::size_t>* index :
         {&checkpoint.step_counter, &checkpoint.save_counter, &checkpoint.manifest}) {
        *index = *index ? std::optional(places[**index]) : std::nullopt;
    }
}

void group_slots(Checkpoint& checkpoint) {
    std::map<std::size_t, Group> groups;
    for (const TablePtr& slot : checkpoint.tables) {
        if (const std::optional<std::size_t> head =
                slot->slot_of.empty() ? std::nullopt : checkpoint.index_of(slot->slot_of)) {
            groups.try_emplace(*head, Group{.head = *head})
                .first->second.members.push_back({.variable = checkpoint.index_of(slot->name.text()).value(),
                                                  .label = slot->slot_label()});
        }
    }
    for (auto& [head, group] : groups) {
        checkpoint.groups.push_back(std::move(group));
    }
}

}  // namespace

Variable variable_for(const TablePtr& table) {
    Variable variable = table->admitted.values.value();
    variable.role = table->slot_of.empty() ? Role::Weight : Role::OptimizerState;
    variable.table = table;
    return variable;
}

Checkpoint join_tables(Checkpoint checkpoint) {
    if (!has_entries(checkpoint)) {
        return checkpoint;
    }
    std::map<std::string, std::string> owners;
    std::vector<Variable> stored = std::exchange(checkpoint.variables, {});
    for (const TablePtr& table : checkpoint.tables) {
        checkpoint.variables.push_back(variable_for(table));
        for (std::string& entry : table->entry_names()) {
            owners.emplace(std::move(entry), table->name.text());
        }
    }
    std::vector<std::string> names;
    for (Variable& variable : stored) {
        const auto owner = owners.find(variable.name);
        names.push_back(owner != owners.end() ? owner->second : variable.name);
        if (owner == owners.end()) {
            checkpoint.variables.push_back(std::move(variable));
        }
    }
    std::ranges::sort(checkpoint.variables, {}, &Variable::name);
    std::vector<std::size_t> places;
    std::ranges::transform(names, std::back_inserter(places), [&checkpoint](const std::string& name) {
        return checkpoint.index_of(name).value();
    });
    renumber(checkpoint, places);
    group_slots(checkpoint);
    for (Finding& finding : checkpoint.findings) {
        if (const auto owner = owners.find(finding.variable); owner != owners.end()) {
            finding.variable = owner->second;
        }
    }
    return checkpoint;
}

CheckpointPtr join_tables(const CheckpointPtr& checkpoint) {
    return has_entries(*checkpoint) ? std::make_shared<const Checkpoint>(join_tables(*checkpoint))
                                    : checkpoint;
}

TablePtr table_named(const Checkpoint& checkpoint, std::string_view name) {
    const auto name_of_table = [](const TablePtr& table) { return table->name.text(); };
    const auto found = std::ranges::lower_bound(checkpoint.tables, name, std::less(), name_of_table);
    return found != checkpoint.tables.end() && name_of_table(*found) == name ? *found : nullptr;
}

TablePtr find_table(const Checkpoint& checkpoint, std::string_view name) {
    if (TablePtr table = table_named(checkpoint, name)) {
        return table;
    }
    std::vector<std::string_view> names;
    names.reserve(checkpoint.tables.size());
    for (const TablePtr& table : checkpoint.tables) {
        names.emplace_back(table->admitted.keys.name);
    }
    const std::string suggestion = suggest_names(name, names);
    throw bad_request_for(checkpoint.path, fmt::format("no keyed table is called \"{}\"", name),
                          suggestion.empty() ? Hint(Remedy::ListTables, "lists the names") : suggestion);
}

std::vector<TablePtr> slots_of(const Checkpoint& checkpoint, const KeyedTable& table) {
    std::vector<TablePtr> slots;
    std::ranges::copy_if(
        checkpoint.tables, std::back_inserter(slots),
        [name = table.name.text()](const TablePtr& other) { return other->slot_of == name; });
    return slots;
}

TableName renamed(const std::vector<Rename>& rules, const KeyedTable& table) {
    const std::string& mark = table.parts[0].mark;
    const std::string part = renamed(rules, table.name_of(table.parts[0]));
    if (const std::size_t at = part.rfind(mark);
        !mark.empty() && at != std::string::npos && part != table.name_of(table.parts[0])) {
        return {.stem = part.substr(0, at), .ending = part.substr(at + mark.size())};
    }
    const std::string whole = renamed(rules, table.name.text());
    if (whole.ends_with(table.name.ending)) {
        return {.stem = whole.substr(0, whole.size() - table.name.ending.size()),
                .ending = table.name.ending};
    }
    const std::string stem = renamed(rules, table.name.stem);
    return whole.starts_with(stem + "/") ? TableName{.stem = stem, .ending = whole.substr(stem.size())}
                                         : TableName{.stem = whole};
}

std::string renamed(const std::vector<Rename>& rules, const Variable& variable) {
    return variable.table ? renamed(rules, *variable.table).text() : renamed(rules, variable.name);
}

void require_applicable(const std::vector<Rename>& rules, const Checkpoint& checkpoint,
                        bool tries_shown_names) {
    for (const Rename& rule : rules) {
        const auto fits = [&](const Variable& variable) {
            return rule.apply(variable.name) || rule.apply(name_in_part(checkpoint, variable)) ||
                   (tries_shown_names && variable.is_named_by_position &&
                    rule.apply(variable.friendly_name)) ||
                   renamed({rule}, variable) != variable.name;
        };
        if (std::ranges::none_of(checkpoint.variables, fits)) {
            throw no_such_variable(checkpoint, rule.from(), "has a stored name that matches");
        }
    }
}

}  // namespace ckptscope
