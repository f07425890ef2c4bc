#include "core/edit/resolve/table_edits.h"

#include <fmt/format.h>

#include "core/keyed/key_join.h"
#include "core/keyed/rebuilding.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {
namespace {

using Item = ResolvedEdit::Item;

Error table_refusal(const KeyedTable& table, std::string cause, Hint hint = {}) {
    return bad_request(std::move(cause), std::move(hint)).in_variable(table.name.text());
}

/// Replaces the names of a table's entries in `names` with the table's name.
std::set<std::string> by_tables(std::set<std::string> names, const Checkpoint& base,
                                std::string_view participle) {
    for (const TablePtr& table : base.tables) {
        const std::vector<std::string> entries = table->entry_names();
        std::vector<std::string> named;
        std::ranges::copy_if(entries, std::back_inserter(named),
                             [&names](const std::string& entry) { return names.erase(entry) > 0; });
        if (named.size() == entries.size()) {
            names.insert(table->name.text());
        } else if (!named.empty()) {
            throw table_refusal(
                *table,
                fmt::format("only {} of this table's {} stored entries would be {}, which breaks it",
                            grouped(named.size()), grouped(entries.size()), participle),
                fmt::format("{} would not notice. Name the whole table.", table->scheme->framework));
        }
    }
    return names;
}

class TableResolver {
public:
    TableResolver(const OpenDraft& draft, ResolvedEdit& resolved, Remarks& remarks, JobContext& job)
        : draft_(&draft), remarks_(&remarks), job_(&job) {
        for (Item& item : resolved.items) {
            if (item.variable.table) {
                items_.emplace(item.variable.name, &item);
            }
        }
    }

    void restore(const Match& match) {
        const Variable& target = draft_->base->variables[match.target];
        const auto item = items_.find(target.name);
        if (item == items_.end()) {
            return;
        }
        const KeyedTable& own = *target.table;
        if (!own.slot_of.empty() && (match.slot.empty() || match.fit == Match::Fit::Kept)) {
            apart_from_weights_.insert(target.name);
        }
        if (match.fit == Match::Fit::Kept) {
            return;
        }
        if (match.result) {
            set(*item->second, *match.result->table);
            return;
        }
        KeyedTable table =
            match.fit == Match::Fit::Zeroed
                ? filled(present(own.slot_of), fresh_slot(match))
                : *draft_->restorations[match.restoration].source->variables[*match.source].table;
        if (match.fit == Match::Fit::Zeroed) {
            require_in_the_bundle(table, "its slots cannot be zeroed");
        }
        // The graph beside the save, and a program that partitions it, expect the parts that it had.
        if (table.parts.size() != own.parts.size() || !own.misfits.empty() ||
            table.part_count() != own.part_count() ||
            table.parts[0].mark.empty() != own.parts[0].mark.empty()) {
            require_in_the_bundle(table, "it cannot take the base's number of parts");
            // If the base has lost parts, its original number of parts is unknown.
            Rebuilt dealt =
                rebuild(table,
                        {.parts = own.misfits.empty() ? own.part_count()
                                                      : std::max(own.part_count(), table.part_count())},
                        *job_);
            check_losses(table, dealt, own.slot_of.empty());
            table = std::move(dealt.table);
            table.parts[0].mark = table.parts.size() == 1 ? own.parts[0].mark : table.parts[0].mark;
        }
        for (std::size_t part = 0; part < std::min(table.parts.size(), own.parts.size()); ++part) {
            add_what_is_no_column(own.parts[part], *own.scheme, table.parts[part]);
        }
        table.name = own.name;
        table.slot_of = own.slot_of;
        set(*item->second, std::move(table));
    }

