#pragma once

#include <gmock/gmock.h>

#include <QTest>

#include "tests/support/hosts.h"
#include "tests/support/scratch.h"
#include "ui/widgets/table_view.h"
#include "ui/window/main_window.h"

namespace ckptscope::test {

/// The real window, driven as a user drives it. Every action waits for the jobs that it starts.
class WindowTest : public testing::Test {
protected:
    explicit WindowTest(BackendPtr backend = usual_backend());

    void settle();
    void open(const std::string& path);

    /// The dialog that is open, or else the window: all that a user can reach.
    QWidget& front();

    /// The visible widget with this accessible name. Throws if there is none.
    template <typename Widget = QWidget>
    Widget& find(const QString& name) {
        for (Widget* widget : front().findChildren<Widget*>()) {
            if (widget->isVisible() && widget->accessibleName() == name) {
                return *widget;
            }
        }
        throw std::runtime_error("nothing visible is called " + name.toStdString());
    }

    void click(QWidget& widget, const QPointF& at);
    void right_click(QWidget& widget);
    /// Clicks the visible button with this text or accessible name, which may be behind the banner's "More".
    void press(const QString& title);
    void go_to_tab(const QString& title);
    void click_row(const QString& table, const std::string& start);
    /// Clicks the box that begins a row.
    void tick(const QString& table, const std::string& start);
    /// Types over what a field holds.
    void fill(const QString& field, const std::string& text);
    /// Into whatever has the focus.
    void key(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
    void type(const QString& text);
    /// Answers the file dialog that is open.
    void choose_file(const std::string& path);
    /// Opens a `SaveChooser`, and takes the first save that matches the search.
    void choose_save(const QString& chooser, const QString& search);
    /// Picks from the menu that is open.
    void pick(const QString& title);
    void pick(const QString& menu, const QString& title);

    std::string label(const QString& name) { return find<QLabel>(name).text().toStdString(); }
    /// The text of all toasts, newest first, and of all visible banners, with the notices behind "More".
    std::string banners() const;
    std::vector<std::string> tabs();
    /// The rows that a table shows, indented by depth, with " | " between their first cells.
    std::vector<std::string> rows(const QString& table, int columns = 1);
    std::string selected() const;

    Scratch settings;
    ui::Session session;
    ui::MainWindow window;
};

ui::Preferences preferences_in(const Scratch& folder);
std::string sample(const std::string& name);

}  // namespace ckptscope::test
