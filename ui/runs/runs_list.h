#pragma once

#include <QTreeWidget>

#include "ui/session/session.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The open runs with their saves. Moving to a save opens it.
class RunsList : public QTreeWidget {
    Q_OBJECT

public:
    explicit RunsList(Session& session);

protected:
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                 const QModelIndex& index) const override;
    void keyPressEvent(QKeyEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    const OpenItem& item_at(const QModelIndex& index) const;
    /// Null for a top-level row.
    const Save* save_at(const QModelIndex& index) const;
    void rebuild();
    void label_saves();
    void select_open_save();
    void open_current();
    void draw_item(QPainter& painter, QRect room, const QModelIndex& index) const;
    void draw_save(QPainter& painter, QRect room, const QModelIndex& index) const;

    Session* session_;
    bool is_selecting_ = false;
    /// For each open item, the width of its widest label.
    std::vector<int> label_widths_;
    std::vector<std::vector<const Save*>> saves_;
};

/// The runs list with a heading, and a footer with the current run's resume save and total size.
QWidget* runs_pane(Session& session);

}  // namespace ckptscope::ui
