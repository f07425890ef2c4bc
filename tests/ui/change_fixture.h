#pragma once

#include <QAbstractButton>
#include <QAction>
#include <QComboBox>

#include <filesystem>

#include "tests/support/reading.h"
#include "tests/support/runs.h"
#include "tests/ui/window_fixture.h"

namespace ckptscope::test {

/// The window, on a run of three saves that it may change.
class ChangeWindowTest : public WindowTest {
protected:
    explicit ChangeWindowTest(BackendPtr backend = usual_backend()) : WindowTest(std::move(backend)) {
        write_tensorflow_run(run);
        before = tree_of(run.root());
    }

    /// Empty if there is none.
    std::string dialog() { return &front() != &window ? front().windowTitle().toStdString() : ""; }

    bool can_press(const QString& title) {
        return std::ranges::any_of(front().findChildren<QAbstractButton*>(), [&title](const auto* button) {
            return button->isVisible() && button->isEnabled() && button->text() == title;
        });
    }

    /// The enabled actions that would change the open run, in all menus.
    std::vector<std::string> enabled_changes() const {
        const QStringList changes = {
            "Roll back to this save…", "Pin…",   "Unpin…",   "Delete…",      "Prune…", "Archive…",
            "Undo the last change…",   "Trash…", "Save now", "Save and stop"};
        std::vector<std::string> titles;
        for (const QAction* action : window.findChildren<QAction*>()) {
            const QString title = action->text().remove('&').section('\t', 0, 0);
            if (action->isEnabled() && changes.contains(title)) {
                titles.push_back(title.toStdString());
            }
        }
        return titles;
    }

    std::string status(const QString& name) { return find<QAbstractButton>(name).text().toStdString(); }

    /// As the window lists them.
    std::vector<std::string> saves() const {
        std::vector<std::string> names;
        std::ranges::transform(session.run()->saves, std::back_inserter(names), &Save::name);
        return names;
    }

    static std::vector<double> values(const std::string& path, std::string_view name) {
        return numbers(variable(test::open(path), name));
    }

    void undo_from_the_banner() {
        press("Undo");
        press("Undo it");
    }

    /// Moves a drop-down list to an item with the arrow keys.
    void choose(const QString& name, const QString& item) {
        auto& box = find<QComboBox>(name);
        const int wanted = box.findText(item);
        ASSERT_GE(wanted, 0) << item.toStdString();
        box.setFocus();
        for (int moves = box.count(); moves > 0 && box.currentIndex() != wanted; --moves) {
            key(box.currentIndex() < wanted ? Qt::Key_Down : Qt::Key_Up);
        }
    }

    void choose_checkpoint(const QString& chooser, const std::string& file) {
        choose_save(chooser, "no save has this name");
        choose_file(file);
    }

    /// The text of the dialog's card, or of its refusal.
    std::string summary() {
        std::string text = banners();
        for (const QLabel* each : front().findChildren<QLabel*>()) {
            const bool is_of_the_card =
                each->accessibleName() == "What happens" || each->accessibleName() == "Outcome";
            text += each->isVisible() && is_of_the_card ? each->text().toStdString() + "\n" : "";
        }
        return text;
    }

    Scratch run;
    Scratch out;
    Tree before;
};

}  // namespace ckptscope::test
