#pragma once

#include <QDateTime>
#include <QMenu>

#include <deque>

#include "ui/session/changes.h"
#include "ui/widgets/notice_popup.h"
#include "ui/widgets/toasts.h"

namespace ckptscope::ui {

/// Every result and error of this launch. Each shows as a toast, and stays in the list behind a button.
class Activity : public QObject {
public:
    /// The toasts float over `host`.
    Activity(Session& session, QWidget* host);

    /// For the status bar.
    QWidget* button() const;
    Toasts& toasts() const { return *toasts_; }
    void fill_view_menu(QMenu& menu);

    /// A warning's toast stays until it is dismissed. With `undoable`, the result gets an Undo button.
    void post(Banner::Notice notice, std::vector<ChangeName> undoable = {});
    /// Stops offering Undo for the changes that `is_over` picks.
    void withdraw_undo(const std::function<bool(const ChangeName&)>& is_over);
    /// Only lists it, for a notice that is shown in another way.
    void record(Banner::Notice notice);
    /// Only shows it, as a toast that stays until it is dismissed and can be copied.
    Toast* warn(Banner::Notice notice);

private:
    class Button;
    struct Entry {
        Banner::Notice notice;
        QDateTime time = QDateTime::currentDateTime();
        std::vector<ChangeName> undoable;
        QPointer<Toast> toast;
    };

    Banner::Notice with_undo(const Entry& entry) const;
    void refresh();
    void show_list();

    Session* session_;
    Toasts* toasts_;
    Button* button_;
    NoticePopup* list_;
    /// A deque, because the Undo buttons point into it.
    std::deque<Entry> entries_;
    bool has_unseen_error_ = false;
};

}  // namespace ckptscope::ui