    /// If a key is missing from the weights or from a slot, the framework leaves that row uninitialized.
    void require_matching_keys() const {
        for (const std::string& name : apart_from_weights_) {
            const KeyedTable& slot = present(name);
            if (!items_.contains(slot.slot_of)) {
                continue;
            }
            const KeyedTable& weights = present(slot.slot_of);
            if (count_keys_not_in(weights, slot, *job_) > 0 || count_keys_not_in(slot, weights, *job_) > 0) {
                throw table_refusal(
                    slot,
                    fmt::format("this slot would have other keys than {}, and {} leaves the missing rows "
                                "uninitialized",
                                slot.slot_of, slot.scheme->framework),
                    "Restore the weights together with their slots." +
                        Hint(Remedy::ZeroSlots, "gives the slots the restored keys"));
            }
        }
    }

    void edit() {
        std::map<std::string, TablePtr> leaders;
        for (const auto& [name, item] : weights_first()) {
            leaders.try_emplace(stem_of_weights(*item->variable.table), item->variable.table);
        }
        std::uint64_t filtered = 0;
        for (const auto& [name, item] : weights_first()) {
            const TablePtr table = item->variable.table;
            const TablePtr& leader = leaders.at(stem_of_weights(*table));
            TableEdit edit{.parts = parts_wanted(*table),
                           .counted = leader,
                           .drops_filtered = draft_->drops_filtered && table->filtered.size() > 0};
            edit.least_count = leader->admitted.counts ? draft_->least_count : std::nullopt;
            if (draft_->least_count && !edit.least_count && table == leader) {
                remarks_->warnings.push_back(
                    name + " does not record how often its keys were seen, and keeps them all.");
            }
            filtered += edit.drops_filtered && table == leader ? table->filtered.size() : 0;
            if (edit.parts || edit.least_count || edit.drops_filtered) {
                apply(edit, *item, table == leader);
            }
        }
        if (draft_->drops_filtered) {
            remarks_->notes.push_back(count_of(filtered, "filtered key") + (filtered == 1 ? " is" : " are") +
                                      " left out.");
        }
    }

    void rename() {
        std::map<std::string, TableName> names;
        for (const auto& [name, item] : weights_first()) {
            KeyedTable table = *item->variable.table;
            const KeyedTable& stored = *draft_->base->variables[item->origin].table;
            table.name = names[name] = renamed(draft_->renames, stored);
            if (const auto owner = names.find(table.slot_of); owner != names.end()) {
                // The variable scope that the optimizer was built in, if any.
                const std::string scope = stored.name.stem.substr(
                    0, stored.name.stem.size() -
                           std::min(stored.name.stem.size(), stem_of_weights(stored).size()));
                if (table.name == stored.name) {
                    table.name = {.stem = scope + owner->second.stem,
                                  .ending = owner->second.ending + "/" + stored.slot_label()};
                }
                table.slot_of = owner->second.text();
                const bool is_in_a_scope =
                    !scope.empty() && table.name.stem.ends_with("/" + owner->second.stem);
                if ((table.name.stem != owner->second.stem && !is_in_a_scope) ||
                    !table.name.ending.starts_with(owner->second.ending + "/")) {
                    throw table_refusal(stored,
                                        fmt::format("as {}, it would no longer be a slot of {}",
                                                    table.name.text(), table.slot_of),
                                        "Rename the weights, and their slots follow.");
                }
            }
            require_renamed_whole(stored, table.name);
            set(*item, std::move(table));
        }
    }

private:
    /// The table with the edits so far applied.
    const KeyedTable& present(const std::string& name) const { return *items_.at(name)->variable.table; }

    std::vector<std::pair<std::string, Item*>> weights_first() const {
        std::vector<std::pair<std::string, Item*>> all(items_.begin(), items_.end());
        std::ranges::stable_sort(
            all, {}, [](const auto& entry) { return !entry.second->variable.table->slot_of.empty(); });
        return all;
    }

    /// The name stem that a table shares with its slots and its other blocks.
    std::string stem_of_weights(const KeyedTable& table) const {
        const TablePtr weights = table_named(*draft_->base, table.slot_of);
        return weights ? weights->name.stem : table.name.stem;
    }

    static void set(Item& item, KeyedTable table) {
        table.join();
        item.variable = variable_for(std::make_shared<const KeyedTable>(std::move(table)));
    }

