// How the sidebar's list answers keys and clicks.

#include <QContextMenuEvent>
#include <QScopedValueRollback>

#include <algorithm>

#include "ui/runs/highlight_actions.h"
#include "ui/runs/row_painting.h"
#include "ui/runs/runs_list.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

void copy_paths(const std::vector<std::string>& paths) {
    QStringList lines;
    for (const std::string& path : paths) {
        lines << QString::fromStdString(path);
    }
    if (!lines.isEmpty()) {
        copy_to_clipboard(lines.join('\n'));
    }
}

bool is_on_fold_arrow(const RunsModel::Row& row, const QPoint& point) {
    return row.can_expand() && point.x() < fold_arrow_end();
}

}  // namespace

void RunsList::set_highlight(Highlight::Paths paths) {
    const QScopedValueRollback highlighting(is_highlighting_, true);
    highlight_->set(std::move(paths));
}

void RunsList::select_only(int row) {
    const RunsModel::Row& own = rows_->at(row);
    anchor_ = rows_->key_of(row);
    set_highlight(own.is_selectable() ? Highlight::Paths::of(own.entry->known().path, own.save)
                                      : Highlight::Paths());
}

void RunsList::toggle(int row) {
    const RunsModel::Row& own = rows_->at(row);
    if (!own.is_selectable()) {
        return;
    }
    const KnownRun& known = own.entry->known();
    Highlight::Paths paths = highlight_->paths();
    if (own.save != nullptr) {
        std::erase_if(paths.runs, [this](const std::string& run) {
            return !KnownRun::at(*session_, run).value_or(KnownRun()).is_model;
        });
    } else if (!known.is_model) {
        paths.saves.clear();
    }
    is_highlighted(row) ? paths.remove(known.path, own.save) : paths.add(known.path, own.save);
    anchor_ = rows_->key_of(row);
    set_highlight(std::move(paths));
}

/// A range that starts on a save takes saves, and one that starts on a run takes runs.
void RunsList::select_range(int from, int to, bool keeps_others) {
    const RunsModel::Row& start = rows_->at(from);
    const bool is_undecided = start.entry == nullptr || start.entry->known().is_model;
    const bool takes_saves = rows_->at(is_undecided ? to : from).save != nullptr;
    const bool goes_with_others = takes_saves != highlight_->paths().saves.empty();
    Highlight::Paths paths = keeps_others && goes_with_others ? highlight_->paths() : Highlight::Paths();
    for (int number = std::min(from, to); number <= std::max(from, to); ++number) {
        const RunsModel::Row& row = rows_->at(number);
        if (row.is_selectable() && (row.entry->known().is_model || takes_saves == (row.save != nullptr))) {
            paths.add(row.entry->known().path, row.save);
        }
    }
    set_highlight(std::move(paths));
}

/// The saves of the cursor's run, or the runs of its folder.
void RunsList::selectAll() {
    if (cursor_row() < 0) {
        return;
    }
    const RunsModel::Row& row = rows_->at(cursor_row());
    Highlight::Paths paths;
    if (row.save != nullptr) {
        for (const Save* save : row.entry->saves()) {
            paths.add(row.entry->known().path, save);
        }
    } else {
        for (const RunEntry* entry : row.section->listed) {
            paths.add(entry->known().path, nullptr);
        }
    }
    set_highlight(std::move(paths));
}

void RunsList::go_to(int row, Qt::KeyboardModifiers modifiers) {
    put_cursor(row);
    const bool has_control = modifiers.testFlag(Qt::ControlModifier);
    if (modifiers.testFlag(Qt::ShiftModifier)) {
        const int anchor = rows_->row_of(anchor_);
        anchor >= 0 ? select_range(anchor, row, has_control) : select_only(row);
    } else if (!has_control) {
        select_only(row);
        // A run or a folder does not open, so that the arrow keys can pass over it.
        if (const RunsModel::Row& own = rows_->at(row);
            own.save != nullptr || (own.entry != nullptr && !own.entry->known().is_run())) {
            activate(row);
        }
    }
}

void RunsList::activate(int row) {
    const RunsModel::Row& own = rows_->at(row);
    if (own.kind == RunsModel::Kind::Folder) {
        session_->show(*own.section->folder);
    } else if (own.save == nullptr && own.entry->known().is_run()) {
        session_->open_run(own.entry->known().path);
    } else if (!is_shown(own) || session_->is_opening()) {
        highlight_->show(own.entry->known(), own.save);
    }
}

void RunsList::fold(bool expands) {
    const RunsModel::Row row = rows_->at(cursor_row());
    const int parent = row.save != nullptr ? row.run_row : row.folder_row;
    if (row.can_expand() && row.is_expanded() != expands) {
        rows_->set_expanded(cursor_row(), expands);
        scrollTo(currentIndex());
    } else if (!expands && parent >= 0) {
        go_to(parent, {});
    }
}

