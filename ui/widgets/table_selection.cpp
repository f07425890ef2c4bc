#include <QScopedValueRollback>

#include <algorithm>

#include "ui/widgets/table_view.h"

// The part of `TableView` that keeps its selected rows.
namespace ckptscope::ui {
namespace {

/// The row numbers from the top level down to `row`. They sort as the rows are listed.
std::vector<int> place_in_tree(QModelIndex row) {
    std::vector<int> place;
    for (; row.isValid(); row = row.parent()) {
        place.insert(place.begin(), row.row());
    }
    return place;
}

}  // namespace

void TableView::allow_multiple_selection() {
    setSelectionMode(ExtendedSelection);
}

void TableView::select_index(const QModelIndex& index) {
    // Qt makes a clicked row current before it selects or deselects it.
    const bool is_as_user_left_it = index.siblingAtColumn(0) == currentIndex().siblingAtColumn(0) &&
                                    (is_choosing_ || !selected_.isEmpty());
    if (selectionMode() != ExtendedSelection || !index.isValid() ||
        (!is_as_user_left_it && !selectionModel()->isSelected(index))) {
        select_only(index);
        return;
    }
    const QScopedValueRollback selecting(is_selecting_, true);
    if (!is_as_user_left_it) {
        selectionModel()->setCurrentIndex(index, QItemSelectionModel::NoUpdate);
    }
    scrollTo(index);
}

void TableView::select_only(const QModelIndex& index) {
    const QScopedValueRollback selecting(is_selecting_, true);
    selectionModel()->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    if (index.isValid()) {
        selected_keys_.clear();
        scrollTo(index);
    }
}

void TableView::choose(const QModelIndex& index) {
    select_only(index);
    if (index.isValid()) {
        Q_EMIT chosen(index);
    }
}

void TableView::focus_a_row() {
    setFocus();
    if (selected_.isEmpty()) {
        choose(cells_->index(0, 0));
    }
}

/// Qt's own takes quadratic time in a tree with many open scopes.
void TableView::selectAll() {
    if (selectionMode() != ExtendedSelection) {
        return;
    }
    QItemSelection all;
    for (QModelIndexList pending = {QModelIndex()}; !pending.isEmpty();) {
        const QModelIndex parent = pending.takeLast();
        const int count = cells_->rowCount(parent);
        if (count > 0) {
            all.select(cells_->index(0, 0, parent),
                       cells_->index(count - 1, cells_->columnCount({}) - 1, parent));
        }
        for (int row = 0; row < count; ++row) {
            if (const QModelIndex child = cells_->index(row, 0, parent); isExpanded(child)) {
                pending << child;
            }
        }
    }
    selectionModel()->select(all, QItemSelectionModel::ClearAndSelect);
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTreeView::currentChanged(current, previous);
    if (selectionMode() == ExtendedSelection && current.isValid()) {
        current_key_ = cells_->key(current);
    }
    if (!is_selecting_ && current.isValid()) {
        const QScopedValueRollback choosing(is_choosing_, true);
        Q_EMIT chosen(current);
    }
}

void TableView::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) {
    // Qt would work out the area of every range, to repaint only that.
    constexpr qsizetype kMostRanges = 100;
    if (selected.size() + deselected.size() <= kMostRanges) {
        QTreeView::selectionChanged(selected, deselected);
    }
    viewport()->update();
    list_selected();
    if (!is_selecting_again_) {
        selected_keys_.clear();
        for (const QModelIndex& row : selected_.size() > 1 ? selected_ : QModelIndexList()) {
            selected_keys_.insert(cells_->key(row));
        }
    }
    Q_EMIT selected_rows_changed();
}

void TableView::list_selected() {
    std::vector<std::pair<std::vector<int>, QModelIndex>> placed;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        const QModelIndex parent = range.parent();
        std::vector<int> place = place_in_tree(range.topLeft());
        for (int row = range.top(); range.left() == 0 && row <= range.bottom(); ++row) {
            place.back() = row;
            placed.emplace_back(place, cells_->index(row, 0, parent));
        }
    }
    const auto place_of = [](const auto& each) -> const std::vector<int>& { return each.first; };
    if (!std::ranges::is_sorted(placed, {}, place_of)) {
        std::ranges::sort(placed, {}, place_of);
    }
    selected_.clear();
    for (const auto& [place, row] : placed) {
        if (selected_.isEmpty() || selected_.back() != row) {
            selected_ << row;
        }
    }
    selected_set_ = {selected_.cbegin(), selected_.cend()};
}

QModelIndexList TableView::rows_to_act_on() const {
    return selected_.isEmpty() && currentIndex().isValid()
               ? QModelIndexList{currentIndex().siblingAtColumn(0)}
               : selected_;
}

/// `rows` are in the order of the list.
void TableView::select_rows(const QModelIndexList& rows) {
    // Qt is slow with many ranges, so neighbours are joined.
    std::vector<std::pair<QModelIndex, QModelIndex>> ranges;
    QHash<QModelIndex, std::size_t> last_range_in;
    for (const QModelIndex& row : rows) {
        const QModelIndex parent = row.parent();
        if (const auto last = last_range_in.constFind(parent);
            last != last_range_in.cend() && ranges[*last].second.row() + 1 == row.row()) {
            ranges[*last].second = row;
        } else {
            last_range_in[parent] = ranges.size();
            ranges.emplace_back(row, row);
        }
    }
    QItemSelection selection;
    for (const auto& [first, last] : ranges) {
        selection.select(first, last.siblingAtColumn(cells_->columnCount({}) - 1));
    }
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
}

void TableView::select_again() {
    const QScopedValueRollback selecting(is_selecting_, true);
    const QScopedValueRollback again(is_selecting_again_, true);
    QModelIndexList rows;
    QModelIndex current;
    for (const QModelIndex& row : selected_keys_.empty() ? QModelIndexList() : cells_->all_rows()) {
        const std::string key = cells_->key(row);
        current = key == current_key_ ? row : current;
        if (selected_keys_.contains(key)) {
            rows << row;
        }
    }
    if (rows.isEmpty()) {
        Q_EMIT selected_rows_changed();
        return;
    }
    selectionModel()->setCurrentIndex(current.isValid() ? current : rows.front(),
                                      QItemSelectionModel::NoUpdate);
    select_rows(rows);
    // While a layout is pending, the owner can open thousands of scopes without a layout for each.
    scheduleDelayedItemsLayout();
}

}  // namespace ckptscope::ui
