#pragma once

#include <QMenu>

#include "ui/restore/restore_choices.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

/// The choices of rows that apply to some variables.
class RowsMenu final : public QMenu {
public:
    /// `choices` must outlive it.
    RowsMenu(Session& session, RestoreChoices& choices, QWidget* parent);

    /// Each of `items` must have a pick.
    void fill_for(const Items& items);

private:
    QAction* add_choice(const QString& title, RowChoice::Kind kind, const std::function<void()>& choose);
    void add_not_finite();
    void add_listed_and_vocabulary();

    Session* session_;
    RestoreChoices* choices_;
    Items items_;
    JobSlot counting_{session_->jobs()};
};

}  // namespace ckptscope::ui
