#include "ui/restore/restorables.h"

#include <algorithm>

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/model/checkpoint/grouping.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/lora_names.h"

namespace ckptscope::ui {

Restorables::Restorables(CheckpointPtr stored, const std::set<std::string>& asked)
    : stored_(std::move(stored)),
      base_(join_tables(stored_)),
      ties_(ties_in(*base_)),
      lora_layers_(lora_layers_in(*base_)),
      items_(base_->variables.size()) {
    choose_variables(asked);
    sort_naturally(variables_, [this](std::size_t index) -> std::string_view {
        return base_->variables[index].display_name();
    });
    search_text_.reserve(size());
    for (Item item = 0; item < size(); ++item) {
        const Variable& each = variable(item);
        items_[index_of(item)] = item;
        search_text_.push_back(lower_case(each.display_name() + '\n' + each.program_name));
    }
    for (const Group& group : base_->groups) {
        for (const Group::Member& member : group.members) {
            items_[member.variable] = items_[member.variable] ? items_[member.variable] : items_[group.head];
        }
    }
    nodes_.push_back({.end = size()});
    add_children(0, 0, 0);
}

void Restorables::choose_variables(const std::set<std::string>& asked) {
    const std::vector<Variable>& all = base_->variables;
    std::vector<bool> is_listed(all.size());
    const std::set<std::size_t> pooled = pooled_slots(*base_);
    for (std::size_t index = 0; index < all.size(); ++index) {
        const bool is_of_a_model = all[index].part == 0 || base_->parts[all[index].part].holds_weights();
        is_listed[index] = asked.contains(all[index].name) || (is_of_a_model && !pooled.contains(index));
    }
    for (const Group& group : base_->groups) {
        for (const Group::Member& member : group.members) {
            is_listed[member.variable] =
                asked.contains(all[member.variable].name) && !asked.contains(all[group.head].name);
        }
    }
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (is_listed[index] && index != base_->manifest) {
            variables_.push_back(index);
        }
    }
}

/// The parent's items share their first `said` characters.
void Restorables::add_children(std::size_t parent, std::size_t said, int depth) {
    constexpr int kMostDepth = 24;
    const char separator = base_->format.scope_separator;
    const Item last = nodes_[parent].end;
    for (Item first = nodes_[parent].first, end = first + 1; first < last; first = end++) {
        const std::string_view name = name_of(first);
        const std::size_t cut = depth < kMostDepth ? name.find(separator, said) : std::string_view::npos;
        while (cut != std::string_view::npos && end < last &&
               name_of(end).starts_with(name.substr(0, cut + 1))) {
            ++end;
        }
        if (end - first == 1) {
            nodes_.push_back({name.substr(said), parent, first, end});
        } else if (Node& above = nodes_[parent]; parent != 0 && first == above.first && end == last) {
            const std::size_t start = said - above.label.size() - 1;  // Merge an only child: `model.layers`.
            above.label = name.substr(start, cut - start);
            add_children(parent, cut + 1, depth + 1);
        } else {
            nodes_.push_back({name.substr(said, cut - said), parent, first, end});
            add_children(nodes_.size() - 1, cut + 1, depth + 1);
        }
    }
}

std::optional<Restorables::Item> Restorables::item_for(std::string_view name) const {
    const std::optional<std::size_t> index = base_->index_of(name);
    return index ? items_[*index] : std::nullopt;
}

Items Restorables::with_linked(Items items) const {
    std::set<const std::vector<std::size_t>*> links;
    for (const Item item : items) {
        for (const Ties* kind : {&ties_, &lora_layers_}) {
            if (const auto found = kind->find(index_of(item)); found != kind->end()) {
                links.insert(found->second.get());
            }
        }
    }
    for (const std::vector<std::size_t>* link : links) {
        for (const std::size_t index : *link) {
            if (const std::optional<Item> item = items_[index]; item && index_of(*item) == index) {
                items.push_back(*item);
            }
        }
    }
    std::ranges::sort(items);
    items.erase(std::ranges::unique(items).begin(), items.end());
    return items;
}

bool Restorables::has_rows(Item item) const {
    const Variable& each = variable(item);
    return !each.shape.empty() && each.dtype != DType::Opaque && !each.is_packed &&
           each.encoding() == nullptr && !is_lora(item);
}

bool Restorables::is_partitioned(Item item) const {
    return base_->format.partitions_tables && !variable(item).table && variable(item).pieces.size() > 1;
}

}  // namespace ckptscope::ui
