#pragma once

#include <QItemSelection>

namespace ckptscope::ui {

/// The rows of a flat model for which `is_selected` holds. Neighbours are joined, because Qt is slow with
/// many ranges.
QItemSelection selection_where(const QAbstractItemModel& model, const auto& is_selected) {
    QItemSelection selection;
    const int count = model.rowCount();
    for (int row = 0; row < count; ++row) {
        const int first = row;
        while (row < count && is_selected(static_cast<std::size_t>(row))) {
            ++row;
        }
        if (row > first) {
            selection.select(model.index(first, 0), model.index(row - 1, model.columnCount() - 1));
        }
    }
    return selection;
}

}  // namespace ckptscope::ui
