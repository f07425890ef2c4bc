#include "ui/compare/layer_table.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "core/base/natural_order.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// The float parameters of B, and where each is in the model.
class PlacedWeights {
public:
    explicit PlacedWeights(const Comparison& comparison) : layers_(std::vector<std::string>()) {
        std::vector<std::string> names;
        for (std::size_t row = 0; row < comparison.rows.size(); ++row) {
            const Variable& variable = comparison.variable_of(comparison.rows[row]);
            if (comparison.rows[row].pairing.b && is_float_parameter(variable)) {
                weight_of_[row] = names.size();
                rows_.push_back(row);
                names.push_back(variable.display_name());
            }
        }
        layers_ = Layers(names);
    }

    const Layers::Placement& place_of(std::size_t row) const { return layers_[weight_of_.at(row)]; }

    /// The layers and the modules outside them, in the model's order. The members index the rows.
    std::vector<WeightGroup> groups() const {
        std::vector<WeightGroup> groups = layers_.groups(GroupBy::Layer);
        for (WeightGroup& group : groups) {
            std::ranges::for_each(group.members, [this](std::size_t& member) { member = rows_[member]; });
        }
        return groups;
    }

    QString layers_text(std::vector<std::size_t> rows) const {
        std::ranges::for_each(rows, [this](std::size_t& row) { row = weight_of_.at(row); });
        return qstr(layers_.text_of(rows));
    }

private:
    std::vector<std::size_t> rows_;
    std::map<std::size_t, std::size_t> weight_of_;
    Layers layers_;
};

LayerTable::Stack stack_of_layers(const Comparison& comparison, const PlacedWeights& weights,
                                  const std::vector<WeightGroup>& layers) {
    std::set<std::string> with_matrices;
    for (const WeightGroup& layer : layers) {
        for (const std::size_t row : layer.members) {
            const Variable& variable = comparison.variable_of(comparison.rows[row]);
            if (variable.shape.size() > 1 || !variable.shape_is_known) {
                with_matrices.insert(weights.place_of(row).module);
            }
        }
    }
    LayerTable::Stack stack{.prefix = weights.place_of(layers.front().members.front()).stack,
                            .columns = module_columns({with_matrices.begin(), with_matrices.end()})};
    std::map<std::string, std::size_t> column_of;
    for (const ModuleColumn& column : stack.columns) {
        column_of.emplace(column.module, column_of.size());
    }
    std::vector<std::string> vectors;
    stack.all_layers.cells.resize(column_of.size() + 1);
    for (const WeightGroup& group : layers) {
        LayerTable::Layer& layer = stack.layers.emplace_back();
        layer.number = weights.place_of(group.members.front()).number;
        layer.cells.resize(column_of.size() + 1);
        for (const std::size_t row : group.members) {
            const auto found = column_of.find(weights.place_of(row).module);
            const std::size_t column = found != column_of.end() ? found->second : column_of.size();
            if (found == column_of.end()) {
                vectors.push_back(comparison.variable_of(comparison.rows[row]).display_name());
            }
            for (LayerTable::Layer* line : {&layer, &stack.all_layers}) {
                line->cells[column].add(comparison, row);
                line->whole.add(comparison, row);
            }
        }
    }
    if (!vectors.empty()) {
        stack.columns.push_back({.title = vectors_title(vectors)});
    }
    return stack;
}

/// A cell in the layers, or none.
struct LayerCellPlace {
    const LayerTable::Stack* stack = nullptr;
    const LayerTable::Layer* layer = nullptr;
    std::size_t column = 0;
    double change = 0;
};

LayerCellPlace most_changed_in_layers(const LayerTable& table) {
    LayerCellPlace most;
    for (const LayerTable::Stack& stack : table.stacks) {
        for (const LayerTable::Layer& layer : stack.layers) {
            for (std::size_t column = 0; column < stack.columns.size(); ++column) {
                if (const double change = layer.cells[column].value(ChangeFigure::Relative);
                    change > most.change) {
                    most = {.stack = &stack, .layer = &layer, .column = column, .change = change};
                }
            }
        }
    }
    return most;
}

/// The total of the cells in those columns that `is_wanted` accepts.
ChangeTotal total_of_columns(const Comparison& comparison, const LayerTable::Stack& stack,
                             const LayerTable::Layer& layer,
                             const std::function<bool(const ModuleColumn&)>& is_wanted) {
    std::vector<std::size_t> rows;
    for (std::size_t column = 0; column < stack.columns.size(); ++column) {
        if (is_wanted(stack.columns[column])) {
            std::ranges::copy(layer.cells[column].rows, std::back_inserter(rows));
        }
    }
    return total_of(comparison, rows);
}

/// Widens the cell that changed most to its scope, to its whole layer and to other layers, as far as those
/// changed nearly as much.
QString region_around(const LayerCellPlace& most, const Comparison& comparison,
                      const PlacedWeights& weights) {
    constexpr double kNearly = 0.7;
    using Columns = std::function<bool(const ModuleColumn&)>;
    const ModuleColumn& own = most.stack->columns[most.column];
    const auto change_of = [&](const Columns& columns) {
        return total_of_columns(comparison, *most.stack, *most.layer, columns).value(ChangeFigure::Relative);
    };
    Columns region = [&own](const ModuleColumn& each) { return &each == &own; };
    QString part = own.module.empty() ? "the " + own.title : qstr(own.module);
    part = (parse_number<std::uint64_t>(own.module) ? "module " : "") + part + " of ";
    if (const Columns scope = [&own](const ModuleColumn& each) { return each.scope == own.scope; };
        !own.scope.isEmpty() && change_of(scope) >= kNearly * most.change) {
        region = scope;
        part = "the " + scope_title(own.scope).replace("Attention", "attention").replace("Cross-", "cross-") +
               " of ";
    }
    if (change_of([&region](const ModuleColumn& each) { return !each.module.empty() && !region(each); }) >=
        kNearly * change_of(region)) {
        region = [](const ModuleColumn& each) { return !each.module.empty(); };
        part.clear();
    }
    const double least = kNearly * change_of(region);
    std::vector<std::size_t> rows;
    for (const LayerTable::Layer& layer : most.stack->layers) {
        if (const ChangeTotal total = total_of_columns(comparison, *most.stack, layer, region);
            !total.rows.empty() && total.value(ChangeFigure::Relative) >= least) {
            rows.push_back(total.rows.front());
        }
    }
    return part + weights.layers_text(rows);
}

