#pragma once

#include "ui/compare/change_total.h"
#include "ui/compare/module_columns.h"

namespace ckptscope::ui {

/// A comparison's weights, totalled by layer and module. It is built off the GUI thread and is immutable.
struct LayerTable {
    struct Layer {
        /// "17"
        std::string number;
        /// One for each column. A cell has no rows if the layer lacks that module.
        std::vector<ChangeTotal> cells;
        ChangeTotal whole;
    };
    /// Layers that are numbered together, such as an encoder's.
    struct Stack {
        /// "model.layers."
        std::string prefix;
        std::vector<ModuleColumn> columns;
        std::vector<Layer> layers;
        Layer all_layers;
    };
    struct Outside {
        std::string module;
        QString title;
        ChangeTotal total;
    };

    explicit LayerTable(std::shared_ptr<const Comparison> compared);

    /// Whether the grid says more than a list of the variables would.
    bool is_useful() const;

    std::shared_ptr<const Comparison> comparison;
    std::vector<Stack> stacks;
    std::vector<Outside> outside;
    ChangeTotal whole;
    /// "The weights changed by 1.7%"
    QString headline;
    /// "Most in the MLP of layers 15–19"
    QString detail;
    /// The rows that differ but are in no cell, and a count of each kind: "2 added and 1 unreadable".
    std::vector<std::size_t> left_out;
    QString left_out_text;
};

}  // namespace ckptscope::ui
