#include "ui/variables/variables_model.h"

#include "ui/style/text.h"

namespace ckptscope::ui {

VariablesModel::VariablesModel(QObject* parent)
    : CellModel({{.title = tr("Name")},
                 {.title = tr("Type"), .width = 80, .least_table_width = 560},
                 {.title = tr("Shape"), .width = 128, .kind = Column::Kind::Figure},
                 {.title = tr("Size"), .width = 86, .kind = Column::Kind::Quantity},
                 {.width = 96, .least_table_width = 480},
                 {.title = tr("Value"), .width = 92, .kind = Column::Kind::Figure, .least_table_width = 700}},
                parent) {}

void VariablesModel::set_tree(VariableTree tree) {
    beginResetModel();
    if (tree.document != tree_.document) {
        scalars_.clear();
    }
    tree_ = std::move(tree);
    endResetModel();
}

void VariablesModel::set_scalars(Scalars scalars) {
    scalars_ = std::move(scalars);
    if (rowCount() > 0) {
        Q_EMIT dataChanged(index(0, NameColumn), index(rowCount() - 1, ValueColumn));
    }
}

QModelIndex VariablesModel::index_of_node(std::size_t node) const {
    return node == 0 ? QModelIndex() : createIndex(static_cast<int>(tree_.nodes.at(node).row), 0, node);
}

Cell VariablesModel::cell(const QModelIndex& index) const {
    const VariableTree::Node& row = node(index);
    if (index.column() == NameColumn) {
        return name_cell(row);
    }
    if (index.column() == BarColumn) {
        const auto share = [this](std::uint64_t bytes) {
            return bytes == 0 ? 0 : static_cast<double>(bytes) / static_cast<double>(tree_.most_bytes);
        };
        return {.bar = Cell::Bar{.solid = share(row.bytes - row.slot_bytes),
                                 .pale = share(row.slot_bytes),
                                 .scope = row.scope}};
    }
    if (row.variable) {
        return variable_cell(*row.variable, index.column());
    }
    Cell total = index.column() == SizeColumn ? Cell::of_bytes(row.bytes) : Cell();
    total.strong = row.parent == 0;
    return total;
}

Cell VariablesModel::name_cell(const VariableTree::Node& row) const {
    QStringList notes;
    if (row.is_damaged) {
        notes << tr("damaged");
    }
    if (!row.variable) {
        notes << shown(count_of(row.variables > 0 ? row.variables : row.slots, "variable"));
    } else if (tree_.document->traits[*row.variable].head) {
        notes << tr("slot");
    } else if (const std::size_t slices = tree_.document->variable(*row.variable).slice_count(); slices > 1) {
        notes << shown(count_of(slices, "slice"));
    }
    return {.text = shown(row.label),
            .note = notes.join(", "),
            .tone = row.is_damaged ? Tone::Warning : Tone::Plain,
            .strong = !row.variable && row.parent == 0,
            .mark = row.is_damaged ? Mark::Warning : Mark::None,
            .exact = shown(row.variable ? tree_.document->variable(*row.variable).name : row.path)};
}

Cell VariablesModel::variable_cell(std::size_t index, int column) const {
    const Variable& variable = tree_.document->variable(index);
    switch (column) {
        case TypeColumn: return {.text = shown(name_of(variable.dtype)), .tone = Tone::Muted};
        case ShapeColumn: return {.text = shown(shape_text(variable.shape)), .tone = Tone::Muted};
        case SizeColumn: return Cell::of_bytes(tree_.document->traits[index].bytes);
        default: return scalars_.contains(index) ? scalars_.at(index) : Cell();
    }
}

QModelIndex VariablesModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent)
               ? createIndex(row, column, node(parent).children[static_cast<std::size_t>(row)])
               : QModelIndex();
}

QModelIndex VariablesModel::parent(const QModelIndex& child) const {
    return index_of_node(node(child).parent);
}

int VariablesModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(node(parent).children.size());
}

}  // namespace ckptscope::ui
