#include "ui/variables/variable_tree.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "ui/session/name_search.h"

namespace ckptscope::ui {
namespace {

using Node = VariableTree::Node;
using Number = VariableTree::Number;

std::vector<bool> choose(const Document& document, const VariableTree::Options& options,
                         const std::set<std::size_t>& damaged) {
    const NameSearch search(options.search);
    const std::optional<std::size_t> named = document.checkpoint.index_of(trimmed(options.search));
    std::vector<bool> chosen(document.traits.size());
    for (std::size_t index = 0; index < chosen.size(); ++index) {
        using enum VariableTree::Show;
        const bool is_of_kind =
            options.show == All ||
            (options.show == Flagged && (damaged.contains(index) || options.is_flagged.at(index))) ||
            (options.show == Weights && document.traits[index].role == Role::Weight) ||
            (options.show == OptimizerState && document.is_slot(index));
        chosen[index] = is_of_kind && (search.finds_lower_case(document.search_text[index]) ||
                                       index == named || options.with_token.contains(index));
    }
    return chosen;
}

/// For a slot, the table that it belongs to. For any other table, the table itself.
std::size_t owner_of(const Document& document, std::size_t table) {
    const std::vector<TablePtr>& tables = document.checkpoint.tables;
    const TablePtr weights = table_named(document.checkpoint, tables[table]->slot_of);
    return weights ? static_cast<std::size_t>(std::ranges::find(tables, weights) - tables.begin()) : table;
}

class Builder {
public:
    explicit Builder(VariableTree& tree)
        : tree_(&tree), document_(tree.document.get()), table_nodes_(document_->checkpoint.tables.size()) {}

    /// An index past the last variable means a keyed table.
    void add_variable(std::size_t parent, std::size_t variable, std::string_view label) {
        if (const std::size_t count = tree_->node_of.size(); variable >= count) {
            table_nodes_[variable - count] = add(
                parent,
                {.path = name_of(variable), .label = label, .table = static_cast<Number>(variable - count)});
        } else {
            tree_->node_of[variable] =
                add(parent,
                    {.path = name_of(variable), .label = label, .variable = static_cast<Number>(variable)});
        }
    }

    /// Adds an entry under its table. A slot table gets its row here, on first use.
    void add_entry(std::size_t entry) {
        const std::size_t number = document_->traits[entry].table.value();
        const KeyedTable& table = *document_->checkpoint.tables[number];
        if (table_nodes_[number] == 0) {
            const std::size_t variable = tree_->node_of.size() + number;
            add_variable(table_nodes_[owner_of(*document_, number)], variable,
                         name_of(variable).substr(name_of(variable).rfind('/') + 1));
        }
        add_variable(table_nodes_[number], entry, name_of(entry).substr(table.name.stem.size() + 1));
    }

    /// Adds variables that share their first `said` characters, which the parent row shows. Groups them into
    /// scopes by what follows. A scope with very few variables gets no row of its own.
    void add_scoped(std::size_t parent, const std::vector<std::size_t>& variables, std::size_t said,
                    int depth) {
        constexpr int kMostDepth = 24;
        const char separator = document_->checkpoint.format.scope_separator;
        // In the order of their variables, so that memory is walked from front to back.
        std::vector<std::pair<std::string_view, std::vector<std::size_t>>> scopes;
        std::unordered_map<std::string_view, std::size_t> numbers;
        std::size_t last = 0;
        bool has_own_variables = false;
        for (const std::size_t variable : variables) {
            const std::string_view name = name_of(variable);
            const std::size_t end = name.find(separator, said);
            if (end == std::string_view::npos || end + 1 == name.size() || depth == kMostDepth) {
                add_variable(parent, variable, name.substr(said));
                has_own_variables = true;
            } else {
                // Neighbours usually share a scope, so this often avoids a hash lookup.
                if (const std::string_view scope = name.substr(0, end);
                    scopes.empty() || scopes[last].first != scope) {
                    last = numbers.try_emplace(scope, scopes.size()).first->second;
                    scopes.resize(numbers.size());
                    scopes[last].first = scope;
                }
                scopes[last].second.push_back(variable);
            }
        }
        for (const auto& [path, members] : scopes) {
            if (members.size() <= (parent == 0 ? 1U : 2U)) {
                for (const std::size_t variable : members) {
                    add_variable(parent, variable, name_of(variable).substr(said));
                }
            } else if (parent != 0 && scopes.size() == 1 && !has_own_variables) {
                Node& only_parent = tree_->nodes[parent];  // Merge an only child: `model/layers`.
                only_parent.label = path.substr(only_parent.path.size() - only_parent.label.size());
                only_parent.path = path;
                add_scoped(parent, members, path.size() + 1, depth + 1);
            } else {
                add_scoped(add(parent, {.path = path, .label = path.substr(said)}), members, path.size() + 1,
                           depth + 1);
            }
        }
    }

private:
    std::string_view name_of(std::size_t variable) const {
        const std::size_t count = tree_->node_of.size();
        return variable < count
                   ? document_->traits[variable].name
                   : std::string_view(document_->checkpoint.tables[variable - count]->admitted.keys.name);
    }

    std::size_t add(std::size_t parent, const Node& node) {
        Node& added = tree_->nodes.emplace_back(node);
        added.parent = static_cast<Number>(parent);
        added.row = tree_->nodes[parent].child_count++;
        return tree_->nodes.size() - 1;
    }

