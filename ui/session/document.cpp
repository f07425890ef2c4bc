#include "ui/session/document.h"

#include <algorithm>
#include <numeric>

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/model/checkpoint/grouping.h"
#include "core/model/checkpoint/summary.h"

namespace ckptscope::ui {
namespace {

using ScopeSizes = std::vector<std::pair<std::string_view, std::uint64_t>>;

/// The first part of a variable's name, or the first after `common`. A slot goes with its variable.
std::string_view scope_of(const Document& document, std::size_t index, std::string_view common) {
    const Document::Traits& traits = document.traits[index];
    const std::string_view name = traits.table
                                      ? document.checkpoint.tables[*traits.table]->name.stem
                                      : document.variable(traits.head.value_or(index)).display_name();
    return name.substr(0, name.find(document.checkpoint.format.scope_separator,
                                    name.starts_with(common) ? common.size() : 0));
}

ScopeSizes sizes_by_scope(const Document& document, std::string_view common) {
    std::unordered_map<std::string_view, std::uint64_t> totals;
    for (std::size_t index = 0; index < document.traits.size(); ++index) {
        if (document.variable(index).role != Role::Bookkeeping) {
            totals[scope_of(document, index, common)] += document.traits[index].bytes;
        }
    }
    ScopeSizes sizes(totals.begin(), totals.end());
    std::ranges::sort(sizes, [](const auto& a, const auto& b) {
        return std::tie(b.second, a.first) < std::tie(a.second, b.first);
    });
    return sizes;
}

void rank_scopes(Document& document) {
    // If one scope such as `model/` holds nearly everything, colour its sub-scopes instead.
    constexpr int kMostLevels = 3;
    constexpr std::uint64_t kDominance = 200;
    std::string common;
    ScopeSizes sizes = sizes_by_scope(document, common);
    for (int level = 0; level < kMostLevels && !sizes.empty() &&
                        (sizes.size() == 1 || sizes[0].second / kDominance > sizes[1].second);
         ++level) {
        common = std::string(sizes.front().first) + document.checkpoint.format.scope_separator;
        sizes = sizes_by_scope(document, common);
    }
    std::unordered_map<std::string_view, std::size_t> ranks;
    for (const auto& [scope, bytes] : sizes) {
        ranks.emplace(scope, document.scopes.size());
        document.scopes.emplace_back(scope);
    }
    for (std::size_t index = 0; index < document.traits.size(); ++index) {
        const auto rank = ranks.find(scope_of(document, index, common));
        document.traits[index].scope =
            rank == ranks.end() ? std::numeric_limits<std::size_t>::max() : rank->second;
    }
}

}  // namespace

Document::Document(CheckpointPtr opened)
    : handle(std::move(opened)),
      layout(ShardLayout::of(checkpoint)),
      traits(checkpoint.variables.size()),
      summary(summarise(checkpoint)) {
    for (std::size_t number = 0; const Shard& shard : layout.shards) {
        shard_of.emplace(shard.file.get(), number);
        for (const Placement& placement : shard.placements) {
            shard_of.try_emplace(placement.extent.file.get(), number);
        }
        ++number;
    }
    for (std::size_t group = 0; group < checkpoint.groups.size(); ++group) {
        traits[checkpoint.groups[group].head].group = group;
        for (const Group::Member& member : checkpoint.groups[group].members) {
            traits[member.variable].head = checkpoint.groups[group].head;
        }
    }
    for (const std::size_t slot : pooled_slots(checkpoint)) {
        traits[slot].is_unconfirmed = true;
    }
    for (std::size_t table = 0; table < checkpoint.tables.size(); ++table) {
        for (const std::string& entry : checkpoint.tables[table]->entry_names()) {
            traits[checkpoint.index_of(entry).value()].table = table;
        }
    }
    std::vector<std::size_t> by_name(traits.size());
    std::iota(by_name.begin(), by_name.end(), 0);
    sort_naturally(by_name,
                   [this](std::size_t index) -> std::string_view { return variable(index).display_name(); });
    search_text.reserve(traits.size());
    for (std::size_t index = 0; index < traits.size(); ++index) {
        const Variable& each = variable(index);
        traits[by_name[index]].order = index;
        traits[index].bytes = each.bytes();
        traits[index].count = each.count();
        traits[index].role = each.role;
        traits[index].name = each.display_name();
        search_text.push_back(lower_case(each.display_name() + '\n' +
                                         (traits[index].table ? model_name(index) : each.program_name)));
    }
    rank_scopes(*this);
}

const std::string& Document::model_name(std::size_t index) const {
    const std::optional<std::size_t> table = traits.at(index).table;
    return table ? checkpoint.tables[*table]->admitted.keys.name : variable(index).name;
}

std::optional<std::size_t> Document::stored_as(std::string_view model_name) const {
    const TablePtr table = table_named(checkpoint, model_name);
    if (!table) {
        return checkpoint.index_of(model_name);
    }
    const KeyedTable::Part& part = table->parts[table->admitted.size() > 0 ? table->admitted.part_of(0) : 0];
    return checkpoint.index_of(table->name_of(part).append(table->scheme->admitted[KeyColumn::Values]));
}

const Group::Member& Document::membership(std::size_t index) const {
    const Group& group = checkpoint.groups.at(traits[traits.at(index).head.value()].group.value());
    return *std::ranges::find(group.members, index, &Group::Member::variable);
}

const std::string& Document::short_name(std::size_t index) const {
    return traits.at(index).head ? membership(index).label : variable(index).display_name();
}

}  // namespace ckptscope::ui
