#pragma once

#include <QApplication>

#include "tests/support/builders.h"
#include "tests/support/torch_files.h"
#include "tests/ui/change_fixture.h"

namespace ckptscope::test {

/// Ways to drive the Restore dialog.
class RestoreWindowTest : public ChangeWindowTest {
protected:
    void ask_to_restore(const std::string& path, const std::string& variable) {
        open(path);
        session.select_named(variable);
        press("Restore…");
    }

    void tick_variable(const std::string& start) { tick("Variables to tick", start); }
    std::vector<std::string> restored(int columns = 4) { return rows("What will be restored", columns); }

    /// Clicks a cell of the table, which opens its drop-down.
    void click_cell(int row, int column, Qt::KeyboardModifiers modifiers = {}) {
        auto& table = find<QTreeView>("What will be restored");
        QTest::mouseClick(table.viewport(), Qt::LeftButton, modifiers,
                          table.visualRect(table.model()->index(row, column)).center());
        settle();
    }

    void choose_rows(int row, const QString& title) {
        click_cell(row, 2);
        pick(title);
    }

    /// The choices of a row's Rows menu.
    std::vector<std::string> row_choices(int row) {
        click_cell(row, 2);
        QWidget* menu = QApplication::activePopupWidget();
        std::vector<std::string> titles;
        for (const QAction* action : menu->actions()) {
            titles.push_back(action->text().toStdString());
        }
        menu->close();
        return titles;
    }

    void use_list(const std::string& list) {
        fill("List", list);
        press("Use these");
    }

    /// Writes the result to `out`, and returns its path.
    std::string restore_elsewhere(const std::string& name) {
        choose("Save as", "New checkpoint elsewhere");
        fill("Path", out / name);
        press("Restore as " + QString::fromStdString(name));
        return out / name;
    }

    Scratch folder;
};

}  // namespace ckptscope::test