QString where_most_changed(const LayerTable& table, const PlacedWeights& weights) {
    const LayerCellPlace most = most_changed_in_layers(table);
    const auto change_of = [](const LayerTable::Outside& each) {
        return each.total.value(ChangeFigure::Relative);
    };
    if (const auto outside = std::ranges::max_element(table.outside, {}, change_of);
        outside != table.outside.end() && change_of(*outside) > most.change) {
        return "Most in " + qstr(outside->module);
    }
    return most.stack != nullptr ? "Most in " + region_around(most, *table.comparison, weights) : QString();
}

void write_layer_headline(LayerTable& table, const PlacedWeights& weights) {
    const Comparison& comparison = *table.comparison;
    std::vector<std::size_t> not_finite;
    std::ranges::copy_if(table.whole.rows, std::back_inserter(not_finite),
                         [&](std::size_t row) { return comparison.rows[row].difference.not_finite_b > 0; });
    if (!not_finite.empty()) {
        const QString layers = weights.layers_text(not_finite);
        table.headline = qformat("B has NaN or Inf in %1", count_of(not_finite.size(), "weight"));
        table.detail = layers.isEmpty() ? layers : "In " + layers;
    } else if (table.whole.change.changed == 0) {
        const bool is_complete =
            table.left_out.empty() && !has_errors(comparison.findings) && !has_unread(comparison.findings);
        table.headline = is_complete ? "The weights are the same" : "The compared weights are the same";
        table.detail = table.whole.change.l2 > 0 ? "Within the tolerance" : "";
    } else {
        table.headline = table.whole.change.norm_a > 0
                             ? "The weights changed by " + table.whole.text(ChangeFigure::Relative)
                             : "The weights were all zero in A";
        table.detail = where_most_changed(table, weights);
    }
}

void count_left_out_rows(LayerTable& table) {
    const Comparison& comparison = *table.comparison;
    const std::set<std::size_t> in_cells(table.whole.rows.begin(), table.whole.rows.end());
    std::map<std::string, std::uint64_t> counts;
    for (std::size_t index = 0; index < comparison.rows.size(); ++index) {
        const ComparisonRow& row = comparison.rows[index];
        // Slots and step counters always change.
        const bool is_notable =
            !row.has_statistics() || row.has_new_not_finite() ||
            (row.status == Status::Changed && comparison.variable_of(row).role == Role::Weight);
        if (is_notable && !in_cells.contains(index)) {
            table.left_out.push_back(index);
            ++counts[std::string(row.has_new_not_finite() ? "with new NaN" : name_of(row.status))];
        }
    }
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [kind, count] : counts) {
        parts.push_back(grouped(count) + " " + kind);
    }
    table.left_out_text = qstr(listed(parts, parts.size()));
}

}  // namespace

LayerTable::LayerTable(std::shared_ptr<const Comparison> compared) : comparison(std::move(compared)) {
    const PlacedWeights weights(*comparison);
    std::map<std::string, std::vector<WeightGroup>> by_stack;
    std::map<QString, int> namesakes;
    for (WeightGroup& group : weights.groups()) {
        std::erase_if(group.members,
                      [this](std::size_t row) { return !comparison->rows[row].has_statistics(); });
        if (group.members.empty()) {
            continue;
        }
        std::ranges::for_each(group.members, [this](std::size_t row) { whole.add(*comparison, row); });
        if (group.is_outside) {
            const std::string& first =
                comparison->variable_of(comparison->rows[group.members.front()]).display_name();
            // The module of `user/embedding` is `user`, which says too little.
            const bool is_a_table = first.ends_with("embedding") || first.ends_with("embeddings");
            outside.push_back({.module = group.name,
                               .title = outside_title(is_a_table ? first : group.name),
                               .total = total_of(*comparison, group.members)});
            ++namesakes[outside.back().title];
        } else {
            by_stack[weights.place_of(group.members.front()).stack].push_back(std::move(group));
        }
    }
    for (Outside& each : outside) {
        each.title = namesakes[each.title] > 1 ? qstr(each.module) : each.title;
    }
    for (const auto& [prefix, layers] : by_stack) {
        stacks.push_back(stack_of_layers(*comparison, weights, layers));
    }
    std::ranges::sort(stacks, natural_less, &Stack::prefix);
    std::ranges::stable_partition(
        stacks, [](const Stack& stack) { return stack.prefix.find("decoder") == std::string::npos; });
    count_left_out_rows(*this);
    write_layer_headline(*this, weights);
}

bool LayerTable::is_useful() const {
    constexpr std::size_t kFewestCells = 8;
    std::size_t cells = 0;
    for (const Stack& stack : stacks) {
        cells += stack.layers.size() * stack.columns.size();
    }
    return cells >= std::max(kFewestCells, 2 * outside.size());
}

}  // namespace ckptscope::ui
