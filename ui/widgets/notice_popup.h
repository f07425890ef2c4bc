#pragma once

#include <QFrame>
#include <QScrollArea>

#include <vector>

#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// A popup that lists notices in full, with their buttons. Its text can be selected and copied.
class NoticePopup : public QFrame {
public:
    struct Entry {
        Banner::Notice notice;
        /// Beside the headline, such as a time.
        QString note;
    };

    /// It opens at the right edge of `anchor`: below it, or above it in the lower half of the window.
    NoticePopup(const QString& name, QWidget* anchor);

    /// If the words are unchanged, the focus and the selected text stay.
    void set_entries(std::vector<Entry> entries);
    void pop_up();

private:
    QLayout* make_buttons(std::size_t index);
    QWidget* make_card(std::size_t index);
    void rebuild();
    void place();

    std::vector<Entry> entries_;
    QScrollArea* scroller_ = new QScrollArea;
};

}  // namespace ckptscope::ui
