#pragma once

#include <set>

#include "core/model/checkpoint/tied_weights.h"

namespace ckptscope::ui {

/// The variables of a base that can be ticked, and their scopes. Slots are not among them, since they follow
/// their variable. It is built off the GUI thread and is immutable.
class Restorables {
public:
    /// A position in the natural order of the variables' display names.
    using Item = std::size_t;

    /// A scope or a variable. Node 0 is the root, and a parent comes before its children.
    struct Node {
        std::string_view label;
        std::size_t parent = 0;
        /// Its items are `first` up to, but not including, `end`.
        Item first = 0;
        Item end = 0;

        bool is_scope() const { return end - first > 1; }
    };

    /// A slot in `asked` is listed after all, unless its variable is in `asked` too.
    Restorables(CheckpointPtr stored, const std::set<std::string>& asked);

    /// As the backend has opened it.
    const CheckpointPtr& stored() const { return stored_; }
    /// With one variable for each keyed table.
    const CheckpointPtr& base() const { return base_; }
    std::size_t size() const { return variables_.size(); }
    const std::vector<Node>& nodes() const { return nodes_; }

    /// Indexes the variables of `base()`.
    std::size_t index_of(Item item) const { return variables_.at(item); }
    const Variable& variable(Item item) const { return base_->variables[index_of(item)]; }
    /// Its names in lower case.
    const std::string& search_text(Item item) const { return search_text_.at(item); }
    /// The item of this stored name. For a slot that is not listed, its variable's.
    std::optional<Item> item_for(std::string_view name) const;

    /// Adds the tied weights and the other tensors of each LoRA layer, which are restored together.
    std::vector<Item> with_linked(std::vector<Item> items) const;
    bool is_lora(Item item) const { return lora_layers_.contains(index_of(item)); }
    /// Whether some of its rows can be restored without the others.
    bool has_rows(Item item) const;
    /// Whether its ids may be dealt to its parts by mod.
    bool is_partitioned(Item item) const;

private:
    void choose_variables(const std::set<std::string>& asked);
    void add_children(std::size_t parent, std::size_t said, int depth);
    std::string_view name_of(Item item) const { return variable(item).display_name(); }

    CheckpointPtr stored_;
    CheckpointPtr base_;
    Ties ties_;
    Ties lora_layers_;
    std::vector<std::size_t> variables_;
    /// For each variable of the base.
    std::vector<std::optional<Item>> items_;
    std::vector<std::string> search_text_;
    std::vector<Node> nodes_;
};

using RestorablesPtr = std::shared_ptr<const Restorables>;
using Items = std::vector<Restorables::Item>;

}  // namespace ckptscope::ui