int RunsList::row_for_key(int key) const {
    const int page = std::max(1, (viewport()->height() / row_height()) - 3);
    int distance = 0;
    switch (key) {
        case Qt::Key_Up: distance = -1; break;
        case Qt::Key_Down: distance = 1; break;
        case Qt::Key_PageUp: distance = -page; break;
        case Qt::Key_PageDown: distance = page; break;
        case Qt::Key_Home: distance = -rows_->count(); break;
        case Qt::Key_End: distance = rows_->count(); break;
        default: return -1;
    }
    const int wanted = std::max(0, std::min(cursor_row() + distance, rows_->count() - 1));
    const int onward = distance > 0 ? 1 : -1;
    for (const int step : {onward, -onward}) {
        for (int row = wanted; row >= 0 && row < rows_->count(); row += step) {
            if (rows_->at(row).takes_cursor()) {
                return row;
            }
        }
    }
    return -1;
}

void RunsList::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const bool has_cursor = cursor_row() >= 0;
    if (const int row = row_for_key(key); row >= 0) {
        go_to(row, event->modifiers());
    } else if (event->matches(QKeySequence::Delete)) {
        HighlightActions(*session_, window()).remove().perform_if_enabled();
    } else if (event->matches(QKeySequence::SelectAll)) {
        selectAll();
    } else if (event->matches(QKeySequence::Copy)) {
        copy_paths(HighlightActions(*session_, window()).paths());
    } else if (key == Qt::Key_Escape) {
        highlight_->clear();
    } else if (has_cursor && (key == Qt::Key_Return || key == Qt::Key_Enter)) {
        activate(cursor_row());
    } else if (has_cursor && (key == Qt::Key_Left || key == Qt::Key_Right)) {
        fold(key == Qt::Key_Right);
    } else if (has_cursor && key == Qt::Key_Space) {
        toggle(cursor_row());
    } else if (const QString text = event->text().trimmed();
               !text.isEmpty() && text[0].isPrint() &&
               !event->modifiers().testAnyFlags(Qt::ControlModifier | Qt::AltModifier)) {
        Q_EMIT filter_typed(text);
    } else {
        event->ignore();
    }
}

void RunsList::mousePressEvent(QMouseEvent* event) {
    const int row = indexAt(event->pos()).row();
    if (row < 0 || !rows_->at(row).takes_cursor()) {
        return;
    }
    const RunsModel::Row own = rows_->at(row);
    const Qt::KeyboardModifiers modifiers = event->modifiers() & (Qt::ControlModifier | Qt::ShiftModifier);
    if (event->button() != Qt::LeftButton) {
        // The context menu takes what is highlighted. A right click opens nothing.
        put_cursor(row);
        if (own.is_selectable() && !is_highlighted(row)) {
            select_only(row);
        }
    } else if (is_on_fold_arrow(own, event->pos())) {
        rows_->set_expanded(row, !own.is_expanded());
        scrollTo(rows_->index(row));
    } else if (modifiers == Qt::ControlModifier) {
        put_cursor(row);
        toggle(row);
    } else {
        go_to(row, modifiers);
        if (own.kind == RunsModel::Kind::Folder && modifiers == Qt::NoModifier) {
            activate(row);
        }
    }
}

void RunsList::mouseDoubleClickEvent(QMouseEvent* event) {
    const int row = indexAt(event->pos()).row();
    const bool is_plain = event->button() == Qt::LeftButton && event->modifiers() == Qt::NoModifier;
    if (row >= 0 && is_plain && rows_->at(row).kind == RunsModel::Kind::Run &&
        !is_on_fold_arrow(rows_->at(row), event->pos())) {
        go_to(row, {});
        activate(row);
    } else {
        mousePressEvent(event);
    }
}

void RunsList::contextMenuEvent(QContextMenuEvent* event) {
    if (cursor_row() < 0) {
        return;
    }
    const RunsModel::Row row = rows_->at(cursor_row());
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    std::vector<std::string> paths = {row.section->path};
    if (row.is_selectable()) {
        if (!is_highlighted(cursor_row())) {
            select_only(cursor_row());
        }
        const HighlightActions highlighted(*session_, window());
        paths = highlighted.paths();
        if (paths.size() == 1 && !is_shown(row)) {
            menu->addAction("&Open", this, [this, key = cursor_] {
                if (const int found = rows_->row_of(key); found >= 0) {
                    activate(found);
                }
            });
        }
        highlighted.fill_menu(*menu);
    }
    if (row.section->folder != nullptr) {
        OpenFolder* folder = row.section->folder;
        menu->addAction("Close &folder", folder, [session = session_, folder] { session->close(*folder); });
    }
    menu->addSeparator();
    menu->addAction(paths.size() > 1 ? "Copy &paths" : "Copy &path", this, [paths] { copy_paths(paths); });
    menu->popup(event->reason() == QContextMenuEvent::Keyboard
                    ? viewport()->mapToGlobal(visualRect(currentIndex()).center())
                    : event->globalPos());
}

}  // namespace ckptscope::ui