    static void require_in_the_bundle(const KeyedTable& table, std::string_view consequence) {
        if (table.has_side_files()) {
            throw table_refusal(
                table,
                fmt::format("some of its rows are in side files that cannot be read, so {}", consequence));
        }
    }

    static void add_what_is_no_column(const KeyedTable::Part& from, const TableScheme& scheme,
                                      KeyedTable::Part& to) {
        for (const auto& entry : from.entries) {
            if (std::ranges::count(scheme.admitted.by_column, entry.first) +
                    std::ranges::count(scheme.filtered.by_column, entry.first) ==
                0) {
                to.entries.insert(entry);
            }
        }
    }

    /// A table's slots and blocks get the same number of parts as the table.
    std::optional<std::uint64_t> parts_wanted(const KeyedTable& table) const {
        for (const auto& [name, parts] : draft_->partitions) {
            if (const TablePtr named = table_named(*draft_->base, name);
                named && stem_of_weights(*named) == stem_of_weights(table)) {
                if (parts == 0 || parts > table.scheme->buckets) {
                    throw table_refusal(table, fmt::format("the number of its parts must be from 1 to {}",
                                                           grouped(table.scheme->buckets)));
                }
                return parts;
            }
        }
        return std::nullopt;
    }

    void apply(const TableEdit& edit, Item& item, bool leads) {
        const KeyedTable& table = *item.variable.table;
        const std::string name = table.name.text();
        if (edit.parts || edit.least_count) {
            require_in_the_bundle(*edit.counted,
                                  edit.parts ? "it cannot be repartitioned" : "rare keys cannot be dropped");
        }
        Rebuilt result = rebuild(table, edit, *job_);
        if (leads && edit.parts) {
            remarks_->notes.push_back(fmt::format("{} goes from {} to {}, and each key keeps its row.", name,
                                                  count_of(table.parts.size(), "part"),
                                                  grouped(*edit.parts)));
        }
        if (edit.least_count &&
            (leads || result.table.admitted.size() != present(edit.counted->name.text()).admitted.size())) {
            (leads && result.table.admitted.size() > 0 ? remarks_->notes : remarks_->warnings)
                .push_back(fmt::format("{} keeps {} of its {}: those that {} has seen at least {} times.",
                                       name, grouped(result.table.admitted.size()),
                                       count_of(table.admitted.size(), "key"),
                                       leads ? "it" : edit.counted->name.text(), grouped(*edit.least_count)));
        }
        check_losses(table, result, leads);
        set(item, std::move(result.table));
    }

    void check_losses(const KeyedTable& table, const Rebuilt& result, bool leads) {
        const auto warn = [&](const std::string& clause) {
            remarks_->warnings.push_back(fmt::format("{} {}.", table.name.text(), clause));
        };
        if (result.repeats > 0) {
            warn(fmt::format("has {}, of which only the later row is kept",
                             count_of(result.repeats, "duplicate key")));
        }
        if (result.unloadable > 0 && result.table.parts.size() != table.parts.size()) {
            throw table_refusal(table,
                                fmt::format("{} would not load {} from {}", table.scheme->framework,
                                            count_of(result.unloadable, "negative key"),
                                            count_of(result.table.parts.size(), "part")),
                                "Keep its number of parts, or give it one part.");
        }
        if (leads && result.unloadable > 0) {
            warn(fmt::format("has {} that {} loads neither before nor after this change",
                             count_of(result.unloadable, "negative key"), table.scheme->framework));
        }
    }

    void require_renamed_whole(const KeyedTable& stored, const TableName& name) const {
        for (const KeyedTable::Part& part : stored.parts) {
            for (const auto& [suffix, entry] : part.entries) {
                const std::string wanted = renamed(draft_->renames, entry.name);
                if (name.stem.empty() ||
                    (wanted != entry.name &&
                     wanted != fmt::format("{}{}{}{}", name.stem, part.mark, name.ending, suffix))) {
                    throw table_refusal(
                        stored, fmt::format("renaming {} to {} would break this table", entry.name, wanted),
                        "Rename the whole table.");
                }
            }
        }
        if (stored.parts.size() > 1 &&
            renamed(draft_->renames, stored.name_of(stored.parts[0])) != stored.name_of(stored.parts[0]) &&
            renamed(draft_->renames, stored.name_of(stored.parts[1])) == stored.name_of(stored.parts[1])) {
            throw table_refusal(stored, "renaming only some of its parts would break this table",
                                "Rename the whole table.");
        }
    }

