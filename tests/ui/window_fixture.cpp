#include "tests/ui/window_fixture.h"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QMenu>
#include <QMenuBar>

#include <ranges>

namespace ckptscope::test {
namespace {

std::string row_text(const QModelIndex& row, int columns) {
    QStringList cells;
    for (int column = 0; column < columns; ++column) {
        cells << row.siblingAtColumn(column)
                     .data(column == 0 ? Qt::DisplayRole : Qt::AccessibleTextRole)
                     .toString();
    }
    return cells.join(" | ").toStdString();
}

QAbstractButton* visible_button(const QWidget& within, const QString& title) {
    for (QAbstractButton* button : within.findChildren<QAbstractButton*>()) {
        if (button->isVisible() && (button->text() == title || button->accessibleName() == title)) {
            return button;
        }
    }
    return nullptr;
}

QRect row_rectangle(QTreeView& view, const std::string& start) {
    for (QModelIndex row = view.model()->index(0, 0); row.isValid(); row = view.indexBelow(row)) {
        if (row_text(row, 1).starts_with(start)) {
            view.scrollTo(row);
            return view.visualRect(row);
        }
    }
    throw std::runtime_error("no row starts with " + start);
}

}  // namespace

ui::Preferences preferences_in(const Scratch& folder) {
    return ui::Preferences(
        std::make_unique<QSettings>(QString::fromStdString(folder / "settings.ini"), QSettings::IniFormat));
}

std::string sample(const std::string& name) {
    return source_path("resources/samples/" + name);
}

WindowTest::WindowTest(BackendPtr backend)
    : session(std::move(backend)), window(session, preferences_in(settings)) {
    for (ui::CellModel* model : window.findChildren<ui::CellModel*>()) {
        new QAbstractItemModelTester(model, QAbstractItemModelTester::FailureReportingMode::Fatal, model);
    }
    window.activity().toasts().set_brief_time(std::chrono::hours(1));  // However slow the machine is.
    window.show();
    window.activateWindow();
    EXPECT_TRUE(QTest::qWaitForWindowActive(&window));
}

void WindowTest::settle() {
    constexpr int kMostMilliseconds = 120'000;
    do {
        ASSERT_TRUE(QTest::qWaitFor([this] { return session.jobs().is_idle(); }, kMostMilliseconds));
        QTest::qWait(1);
    } while (!session.jobs().is_idle());
}

void WindowTest::open(const std::string& path) {
    session.open(path);
    settle();
}

QWidget& WindowTest::front() {
    return QApplication::activeModalWidget() != nullptr ? *QApplication::activeModalWidget() : window;
}

void WindowTest::click(QWidget& widget, const QPointF& at) {
    QTest::mouseClick(&widget, Qt::LeftButton, {}, at.toPoint());
    settle();
}

void WindowTest::right_click(QWidget& widget) {
    QContextMenuEvent event(QContextMenuEvent::Mouse, {40, 10}, widget.mapToGlobal(QPoint(40, 10)));
    QApplication::sendEvent(&widget, &event);
    settle();
}

void WindowTest::press(const QString& title) {
    const std::vector<ui::Toast*>& toasts = window.activity().toasts().shown();
    QAbstractButton* button =
        &front() == &window && !toasts.empty() ? visible_button(*toasts.back(), title) : nullptr;
    button = button != nullptr ? button : visible_button(front(), title);
    if (QAbstractButton* more = visible_button(front(), "Show all notices");
        button == nullptr && more != nullptr) {
        click(*more, more->rect().center());
        button = visible_button(front(), title);
    }
    ASSERT_NE(button, nullptr) << "no visible button says " << title.toStdString();
    // A tick box does not reach as far as its widget.
    click(*button, QPoint(std::min(button->width() / 2, 12), button->height() / 2));
}

void WindowTest::go_to_tab(const QString& title) {
    auto& bar = find<QTabBar>("Views");
    for (int index = 0; index < bar.count(); ++index) {
        if (bar.tabText(index) == title) {
            click(bar, bar.tabRect(index).center());
        }
    }
    ASSERT_EQ(bar.tabText(bar.currentIndex()), title);
}

void WindowTest::click_row(const QString& table, const std::string& start) {
    auto& view = find<QTreeView>(table);
    click(*view.viewport(), row_rectangle(view, start).center());
}

void WindowTest::tick(const QString& table, const std::string& start) {
    auto& view = find<QTreeView>(table);
    const QRect row = row_rectangle(view, start);
    click(*view.viewport(), QPoint(row.left() + 16, row.center().y()));
}

void WindowTest::fill(const QString& field, const std::string& text) {
    find<QLineEdit>(field).setFocus();
    key(Qt::Key_A, Qt::ControlModifier);
    key(Qt::Key_Backspace);
    type(QString::fromStdString(text));
}

void WindowTest::key(Qt::Key key, Qt::KeyboardModifiers modifiers) {
    QTest::keyClick(front().focusWidget() != nullptr ? front().focusWidget() : &front(), key, modifiers);
    settle();
}

void WindowTest::type(const QString& text) {
    QTest::keyClicks(front().focusWidget(), text);
    settle();
}

void WindowTest::choose_file(const std::string& path) {
    auto* dialog = window.findChild<QFileDialog*>();
    ASSERT_NE(dialog, nullptr);
    auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
    name->setText(QString::fromStdString(path));
    QTest::keyClick(name, Qt::Key_Return);
    settle();
}

void WindowTest::choose_save(const QString& chooser, const QString& search) {
    click(find(chooser), QPoint(10, 10));
    QWidget* popup = QApplication::activePopupWidget();
    ASSERT_NE(popup, nullptr);
    QTest::keyClicks(popup->focusWidget(), search);
    QTest::keyClick(popup->focusWidget(), Qt::Key_Return);
    settle();
}

void WindowTest::pick(const QString& title) {
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    ASSERT_NE(menu, nullptr);
    for (QAction* action : menu->actions()) {
        if (action->text().remove('&') == title) {
            click(*menu, menu->actionGeometry(action).center());
            return;
        }
    }
    FAIL() << "the menu has no " << title.toStdString();
}

void WindowTest::pick(const QString& menu, const QString& title) {
    QMenuBar& bar = *window.menuBar();
    for (QAction* action : bar.actions()) {
        if (action->text().remove('&') == menu) {
            click(bar, bar.actionGeometry(action).center());
        }
    }
    pick(title);
}

std::string WindowTest::banners() const {
    std::string text;
    for (const ui::Toast* toast : window.activity().toasts().shown() | std::views::reverse) {
        text += toast->notice().text().toStdString() + "\n";
    }
    for (const ui::Banner* banner : window.findChildren<ui::Banner*>()) {
        text += banner->isVisible() ? banner->text().toStdString() + "\n" : "";
    }
    for (const ui::HeaderBanner* banner : window.findChildren<ui::HeaderBanner*>()) {
        for (const ui::Banner::Notice& notice : banner->notices()) {
            text += banner->isVisible() ? notice.text().toStdString() + "\n" : "";
        }
    }
    return text;
}

std::vector<std::string> WindowTest::tabs() {
    const auto& bar = find<QTabBar>("Views");
    std::vector<std::string> titles;
    for (int index = 0; index < bar.count(); ++index) {
        if (!bar.tabRect(index).isEmpty() && bar.rect().contains(bar.tabRect(index))) {
            titles.push_back(bar.tabText(index).toStdString());
        }
    }
    return titles;
}

std::vector<std::string> WindowTest::rows(const QString& table, int columns) {
    const auto& view = find<QTreeView>(table);
    std::vector<std::string> all;
    for (QModelIndex row = view.model()->index(0, 0); row.isValid(); row = view.indexBelow(row)) {
        std::string indent;
        for (QModelIndex above = row.parent(); above.isValid(); above = above.parent()) {
            indent += "  ";
        }
        all.push_back(indent + row_text(row, columns));
    }
    return all;
}

std::string WindowTest::selected() const {
    return session.document()->variable(session.selected().value()).name;
}

}  // namespace ckptscope::test
