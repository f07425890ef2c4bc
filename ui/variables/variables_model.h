#pragma once

#include <map>

#include "ui/variables/variable_tree.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {

class VariablesModel final : public CellModel {
public:
    enum Section : std::uint8_t { NameColumn, TypeColumn, ShapeColumn, SizeColumn, BarColumn, ValueColumn };
    /// The values of one-element variables, by index.
    using Scalars = std::map<std::size_t, Cell>;

    explicit VariablesModel(QObject* parent);

    void set_tree(VariableTree tree);
    void set_scalars(Scalars scalars);

    const VariableTree& tree() const { return tree_; }
    const VariableTree::Node& node(const QModelIndex& index) const {
        return tree_.nodes.at(index.internalId());
    }
    /// Invalid for the root.
    QModelIndex index_of_node(std::size_t node) const;

    Cell cell(const QModelIndex& index) const override;
    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;

private:
    Cell name_cell(const VariableTree::Node& row) const;
    Cell variable_cell(std::size_t index, int column) const;

    VariableTree tree_;
    Scalars scalars_;
};

}  // namespace ckptscope::ui
