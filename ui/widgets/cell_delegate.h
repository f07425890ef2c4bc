#pragma once

#include <QStyledItemDelegate>

namespace ckptscope::ui {

/// Paints the `Cell`s of a `CellModel`.
class CellDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
};

}  // namespace ckptscope::ui