    VariableTree* tree_;
    const Document* document_;
    std::vector<std::size_t> table_nodes_;
};

void list_children(VariableTree& tree) {
    tree.rows.resize(tree.nodes.size() - 1);
    Number listed = 0;
    for (Number index = 0; Node& node : tree.nodes) {
        node.first_child = std::exchange(listed, listed + node.child_count);
        if (index > 0) {
            tree.rows[tree.nodes[node.parent].first_child + node.row] = index;
        }
        ++index;
    }
}

void add_up(VariableTree& tree, const std::vector<double>& figures, const std::set<std::size_t>& damaged) {
    for (std::size_t index = tree.nodes.size(); index-- > 0;) {
        Node& node = tree.nodes[index];
        std::uint64_t largest = 0;
        for (const Number child_index : tree.children(node)) {
            const Node& child = tree.nodes[child_index];
            node.bytes += child.bytes;
            node.slot_bytes += child.slot_bytes;
            node.count += child.count;
            node.variables += child.variables;
            node.slots += child.slots;
            node.is_damaged = node.is_damaged || child.is_damaged;
            node.figure = std::max(node.figure, child.figure);
            node.order = std::min(node.order, child.order);
            node.scope = child.bytes >= largest ? child.scope : node.scope;
            largest = std::max(largest, child.bytes);
        }
        if (node.table) {  // A table counts as one variable, however many entries it has.
            node.variables = std::min<Number>(node.variables, 1);
            node.slots = std::min<Number>(node.slots, 1);
        }
        if (node.variable) {
            const Document::Traits& traits = tree.document->traits[*node.variable];
            const bool is_slot = tree.document->is_slot(*node.variable);
            node.bytes += traits.bytes;
            node.slot_bytes += is_slot ? traits.bytes : 0;
            node.count = traits.count;
            ++(is_slot ? node.slots : node.variables);
            node.is_damaged = node.is_damaged || damaged.contains(*node.variable);
            node.figure = std::max(node.figure, figures.empty() ? 0 : figures[*node.variable]);
            node.order = static_cast<Number>(traits.order);
            node.scope = traits.scope;
        }
        tree.most_bytes = largest;  // The root comes last.
    }
}

void sort_rows(VariableTree& tree, const VariableTree::Options& options) {
    const auto key = [&](const Node& node) -> std::uint64_t {
        switch (options.sort_by) {
            case VariableTree::SortBy::Name: return node.order;
            case VariableTree::SortBy::Type:
                return node.variable
                           ? 1 + static_cast<std::uint64_t>(tree.document->variable(*node.variable).dtype)
                           : 0;
            case VariableTree::SortBy::Count: return node.count;
            // Non-negative doubles sort in the same order as their bits.
            case VariableTree::SortBy::Figure: return std::bit_cast<std::uint64_t>(node.figure);
            default: return node.variable ? tree.document->traits[*node.variable].bytes : node.bytes;
        }
    };
    std::vector<std::tuple<std::uint64_t, Number, Number>> rows;
    for (const Node& node : tree.nodes) {
        rows.clear();
        for (const Number child : tree.children(node)) {
            rows.emplace_back(options.descending ? ~key(tree.nodes[child]) : key(tree.nodes[child]),
                              tree.nodes[child].order, child);
        }
        std::ranges::sort(rows);
        for (Number row = 0; const auto& [value, order, child] : rows) {
            tree.rows[node.first_child + row] = child;
            tree.nodes[child].row = row++;
        }
    }
}

}  // namespace

void VariableTree::list_names(const Node& node, std::vector<std::string_view>& names) const {
    if (node.variable) {
        names.push_back(document->model_name(*node.variable));
    } else if (node.table) {
        names.push_back(node.path);
    } else {
        for (const Number child : children(node)) {
            list_names(nodes[child], names);
        }
    }
}

VariableTree VariableTree::build(DocumentPtr document, const Options& options,
                                 const std::set<std::size_t>& damaged) {
    VariableTree tree{.document = std::move(document)};
    const std::vector<bool> chosen = choose(*tree.document, options, damaged);
    tree.node_of.resize(chosen.size());
    tree.is_filtered = std::ranges::count(chosen, false) > 0;
    std::vector<std::size_t> heads;
    std::vector<std::size_t> entries;
    std::set<std::size_t> tables;
    std::vector<std::pair<std::size_t, std::size_t>> members;
    for (std::size_t index = 0; index < chosen.size(); ++index) {
        const std::optional<std::size_t> head = tree.document->traits[index].head;
        if (const std::optional<std::size_t> table = tree.document->traits[index].table;
            chosen[index] && table && !options.flat) {
            entries.push_back(index);
            tables.insert(chosen.size() + owner_of(*tree.document, *table));
        } else if (chosen[index] && head && chosen[*head] && !options.flat) {
            members.emplace_back(index, *head);
        } else if (chosen[index]) {
            heads.push_back(index);
        }
    }
    heads.insert(heads.end(), tables.begin(), tables.end());
    tree.nodes.reserve((heads.size() + members.size() + entries.size()) * 5 / 4);  // Room for scope nodes.
    Builder builder(tree);
    if (options.flat) {
        for (const std::size_t index : heads) {
            builder.add_variable(0, index, tree.document->traits[index].name);
        }
    } else {
        builder.add_scoped(0, heads, 0, 0);
    }
    for (const auto& [member, head] : members) {
        builder.add_variable(tree.node_of[head], member, tree.document->short_name(member));
    }
    std::ranges::for_each(entries, std::bind_front(&Builder::add_entry, &builder));
    list_children(tree);
    add_up(tree, options.figures, damaged);
    sort_rows(tree, options);
    return tree;
}

}  // namespace ckptscope::ui
