#pragma once

#include "ui/session/session.h"
#include "ui/variables/far_outliers.h"
#include "ui/variables/scope_totals.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {

class VariablesModel final : public CellModel {
public:
    enum Section : std::uint8_t {
        NameColumn,
        TypeColumn,
        ShapeColumn,
        SizeColumn,
        BarColumn,
        ValueColumn,
        DeviationColumn,
        NotFiniteColumn
    };

    /// `session` and `outliers` must outlive the model.
    VariablesModel(const Session& session, const FarOutliers& outliers, QObject* parent);

    void set_tree(VariableTree tree);
    /// Shows the statistics that have arrived since the last call.
    void take_statistics();

    const VariableTree& tree() const { return tree_; }
    const ScopeTotals& totals() const { return totals_; }
    /// The NaN and Inf in and below a node, slots included.
    std::uint64_t not_finite(std::size_t node) const { return not_finite_.at(node); }
    /// In a list of flagged variables, an outlier takes the place of the shape and the small histogram.
    void set_shows_flags(bool on);
    /// False while the tree of the session's new document is being built.
    bool is_current() const { return tree_.document == session_->document(); }
    const VariableTree::Node& node(const QModelIndex& index) const {
        return tree_.nodes.at(index.internalId());
    }
    /// Invalid for the root.
    QModelIndex index_of_node(std::size_t node) const;

    Cell cell(const QModelIndex& index) const override;
    std::string key(const QModelIndex& row) const override;
    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;

private:
    Cell name_cell(const VariableTree::Node& row) const;
    Cell scope_cell(std::size_t node, int column) const;
    Cell own_cell(std::size_t variable, int column) const;
    Cell table_cell(std::size_t number, int column) const;
    std::optional<Cell> outlier_cell(std::size_t variable, int column) const;
    static Cell variable_cell(const Variable& variable, const Outcome<Statistics>* outcome, int column);

    /// Null until it has been read.
    const Outcome<Statistics>* statistics(std::size_t variable) const;
    static QStringList notes_on(const KeyedTable& table);
    QStringList notes_on(std::size_t index) const;
    void count_not_finite();

    const Session* session_;
    const FarOutliers* outliers_;
    VariableTree tree_;
    ScopeTotals totals_{*session_, tree_};
    bool shows_flags_ = false;
    /// For each node, the NaN and Inf in and below it.
    std::vector<std::uint64_t> not_finite_;
};

}  // namespace ckptscope::ui
