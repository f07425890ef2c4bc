#include "ui/help/help_menu.h"

#include <QApplication>
#include <QDialog>
#include <QDialogButtonBox>
#include <QMenuBar>
#include <QMessageBox>

#include "ui/help/manual_window.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

namespace {

/// An action that only names its key, which each list handles itself, has the key after a tab.
FactList::Lines keys_of(const QMenuBar& bar) {
    FactList::Lines lines;
    for (const QAction* menu : bar.actions()) {
        lines.push_back({menu->text().remove('&')});
        for (const QAction* action : menu->menu()->actions()) {
            const QString text = action->text().remove('&').remove("…");
            const QString keys = action->shortcut().isEmpty()
                                     ? text.section('\t', 1)
                                     : action->shortcut().toString(QKeySequence::NativeText);
            if (!keys.isEmpty()) {
                lines.push_back({keys, text.section('\t', 0, 0)});
            }
        }
    }
    return lines;
}

FactList::Lines keys_of_views() {
    return {{"Lists"},
            {"Up, Down", "Move to another row"},
            {"Left, Right", "Fold or unfold the row"},
            {"Shift+Up, Shift+Down", "Select several rows"},
            {"Ctrl+click, Shift+click", "Add a row or a range to the selection"},
            {"Ctrl+A", "Select all rows"},
            {"Space", "Tick the row"},
            {"Del", "Delete the selected saves, or leave the selected variables out of the draft"},
            {"Menu", "Open the context menu"},
            {"Search box"},
            {"Enter", "Go to the filtered list"},
            {"Esc", "Clear the search"},
            {"Maps, plots and values"},
            {"Arrow keys", "Move to another cell, or to another save on the timeline"},
            {"PgUp, PgDown, Home, End", "Move by a page, or to the first or last cell"},
            {"Enter", "Compare the two saves of a cell in History"},
            {"+, -, 0", "Zoom in, zoom out, or show all"},
            {"Results and the manual"},
            {"Esc", "Dismiss the result that has the focus"},
            {"Alt+Left, Alt+Right", "Go back or forward in the manual"},
            {"F3, Shift+F3", "Find the next or previous match in the manual"}};
}

void show_keys(QMainWindow& window) {
    auto* dialog = new QDialog(&window);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Keyboard shortcuts");
    auto* menus = new FactList("Keys of the menus");
    menus->set_lines(keys_of(*window.menuBar()));
    auto* views = new FactList("Keys of the views");
    views->set_lines(keys_of_views());
    QWidget* lists = strip({menus, views}, QMargins(4, 8, 4, 0));
    qobject_cast<QBoxLayout*>(lists->layout())->setStretch(0, 4);
    qobject_cast<QBoxLayout*>(lists->layout())->setStretch(1, 5);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    stack({lists, rule(), strip({buttons})}, lists, dialog);
    fill_with(dialog, QPalette::Base);
    dialog->resize(QSize(px(900), px(760)).boundedTo(window.size() - QSize(px(40), px(40))));
    dialog->open();
}

void show_about(QWidget& window) {
    auto* box = new QMessageBox(&window);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setWindowTitle("About ckptscope");
    box->setIconPixmap(icon("ckptscope").pixmap(QSize(px(48), px(48)), window.devicePixelRatio()));
    box->setTextFormat(Qt::PlainText);
    box->setText(
        qformat("ckptscope %1\nAn inspector for machine-learning checkpoints.\n\nIt uses Qt %2, under the "
                "GNU LGPL version 3.",
                QApplication::applicationVersion(), qVersion()));
    const QPushButton* qt = box->addButton("Qt and its licence…", QMessageBox::HelpRole);
    box->setDefaultButton(box->addButton(QMessageBox::Close));
    QObject::connect(qt, &QPushButton::clicked, qApp, &QApplication::aboutQt, Qt::QueuedConnection);
    box->open();
}

void show_manual(QWidget& window) {
    auto* manual = window.findChild<ManualWindow*>();
    manual = manual != nullptr ? manual : new ManualWindow(manual_folder(), &window);
    manual->show();
    manual->raise();
    manual->activateWindow();
}

}  // namespace

void add_help_menu(QMainWindow& window) {
    QMenu* menu = window.menuBar()->addMenu("&Help");
    menu->addAction("&Manual", Qt::Key_F1, &window, [&window] { show_manual(window); });
    menu->addAction("&Keyboard shortcuts", Qt::CTRL | Qt::Key_Slash, &window,
                    [&window] { show_keys(window); });
    menu->addSeparator();
    menu->addAction("&About ckptscope", &window, [&window] { show_about(window); });
}

}  // namespace ckptscope::ui
