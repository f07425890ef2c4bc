#pragma once

#include <QLineEdit>
#include <QToolBar>

namespace ckptscope::ui {

/// The window's actions, and the search box. In a narrow window the actions lose their labels, so that the
/// search box always shows.
class ToolBar : public QToolBar {
public:
    ToolBar();

    QLineEdit* search() const { return search_; }
    /// Call it after the last action has been added.
    void add_search();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QLineEdit* search_ = new QLineEdit;
    /// The width that it needs with labels.
    int labelled_width_ = 0;
};

}  // namespace ckptscope::ui
