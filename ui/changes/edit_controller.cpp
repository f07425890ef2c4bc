#include "ui/changes/edit_controller.h"

#include "core/backend/backend.h"
#include "ui/changes/dialogs.h"
#include "ui/session/changes.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

EditController::EditController(Session& session, QWidget* window)
    : QObject(window), session_(&session), window_(window) {
    connect(draft_status_, &QPushButton::clicked, this, &EditController::save_as);
    connect(trash_status_, &QPushButton::clicked, this, [this] { review_trash(*session_, window_); });

    const Changes* changes = &session.changes();
    connect(changes, &Changes::writing_wanted, this,
            [this](const Draft& draft) { review_draft(*session_, draft, window_); });
    connect(changes, &Changes::removal_wanted, this,
            [this](const std::string& path) { review_removal(*session_, path, window_); });
    connect(changes, &Changes::archiving_wanted, this,
            [this](const std::string& path) { review_archiving(*session_, path, window_); });
    connect(changes, &Changes::extraction_wanted, this,
            [this](const std::string& path) { review_extraction(*session_, path, window_); });
    connect(changes, &Changes::resume_wanted, this,
            [this](const std::string& path) { review_resume(*session_, path, window_); });
    connect(changes, &Changes::pin_wanted, this,
            [this](const std::string& path, bool on) { review_pin(*session_, path, on, window_); });
    connect(changes, &Changes::undo_wanted, this, [this](const std::vector<ChangeName>& names) {
        review_undo(*session_, names.front().folder, names.front().number, window_);
    });
    connect(changes, &Changes::save_pass_wanted, this,
            [this](const std::string& graph) { review_save_pass(*session_, graph, window_); });
    connect(changes, &Changes::draft_changed, this, &EditController::refresh);
    connect(changes, &Changes::highlight_changed, this, &EditController::refresh);
    connect(changes, &Changes::trash_changed, this, &EditController::refresh);
    connect(&session, &Session::items_changed, this, &EditController::refresh);
    refresh();
}

QAction* EditController::add_action(QMenu& menu, const QString& title, const QKeySequence& keys,
                                    std::function<bool()> applies, const std::function<void()>& action) {
    QAction* added = menu.addAction(title, keys, this, action);
    added->setEnabled(applies());
    actions_.emplace_back(added, std::move(applies));
    return added;
}

void EditController::fill_file_menu(QMenu& menu, QToolBar& tools) {
    const auto has_document = [this] { return session_->document() != nullptr; };
    QAction* save = add_action(menu, "Save &as…", Qt::CTRL | Qt::Key_S, has_document, [this] { save_as(); });
    QAction* restore = add_action(menu, "Res&tore…", Qt::CTRL | Qt::Key_R, has_document, [this] {
        const std::optional<std::size_t> selected = session_->selected();
        session_->changes().ask_to_restore(selected ? std::set{session_->document()->model_name(*selected)}
                                                    : std::set<std::string>());
    });
    for (const auto& [action, name, words] :
         {std::tuple(save, "save", "Save as…"), {restore, "restore", "Restore…"}}) {
        action->setIcon(icon(name));
        action->setIconText(words);
        tools.addAction(action);
    }
    save->setToolTip("Write a copy of this checkpoint, with the edits in its draft");
    restore->setToolTip("Take the selected variable, and any others, from another save");

    Changes* changes = &session_->changes();
    add_action(
        menu, "Arc&hive…", {}, [this] { return session_->can_change(); },
        [changes] { Q_EMIT changes->archiving_wanted({}); });
    const auto is_in_archive = [this] {
        return session_->item() != nullptr && session_->location_of(session_->item()->path).is_archived();
    };
    add_action(menu, "E&xtract…", {}, is_in_archive, [changes] { Q_EMIT changes->extraction_wanted({}); });
}

void EditController::fill_edit_menu(QMenu& menu) {
    Changes* changes = &session_->changes();
    add_action(
        menu, "&Undo in the draft", QKeySequence::Undo, [changes] { return changes->can_step(-1); },
        [changes] { changes->step(-1); });
    add_action(
        menu, "&Redo in the draft", Qt::CTRL | Qt::SHIFT | Qt::Key_Z,
        [changes] { return changes->can_step(1); }, [changes] { changes->step(1); });
    add_action(
        menu, "&Discard the draft", {}, [changes] { return changes->draft() != nullptr; },
        [changes] { changes->edit([](Draft& draft) { draft = {.base = draft.base}; }); });
}

void EditController::fill_run_menu(QMenu& menu, QToolBar& tools) {
    Changes* changes = &session_->changes();
    const auto has_save = [this, changes] {
        return session_->can_change() && session_->save_or_increment() != nullptr &&
               changes->is_save_highlighted();
    };
    const auto can_pin = [this] { return session_->can_change() && session_->save() != nullptr; };
    const auto can_unpin = [this, can_pin] { return can_pin() && session_->save()->is_pinned; };
    add_action(menu, "Resume from &this save…", {}, has_save,
               [this, changes] { Q_EMIT changes->resume_wanted(session_->save_or_increment()->path); });
    add_action(menu, "P&in…", {}, can_pin,
               [this, changes] { Q_EMIT changes->pin_wanted(session_->save()->path, true); });
    add_action(menu, "Unpin…", {}, can_unpin,
               [this, changes] { Q_EMIT changes->pin_wanted(session_->save()->path, false); });
    // Del is not a real shortcut here: each list handles the key for its own row.
    QAction* remove = add_action(menu, "&Delete…\tDel", {}, has_save, [this, changes] {
        Q_EMIT changes->removal_wanted(session_->save_or_increment()->path);
    });
    remove->setIcon(icon("delete"));
    remove->setIconText("Delete…");
    add_action(
        menu, "Prun&e…", {}, [this] { return session_->can_change() && session_->run() != nullptr; },
        [this] { review_pruning(*session_, window_); });
    add_action(
        menu, "&Undo the last change…", {},
        [this, changes] {
            return !session_->is_read_only() && changes->trash() &&
                   changes->trash()->last_change() != nullptr;
        },
        [changes] { Q_EMIT changes->undo_wanted({{.folder = changes->trash()->folder}}); });
    add_action(
        menu, "Tra&sh…", {}, [this] { return session_->can_change(); },
        [this] { review_trash(*session_, window_); });
    tools.addSeparator();
    tools.addAction(remove);
}

void EditController::save_as() {
    review_draft(*session_, session_->changes().draft_of(session_->document()->name()), window_);
}

void EditController::refresh() {
    const Changes& changes = session_->changes();
    const std::size_t edits = changes.draft() != nullptr ? count_edits(*changes.draft()) : 0;
    draft_status_->setText(edits > 0 ? qformat("%1 in the draft", count_of(edits, "change"))
                                     : "No changes in the draft");
    draft_status_->setEnabled(edits > 0);
    draft_status_->setVisible(session_->item() != nullptr && !session_->item()->is_graph);
    const std::uint64_t bytes = changes.trash() ? changes.trash()->bytes() : 0;
    trash_status_->setText(bytes > 0 ? qformat("Trash: %1", byte_text(bytes)) : "Trash: empty");
    trash_status_->setEnabled(!session_->is_read_only());
    trash_status_->setVisible(session_->item() != nullptr && changes.trash().has_value());
    for (const auto& [action, applies] : actions_) {
        action->setEnabled(applies());
    }
}

}  // namespace ckptscope::ui
