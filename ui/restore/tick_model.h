#pragma once

#include "ui/restore/restore_choices.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {

/// The variables that pass a filter, by scope. A scope counts only the variables that are shown.
class TickModel final : public CellModel {
public:
    /// Counts of shown variables.
    struct Tally {
        std::size_t shown = 0;
        std::size_t ticked = 0;
        std::size_t not_finite = 0;

        Qt::CheckState state() const;
    };

    /// `choices` must outlive the model.
    TickModel(const RestoreChoices& choices, QObject* parent);

    /// One flag for each item.
    void show_only(std::vector<bool> is_shown);
    /// Follows a change of the ticks or the marks.
    void recount();

    // An invalid index stands for the whole tree.
    const Restorables::Node& node(const QModelIndex& index) const;
    Tally tally(const QModelIndex& index) const;
    Items shown_in(const QModelIndex& index) const;
    /// Invalid if the item is not shown.
    QModelIndex index_of(Restorables::Item item) const;

    Cell cell(const QModelIndex& index) const override;
    std::string key(const QModelIndex& row) const override { return std::to_string(row.internalId()); }
    QVariant data(const QModelIndex& index, int role) const override;
    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;

private:
    QModelIndex index_of_node(std::size_t node) const;

    const RestoreChoices* choices_;
    std::vector<bool> is_shown_;
    /// For each item and for the end, the tally of the items before it.
    std::vector<Tally> before_;
    /// For each node, its shown children and its own row.
    std::vector<std::vector<std::size_t>> children_;
    std::vector<int> rows_;
};

}  // namespace ckptscope::ui
