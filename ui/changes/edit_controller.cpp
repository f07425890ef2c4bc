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
            [this](const std::string& run, const std::vector<std::string>& saves) {
                if (const std::optional<KnownRun> known = KnownRun::at(*session_, run);
                    known && known->run != nullptr) {
                    review_removal(*session_, *known, saves, window_);
                }
            });
    connect(changes, &Changes::archiving_wanted, this,
            [this](const std::string& run, const std::vector<std::string>& saves) {
                if (const std::optional<KnownRun> known = KnownRun::at(*session_, run)) {
                    review_archiving(*session_, *known, saves, window_);
                }
            });
    connect(changes, &Changes::extraction_wanted, this,
            [this](const std::string& path) { review_extraction(*session_, path, window_); });
    connect(changes, &Changes::resume_wanted, this,
            [this](const std::string& path) { review_resume(*session_, path, window_); });
    connect(changes, &Changes::pin_wanted, this,
            [this](const std::string& path, bool on) { review_pin(*session_, path, on, window_); });
    connect(changes, &Changes::undo_wanted, this, [this](const std::vector<ChangeName>& names) {
        if (names.size() == 1) {
            review_undo(*session_, names.front().folder, names.front().number, window_);
        }
    });
    connect(changes, &Changes::save_pass_wanted, this,
            [this](const std::string& graph) { review_save_pass(*session_, graph, window_); });
    connect(changes, &Changes::draft_changed, this, &EditController::refresh);
    connect(&changes->highlight(), &Highlight::changed, this, &EditController::refresh);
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

QAction* EditController::add_action(QMenu& menu, const QString& title, const Offer& offer) {
    QAction* added = menu.addAction(
        title, this, [this, offer] { offer(HighlightActions(*session_, window_)).perform_if_enabled(); });
    offer(HighlightActions(*session_, window_)).describe(*added);
    menu.setToolTipsVisible(true);
    highlight_actions_.emplace_back(added, offer);
    return added;
}

void EditController::fill_file_menu(QMenu& menu, QToolBar& tools) {
    const auto has_document = [this] { return session_->document() != nullptr; };
    QAction* save = add_action(menu, "Save &as…", Qt::CTRL | Qt::Key_S, has_document, [this] { save_as(); });
    QAction* restore = add_action(menu, "Res&tore…", Qt::CTRL | Qt::Key_R, has_document, [this] {
        session_->changes().ask_to_restore(session_->highlighted_variables());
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
    add_action(menu, "Arc&hive…", [this, changes](const HighlightActions& highlighted) {
        HighlightAction action = highlighted.archive();
        // The open save is always highlighted, so that alone is no choice. The dialog offers it too.
        if (highlighted.is_only_the_shown_save() && session_->can_change()) {
            action.refusal.clear();
            action.perform = [changes, run = session_->item()->path] {
                Q_EMIT changes->archiving_wanted(run, {});
            };
        }
        return action;
    });
    const auto is_in_archive = [this] {
        return session_->item() != nullptr && session_->location_of(session_->item()->path).is_archived();
    };
    add_action(menu, "E&xtract…", {}, is_in_archive, [changes] { Q_EMIT changes->extraction_wanted({}); });
}

void EditController::fill_edit_menu(QMenu& menu) {
    Changes* changes = &session_->changes();
    // With no edit to take back, it reviews undoing the run's last change.
    add_action(
        menu, "&Undo", QKeySequence::Undo,
        [this, changes] { return changes->can_step(-1) || has_change_to_undo(); },
        [changes] {
            changes->can_step(-1) ? changes->step(-1)
                                  : Q_EMIT changes->undo_wanted({{.folder = changes->trash()->folder}});
        });
    add_action(
        menu, "&Redo in the draft", Qt::CTRL | Qt::SHIFT | Qt::Key_Z,
        [changes] { return changes->can_step(1); }, [changes] { changes->step(1); });
    add_action(
        menu, "&Discard the draft", {}, [changes] { return changes->draft() != nullptr; },
        [changes] { changes->edit([](Draft& draft) { draft = {.base = draft.base}; }); });
}

void EditController::fill_run_menu(QMenu& menu, QToolBar& tools) {
    Changes* changes = &session_->changes();
    add_action(menu, "Roll &back to this save…", &HighlightActions::roll_back);
    add_action(menu, "P&in…", [](const HighlightActions& highlighted) { return highlighted.pin(true); });
    add_action(menu, "Unpin…", [](const HighlightActions& highlighted) { return highlighted.pin(false); });
    // Del is not a real shortcut here: each list handles the key for its own rows.
    QAction* remove = add_action(menu, "&Delete…\tDel", &HighlightActions::remove);
    remove->setIcon(icon("delete"));
    remove->setIconText("Delete…");
    QAction* prune = add_action(menu, "Prun&e…", &HighlightActions::prune);
    prune->setIcon(icon("filter"));
    prune->setIconText("Prune…");
    add_action(
        menu, "&Undo the last change…", {}, [this] { return has_change_to_undo(); },
        [changes] { Q_EMIT changes->undo_wanted({{.folder = changes->trash()->folder}}); });
    add_action(
        menu, "Tra&sh…", {}, [this] { return session_->can_change(); },
        [this] { review_trash(*session_, window_); });
    tools.addSeparator();
    tools.addActions({remove, prune});
}

void EditController::save_as() {
    review_draft(*session_, session_->changes().draft_of(session_->document()->name()), window_);
}

bool EditController::has_change_to_undo() const {
    const std::optional<Trash>& trash = session_->changes().trash();
    return !session_->is_read_only() && trash && trash->last_change() != nullptr;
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
    const HighlightActions highlighted(*session_, window_);
    for (const auto& [action, offer] : highlight_actions_) {
        offer(highlighted).describe(*action);
    }
}

}  // namespace ckptscope::ui
