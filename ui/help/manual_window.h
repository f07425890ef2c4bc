#pragma once

#include <QTreeWidget>

#include <vector>

#include "ui/help/manual_page.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// `share/ckptscope/manual`, beside the folder that holds the program.
QDir manual_folder();

/// The manual: the README and the pages that its table lists, with a list of contents, Find, Back and
/// Forward.
class ManualWindow : public QWidget {
    Q_OBJECT

public:
    ManualWindow(const QDir& manual, QWidget* parent);

private:
    struct Visit {
        QString page;
        int scrolled = 0;
    };

    void list_pages();
    QWidget* make_controls();
    /// Goes to a page as a new step of the history.
    void go_to(const QString& page, const QString& anchor = {});
    void step(int distance);
    void show_page(const QString& page);
    /// Goes on to the other pages after the last match on this one.
    void find(bool backwards);
    void mark_matches();

    ManualPage* page_;
    QTreeWidget* contents_ = named("Contents", new QTreeWidget);
    TextField* sought_ = new TextField("Find in the manual", "Find in the manual", 260);
    Label* matches_ = named("Matches", caption());
    QPushButton* back_ = side_button("Back");
    QPushButton* forward_ = side_button("Forward");
    QStringList pages_;
    std::vector<Visit> visits_;
    std::size_t present_ = 0;
};

}  // namespace ckptscope::ui
