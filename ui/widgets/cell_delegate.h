#pragma once

#include <QStyledItemDelegate>
#include <QTreeView>

namespace ckptscope::ui {

/// Paints the `Cell`s of a `CellModel`.
class CellDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
};

/// Lets a table's sentences wrap over a few lines, for text that must not be elided.
void wrap_sentences(QTreeView& table);

}  // namespace ckptscope::ui