    const OpenDraft* draft_;
    Remarks* remarks_;
    JobContext* job_;
    /// By their names in the base.
    std::map<std::string, Item*> items_;
    /// The slots that are restored without their weights, or kept while those are restored.
    std::set<std::string> apart_from_weights_;
};

/// Each new entry takes its role and its shard from the corresponding entry of the base's table.
void add_entries(const Item& whole, const CheckpointPtr& base, std::vector<Item>& items) {
    const KeyedTable& table = *whole.variable.table;
    const KeyedTable& was = *base->variables[whole.origin].table;
    const ShardPositions places(*base);
    for (std::size_t index = 0; index < table.parts.size(); ++index) {
        const KeyedTable::Part& old = was.parts[index % was.parts.size()];
        for (const auto& [suffix, entry] : table.parts[index].entries) {
            const Variable& like =
                *(old.entry(suffix) != nullptr ? old.entry(suffix)
                                               : old.entry(was.scheme->admitted[KeyColumn::Keys]));
            Item& item =
                items.emplace_back(Item{.variable = entry, .origin = whole.origin, .stored_in = base});
            item.variable.name = table.name_of(table.parts[index]) + suffix;
            item.variable.role = like.role;
            item.places.assign(entry.pieces.size(), like.pieces.empty() ? ResolvedEdit::ShardPosition()
                                                                        : places.of(like.pieces[0]));
        }
    }
}

}  // namespace

OpenDraft join_tables(const OpenDraft& draft) {
    OpenDraft result = draft;
    result.base = join_tables(draft.base);
    result.dropped = by_tables(draft.dropped, *draft.base, "left out");
    for (const TablePtr& table : draft.base->tables) {
        const std::string first = table->entry_names().back();
        if (const auto parts = draft.partitions.find(first); parts != draft.partitions.end()) {
            result.partitions[table->name.text()] = parts->second;
        }
    }
    std::set<std::string> partitioned;
    std::ranges::transform(draft.partitions, std::inserter(partitioned, partitioned.end()),
                           [](const auto& entry) { return entry.first; });
    partitioned = by_tables(std::move(partitioned), *draft.base, "partitioned");
    std::erase_if(result.partitions,
                  [&partitioned](const auto& entry) { return !partitioned.contains(entry.first); });
    for (OpenRestoration& restoration : result.restorations) {
        restoration.source = join_tables(restoration.source);
        restoration.targets = by_tables(std::move(restoration.targets), *draft.base, "restored");
    }
    for (CheckpointPtr& other : result.averaged) {
        other = join_tables(other);
    }
    return result;
}

void resolve_tables(const OpenDraft& draft, const std::vector<Match>& matches, ResolvedEdit& resolved,
                    Remarks& remarks, JobContext& job) {
    if (draft.base->tables.empty() && (draft.drops_filtered || draft.least_count)) {
        remarks.warnings.emplace_back("There is no keyed table to drop keys from.");
    }
    if (!draft.base->tables.empty()) {
        TableResolver resolver(draft, resolved, remarks, job);
        std::ranges::for_each(matches, std::bind_front(&TableResolver::restore, &resolver));
        resolver.require_matching_keys();
        resolver.edit();
        resolver.rename();
    }
}

void store_tables_as_entries(ResolvedEdit& resolved) {
    for (Item& item : std::exchange(resolved.items, {})) {
        if (item.variable.table) {
            resolved.tables.push_back(item.variable.table);
            add_entries(item, resolved.base, resolved.items);
        } else {
            resolved.items.push_back(std::move(item));
        }
    }
}

}  // namespace ckptscope
