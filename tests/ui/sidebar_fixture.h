#pragma once

#include <QScrollBar>

#include "tests/ui/history_fixture.h"
#include "ui/runs/runs_list.h"
#include "ui/session/changes.h"

namespace ckptscope::test {

/// The window, and a folder with the runs `run-2`, `run-10` and `sick`. Each has the saves 10, 20 and 30.
class SidebarTest : public ChangeWindowTest {
protected:
    SidebarTest() {
        add_run("run-10", {});
        add_run("run-2", {});
        add_run("sick", {.nan_from = 30});
    }

    void add_run(const std::string& name, const SteadyRun& steady) {
        const Scratch written;
        steady.write(written);
        std::filesystem::copy(written.root(), folder / name, std::filesystem::copy_options::recursive);
        age(folder / name);
    }

    /// Leaves the run shown, at its last save.
    void open_in_folder(const std::string& name) {
        open(folder.root());
        open(folder / name);
        wait_for_folder();
    }

    /// A folder pauses between its steps, while no job runs.
    void wait_for_folder() {
        settle();
        QTest::qWait(200);
        settle();
    }

    ui::RunsList& list() { return *window.findChild<ui::RunsList*>(); }

    /// The rows as a screen reader says them.
    std::vector<std::string> spoken() {
        std::vector<std::string> texts(static_cast<std::size_t>(list().model()->rowCount()));
        for (int row = 0; std::string& text : texts) {
            text = list().model()->index(row++, 0).data(Qt::AccessibleTextRole).toString().toStdString();
        }
        return texts;
    }

    std::vector<std::string> highlighted() {
        std::vector<std::string> texts;
        for (const QModelIndex& row : list().selectionModel()->selectedRows()) {
            texts.push_back(row.data().toString().toStdString());
        }
        return texts;
    }

    /// The row of a run, or the first one below it that starts with `save`.
    QModelIndex row_of(const QString& title, const QString& save = {}) {
        const QAbstractItemModel& model = *list().model();
        const QModelIndex own =
            model.match(model.index(0, 0), Qt::DisplayRole, title, 1, Qt::MatchExactly).value(0);
        const QModelIndex found =
            save.isEmpty() ? own : model.match(own, Qt::DisplayRole, save, 1, Qt::MatchStartsWith).value(0);
        if (!found.isValid()) {
            throw std::runtime_error("the sidebar has no " + (title + " " + save).toStdString());
        }
        return found;
    }

    QPoint point_of(const QModelIndex& row) {
        list().scrollTo(row);
        return list().visualRect(row).center();
    }

    void click_on(const QModelIndex& row, Qt::KeyboardModifiers modifiers = {}) {
        QTest::mouseClick(list().viewport(), Qt::LeftButton, modifiers, point_of(row));
        settle();
    }

    void expand(const QString& title) { click(*list().viewport(), QPoint(16, point_of(row_of(title)).y())); }

    QAbstractButton& strip_button(const QString& title) {
        for (QAbstractButton* button : list().parentWidget()->findChildren<QAbstractButton*>()) {
            if (button->isVisible() && button->text() == title) {
                return *button;
            }
        }
        throw std::runtime_error("the strip has no " + title.toStdString());
    }

    void press_in_strip(const QString& title) { click(strip_button(title), QPoint(10, 10)); }

    /// Where the paths of the last such signal will be.
    const std::vector<std::string>& record(void (ui::Changes::*signal)(const std::vector<std::string>&)) {
        auto paths = std::make_shared<std::vector<std::string>>();
        QObject::disconnect(&session.changes(), signal, nullptr, nullptr);
        QObject::connect(&session.changes(), signal, &window, [paths](const auto& given) { *paths = given; });
        return *paths;
    }

    Scratch folder;
};

}  // namespace ckptscope::test
