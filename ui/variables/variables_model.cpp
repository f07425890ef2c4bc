#include "ui/variables/variables_model.h"

#include "ui/session/changes.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"
#include "ui/widgets/figure_row.h"

namespace ckptscope::ui {

namespace {

constexpr int kTreeFigureWidth = 82;

/// The value itself if there is only one, otherwise a small histogram.
Cell value_cell(const Statistics& figures) {
    if (figures.count != 1) {
        return {.sketch = figures.histogram.counts};
    }
    if (figures.not_finite() > 0) {
        return {.text = figures.nan > 0 ? "NaN" : "Inf", .tone = Tone::NotFinite};
    }
    return fitted_figure(figures.min, kTreeFigureWidth);
}

}  // namespace

VariablesModel::VariablesModel(const Session& session, const FarOutliers& outliers, QObject* parent)
    : CellModel({{.title = "Name"},
                 {.title = "Type", .width = 80, .least_table_width = 860},
                 {.title = "Shape", .width = 108, .kind = Column::Kind::Figure, .least_table_width = 460},
                 {.title = "Size", .width = 84, .kind = Column::Kind::Quantity},
                 {.width = 64, .least_table_width = 700},
                 {.title = "Values",
                  .width = kTreeFigureWidth,
                  .kind = Column::Kind::Figure,
                  .least_table_width = 520},
                 {.title = "Std",
                  .width = kTreeFigureWidth,
                  .kind = Column::Kind::Figure,
                  .least_table_width = 660},
                 {.title = "NaN, Inf", .width = 72, .kind = Column::Kind::Figure}},
                parent),
      session_(&session),
      outliers_(&outliers) {}

void VariablesModel::set_tree(VariableTree tree) {
    beginResetModel();
    tree_ = std::move(tree);
    totals_.clear();
    count_not_finite();
    endResetModel();
}

void VariablesModel::set_shows_flags(bool on) {
    if (std::exchange(shows_flags_, on) != on) {
        set_title(ShapeColumn, on ? "Outlier" : "Shape");
    }
}

void VariablesModel::take_statistics() {
    totals_.forget_partial();
    count_not_finite();
    if (rowCount() > 0) {
        Q_EMIT dataChanged(index(0, NameColumn), index(rowCount() - 1, NotFiniteColumn));
    }
}

const Outcome<Statistics>* VariablesModel::statistics(std::size_t variable) const {
    return is_current() ? session_->scans().statistics(variable) : nullptr;
}

void VariablesModel::count_not_finite() {
    not_finite_.assign(tree_.nodes.size(), 0);
    const bool has_any = is_current() && session_->scans().has_not_finite();
    for (std::size_t index = has_any ? tree_.nodes.size() : 0; index-- > 1;) {
        const VariableTree::Node& each = tree_.nodes[index];
        const Outcome<Statistics>* outcome = each.variable ? statistics(*each.variable) : nullptr;
        not_finite_[index] += outcome != nullptr ? outcome->value.not_finite() : 0;
        not_finite_[each.parent] += not_finite_[index];
    }
}

QModelIndex VariablesModel::index_of_node(std::size_t node) const {
    return node == 0 ? QModelIndex() : createIndex(static_cast<int>(tree_.nodes.at(node).row), 0, node);
}

Cell VariablesModel::cell(const QModelIndex& index) const {
    const VariableTree::Node& row = node(index);
    if (shows_flags_ && index.column() == ShapeColumn) {
        return row.variable ? outlier_cell(*row.variable, ShapeColumn).value_or(Cell()) : Cell();
    }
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
    // A row with no NaN or Inf of its own shows the count of the rows under it, such as its slots.
    const Outcome<Statistics>* own = row.variable ? statistics(*row.variable) : nullptr;
    if (index.column() == NotFiniteColumn && not_finite_[index.internalId()] > 0 &&
        (own == nullptr || own->value.not_finite() == 0)) {
        Cell below = Cell::of_not_finite(not_finite_[index.internalId()]);
        below.strong = !row.variable;
        return below;
    }
    if (row.variable) {
        return own_cell(*row.variable, index.column());
    }
    if (index.column() == SizeColumn) {
        Cell total = Cell::of_bytes(row.bytes);
        total.strong = row.parent == 0 && !row.table;
        return total;
    }
    return row.table ? table_cell(*row.table, index.column())
                     : scope_cell(index.internalId(), index.column());
}

std::string VariablesModel::key(const QModelIndex& row) const {
    const VariableTree::Node& own = node(row);
    return own.variable ? "variable " + tree_.document->variable(*own.variable).name
                        : "scope " + std::string(own.path);
}

Cell VariablesModel::table_cell(std::size_t number, int column) const {
    const KeyedTable& table = *tree_.document->checkpoint.tables[number];
    const std::optional<Outcome<Statistics>> outcome =
        is_current() ? session_->scans().statistics(table) : std::nullopt;
    return variable_cell(*table.admitted.values, outcome ? &*outcome : nullptr, column);
}

Cell VariablesModel::own_cell(std::size_t variable, int column) const {
    if (column == SizeColumn) {
        return Cell::of_bytes(tree_.document->traits[variable].bytes);
    }
    const Cell cell = variable_cell(tree_.document->variable(variable), statistics(variable), column);
    return column == ValueColumn && cell.text.isEmpty() ? outlier_cell(variable, column).value_or(cell)
                                                        : cell;
}

std::optional<Cell> VariablesModel::outlier_cell(std::size_t variable, int column) const {
    const FarOutlier* outlier = shows_flags_ && is_current() ? outliers_->of(variable) : nullptr;
    if (outlier == nullptr) {
        return std::nullopt;
    }
    const QString line =
        qformat(outlier->is_a_column ? "column %1" : "row %1", QString::number(outlier->index));
    return Cell{.text = column == ShapeColumn ? line : times_text(outlier->times_the_median),
                .exact = outliers_->text(variable)};
}

Cell VariablesModel::scope_cell(std::size_t node, int column) const {
    if (column == TypeColumn) {
        return {};
    }
    const Totals totals = totals_.of(node);
    if (column == ShapeColumn && totals.parameters > 0) {
        return {.text = qformat("%1 params", rounded_count(totals.parameters)),
                .tone = Tone::Muted,
                .exact = qstr(count_of(totals.parameters, "parameter")),
                .exported = Exported::absent()};
    }
    if (column == DeviationColumn) {
        Cell cell = fitted_figure(totals.statistics.deviation, kTreeFigureWidth);
        cell.tone = totals.pending > 0 ? Tone::Faint : Tone::Plain;
        return cell;
    }
    const bool is_read = totals.statistics.count > 0 && totals.pending + totals.unreadable == 0;
    return column == NotFiniteColumn && is_read ? Cell::of_not_finite(0) : Cell();
}

Cell VariablesModel::name_cell(const VariableTree::Node& row) const {
    QStringList notes;
    if (row.is_damaged) {
        notes << "damaged";
    }
    const Variable* variable = row.variable ? &tree_.document->variable(*row.variable) : nullptr;
    if (row.table) {
        const Checkpoint& model = tree_.document->model();
        variable = &model.variables[model.index_of(row.path).value()];
        notes << notes_on(*variable->table);
    } else if (row.variable) {
        notes << notes_on(*row.variable);
    } else {
        notes << qstr(count_of(row.variables > 0 ? row.variables : row.slots, "variable"));
    }
    const bool is_edited_alone =
        variable != nullptr && (row.table || !tree_.document->traits[*row.variable].table);
    const Draft* draft = is_edited_alone && is_current() ? session_->changes().draft() : nullptr;
    const QStringList edits = draft != nullptr ? edits_to(*draft, *variable) : QStringList();
    const Tone healthy = edits.isEmpty() ? Tone::Plain : Tone::Accent;
    return {.text = qstr(row.label),
            .note = (edits + notes).join(", "),
            .tone = row.is_damaged ? Tone::Warning : healthy,
            .strong = variable == nullptr && row.parent == 0,
            .icon = row.is_damaged ? Icon::Warning : Icon::None,
            .exact = qstr(variable != nullptr ? variable->name : row.path)};
}

QStringList VariablesModel::notes_on(const KeyedTable& table) {
    QStringList notes = {table.slot_of.empty() ? "keyed" : "slot"};
    if (table.slot_of.empty() && table.parts.size() > 1) {
        notes << qstr(count_of(table.parts.size(), "part"));
    }
    if (table.has_side_files()) {
        notes << "partly on SSD";
    }
    return notes;
}

QStringList VariablesModel::notes_on(std::size_t index) const {
    const Variable& variable = tree_.document->variable(index);
    QStringList notes;
    if (const Outcome<Statistics>* outcome = statistics(index);
        outcome != nullptr && variable.count() > 1 && outcome->value.zeros == variable.count()) {
        notes << "all zero";
    }
    if (is_current() && outliers_->of(index) != nullptr) {
        notes << outliers_->text(index);
    }
    const std::shared_ptr<const Drift> drift = session_->scans().drift();
    if (const Drift::Track* track = drift && drift->is_complete ? drift->track(variable.name) : nullptr;
        track != nullptr && track->role != Role::Bookkeeping && track->is_frozen()) {
        notes << "frozen";
    }
    if (variable.stored_type() != name_of(DType::Float32)) {
        notes << qstr(variable.stored_type());
    }
    if (variable.is_packed) {
        notes << "packed";
    }
    if (tree_.document->traits[index].head) {
        const std::array kinds = {"slot", "average", "copy", "scale"};
        const QString kind = kinds.at(static_cast<std::size_t>(tree_.document->membership(index).kind));
        notes << (tree_.document->traits[index].is_unconfirmed ? "likely " + kind : kind);
    } else if (variable.slice_count() > 1) {
        notes << qstr(count_of(variable.slice_count(), "slice"));
    }
    return notes;
}

Cell VariablesModel::variable_cell(const Variable& variable, const Outcome<Statistics>* outcome, int column) {
    switch (column) {
        case TypeColumn: return {.text = qstr(variable.stored_type()), .tone = Tone::Muted};
        case ShapeColumn: return Cell::of_shape(variable.shape);
        default: break;
    }
    if (outcome == nullptr || !is_numeric(variable.dtype)) {
        return {};
    }
    if (outcome->failure) {
        return column == ValueColumn ? Cell{.text = "unreadable",
                                            .tone = Tone::Warning,
                                            .exact = qstr(Finding::error(*outcome->failure).summary())}
                                     : Cell();
    }
    const Statistics& figures = outcome->value;
    if (column == NotFiniteColumn) {
        return Cell::of_not_finite(figures.not_finite());
    }
    if (column == DeviationColumn) {
        return figures.count > 1 ? fitted_figure(figures.deviation, kTreeFigureWidth) : Cell();
    }
    if (is_huge_value(variable.dtype, figures.largest())) {
        return {.text = "huge",
                .tone = Tone::Warning,
                .strong = true,
                .exact = Cell::of_figure(figures.largest()).exact};
    }
    return value_cell(figures);
}

QModelIndex VariablesModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent)
               ? createIndex(row, column, tree_.children(node(parent))[static_cast<std::size_t>(row)])
               : QModelIndex();
}

QModelIndex VariablesModel::parent(const QModelIndex& child) const {
    return index_of_node(node(child).parent);
}

int VariablesModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(node(parent).child_count);
}

}  // namespace ckptscope::ui
