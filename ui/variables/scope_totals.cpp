#include "ui/variables/scope_totals.h"

#include "ui/session/scan_results.h"

namespace ckptscope::ui {

Totals ScopeTotals::of(std::size_t node) const {
    if (const auto found = known_.find(node); found != known_.end()) {
        return found->second;
    }
    const VariableTree::Node& row = tree_->nodes.at(node);
    Totals totals;
    if (row.variable) {
        add_variable(totals, *row.variable);
    }
    for (const std::size_t child : tree_->children(row)) {
        add(totals, child);
    }
    if (!row.variable) {
        known_.emplace(node, totals);
    }
    return totals;
}

void ScopeTotals::forget_partial() {
    std::erase_if(known_, [](const auto& known) { return known.second.pending > 0; });
}

void ScopeTotals::add(Totals& totals, std::size_t node) const {
    if (const VariableTree::Node& row = tree_->nodes[node]; row.variable && row.child_count == 0) {
        add_variable(totals, *row.variable);
        return;
    }
    const Totals part = of(node);
    totals.parameters += part.parameters;
    totals.pending += part.pending;
    totals.unreadable += part.unreadable;
    if (part.statistics.count > 0) {
        totals.statistics = pooled(totals.statistics, part.statistics);
    }
}

void ScopeTotals::add_variable(Totals& totals, std::size_t index) const {
    const Variable& variable = tree_->document->variable(index);
    const bool is_float = is_float_parameter(variable);
    if (!is_float && !is_parameter(variable)) {
        return;
    }
    totals.parameters += tree_->document->traits[index].count;
    if (!is_float) {
        return;
    }
    const Outcome<Statistics>* outcome =
        tree_->document == session_->document() ? session_->scans().statistics(index) : nullptr;
    if (outcome == nullptr) {
        ++totals.pending;
    } else if (outcome->failure) {
        ++totals.unreadable;
    } else {
        totals.statistics = pooled(totals.statistics, outcome->value);
    }
}

}  // namespace ckptscope::ui
