#pragma once

#include <QMenu>
#include <QPushButton>
#include <QToolBar>

#include "ui/changes/plan_dialog.h"
#include "ui/runs/highlight_actions.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The window's controls for changing checkpoints: the actions and their dialogs, and the draft and trash
/// items in the status bar.
class EditController : public QObject {
public:
    EditController(Session& session, QWidget* window);

    QWidget* draft_status() const { return draft_status_; }
    QWidget* trash_status() const { return trash_status_; }

    void fill_file_menu(QMenu& menu, QToolBar& tools);
    void fill_edit_menu(QMenu& menu);
    void fill_run_menu(QMenu& menu, QToolBar& tools);

private:
    /// The action is enabled while `applies` returns true.
    QAction* add_action(QMenu& menu, const QString& title, const QKeySequence& keys,
                        std::function<bool()> applies, const std::function<void()>& action);
    using Offer = std::function<HighlightAction(const HighlightActions&)>;
    /// For an action that takes what is highlighted.
    QAction* add_action(QMenu& menu, const QString& title, const Offer& offer);
    void save_as();
    bool has_change_to_undo() const;
    void refresh();

    Session* session_;
    QWidget* window_;
    QPushButton* draft_status_ = named("Draft", side_button({}, true));
    QPushButton* trash_status_ = named("Trash", side_button({}, true));
    std::vector<std::pair<QAction*, std::function<bool()>>> actions_;
    std::vector<std::pair<QAction*, Offer>> highlight_actions_;
};

}  // namespace ckptscope::ui
