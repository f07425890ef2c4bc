#include "ui/runs/runs_list.h"

#include <QAccessible>
#include <QPaintEvent>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QShortcut>

#include <algorithm>

#include "ui/runs/action_strip.h"
#include "ui/runs/row_painting.h"
#include "ui/runs/row_selection.h"
#include "ui/session/changes.h"
#include "ui/session/scan_results.h"

namespace ckptscope::ui {

RunsList::RunsList(Session& session)
    : session_(&session), highlight_(&session.changes().highlight()), rows_(new RunsModel(session, this)) {
    setAccessibleName("Runs");
    setObjectName("runs");
    setHeaderHidden(true);
    setFrameShape(QFrame::NoFrame);
    setUniformRowHeights(true);
    setRootIsDecorated(false);
    setSelectionMode(ExtendedSelection);
    setAutoScroll(false);
    setVerticalScrollMode(ScrollPerItem);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setModel(rows_);
    connect(rows_, &RunsModel::modelAboutToBeReset, this, [this] { is_restoring_ = true; });
    connect(rows_, &RunsModel::modelReset, this, &RunsList::restore_place);
    connect(&session, &Session::items_changed, this, &RunsList::update_rows);
    connect(&session, &Session::log_changed, this, &RunsList::update_rows);
    connect(&session, &Session::listener_changed, this, &RunsList::update_rows);
    connect(&session.scans(), &ScanResults::drift_changed, this, &RunsList::update_rows);
    connect(&session, &Session::folders_changed, this, [this] {
        for (const std::unique_ptr<OpenFolder>& folder : session_->folders()) {
            connect(folder.get(), &OpenFolder::changed, this, &RunsList::update_rows, Qt::UniqueConnection);
        }
        update_rows();
    });
    connect(&session, &Session::document_changed, this, [this] {
        const Save* save = session_->save_or_increment();
        shown_save_ = save != nullptr ? save->path : "";
        viewport()->update();
    });
    connect(highlight_, &Highlight::changed, this, &RunsList::follow_highlight);
}

void RunsList::update_rows() {
    rows_->update();
    Q_EMIT updated();
}

void RunsList::set_filter(const QString& text) {
    top_ = {};
    verticalScrollBar()->setValue(0);
    rows_->set_filter(text);
    if (!rows_->is_filtered()) {
        scrollTo(currentIndex());
    }
}

void RunsList::enter() {
    setFocus();
    if (cursor_row() >= 0 && !rows_->is_filtered()) {
        return;
    }
    for (int row = 0; row < rows_->count(); ++row) {
        if (rows_->at(row).is_selectable() && !rows_->at(row).is_expanded()) {
            go_to(row, {});
            return;
        }
    }
}

void RunsList::restore_place() {
    const int scrolled = verticalScrollBar()->value();
    doItemsLayout();
    // At the very top, the list stays there as runs arrive.
    const int top = scrolled > 0 ? rows_->row_of(top_) : 0;
    verticalScrollBar()->setValue(top >= 0 ? top : scrolled);
    is_restoring_ = false;
    top_ = rows_->key_of(top_row());
    selectionModel()->setCurrentIndex(rows_->index(rows_->row_of(cursor_)), QItemSelectionModel::NoUpdate);
    mirror_highlight();
}

void RunsList::follow_highlight() {
    const Highlight::Paths& paths = highlight_->paths();
    RunsModel::Key key;
    if (!is_highlighting_ && paths.size() == 1 && paths.runs.empty()) {
        const auto& [run, saves] = *paths.saves.begin();
        key = {.kind = RunsModel::Kind::Save, .folder = cursor_.folder, .run = run, .save = *saves.begin()};
        if (rows_->row_of(key) < 0) {
            rows_->expand_run(run);
        }
    } else if (!is_highlighting_ && paths.size() == 1) {
        key = {.kind = RunsModel::Kind::Run, .folder = cursor_.folder, .run = *paths.runs.begin()};
    } else if (!is_highlighting_ && paths.size() == 0 && session_->folder() != nullptr) {
        key = {.kind = RunsModel::Kind::Folder, .folder = session_->folder()->path()};
    }
    if (key.kind != RunsModel::Kind::Note) {
        put_cursor(rows_->row_of(key));
        cursor_ = anchor_ = key;
    }
    mirror_highlight();
}

/// Only screen readers use Qt's selection.
void RunsList::mirror_highlight() {
    const QSignalBlocker quiet(QAccessible::isActive() ? nullptr : selectionModel());
    selectionModel()->select(
        selection_where(*rows_, [this](std::size_t row) { return is_highlighted(static_cast<int>(row)); }),
        QItemSelectionModel::ClearAndSelect);
    viewport()->update();
}

void RunsList::put_cursor(int row) {
    cursor_ = rows_->key_of(row);
    selectionModel()->setCurrentIndex(rows_->index(row), QItemSelectionModel::NoUpdate);
    scrollTo(currentIndex());
    viewport()->update();
}

bool RunsList::is_highlighted(int row) const {
    const RunsModel::Row& own = rows_->at(row);
    return own.is_selectable() && highlight_->paths().has(own.entry->known().path, own.save);
}

bool RunsList::is_shown(const RunsModel::Row& row) const {
    if (row.kind == RunsModel::Kind::Folder) {
        return row.section->folder == session_->folder();
    }
    return row.is_selectable() && session_->item() != nullptr &&
           row.entry->known().item == session_->item() &&
           (row.save == nullptr || row.save->path == shown_save_);
}

int RunsList::row_height() const {
    return std::max(1, rowHeight(rows_->index(0)));
}

int RunsList::top_row() const {
    return verticalScrollBar()->value();
}

std::vector<int> RunsList::stuck_rows() const {
    std::vector<int> stuck;
    for (int covered = top_row(); covered < rows_->count() && top_row() > 0; ++covered) {
        const std::vector<int> headers = rows_->headers_of(covered);
        if (headers.size() <= stuck.size() || !std::equal(stuck.begin(), stuck.end(), headers.begin())) {
            break;
        }
        stuck.push_back(headers[stuck.size()]);
    }
    return stuck;
}

QModelIndex RunsList::indexAt(const QPoint& point) const {
    const std::vector<int> stuck = stuck_rows();
    const auto place = static_cast<std::size_t>(point.y() / row_height());
    return point.y() >= 0 && place < stuck.size() ? rows_->index(stuck[place]) : QTreeView::indexAt(point);
}

void RunsList::scrollTo(const QModelIndex& index, ScrollHint /*hint*/) {
    if (!index.isValid() || std::ranges::count(stuck_rows(), index.row()) > 0) {
        return;
    }
    const int visible = std::max(1, viewport()->height() / row_height());
    const int below_headers = index.row() - static_cast<int>(rows_->headers_of(index.row()).size());
    verticalScrollBar()->setValue(std::min(std::max(top_row(), index.row() - visible + 1), below_headers));
}

void RunsList::scrollContentsBy(int /*dx*/, int /*dy*/) {
    if (!is_restoring_) {
        top_ = rows_->key_of(top_row());
    }
    viewport()->update();
}

void RunsList::resizeEvent(QResizeEvent* event) {
    // The action strip takes its room from the list, and must not cover the row that was just selected.
    const int cursor_end = (cursor_row() - top_row() + 1) * row_height();
    const bool was_visible =
        cursor_end > 0 && (cursor_end <= event->oldSize().height() || !event->oldSize().isValid());
    QTreeView::resizeEvent(event);
    if (was_visible && !is_restoring_) {
        scrollTo(currentIndex());
    }
}

void RunsList::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(viewport());
    if (rows_->count() == 0) {
        draw_empty_note(painter, viewport()->rect(),
                        rows_->is_filtered() ? "No run or save matches the filter." : "Nothing is open.");
        return;
    }
    const std::vector<int> stuck = stuck_rows();
    const int height = row_height();
    for (int place = 0; place * height < viewport()->height() && top_row() + place < rows_->count();
         ++place) {
        const int row =
            std::cmp_less(place, stuck.size()) ? stuck[static_cast<std::size_t>(place)] : top_row() + place;
        draw_sidebar_row(painter, {0, place * height, viewport()->width(), height}, *rows_, row,
                         {.is_highlighted = is_highlighted(row),
                          .has_cursor = hasFocus() && row == cursor_row(),
                          .is_shown = is_shown(rows_->at(row))});
    }
    if (!stuck.empty()) {
        painter.fillRect(0, (static_cast<int>(stuck.size()) * height) - 1, viewport()->width(), 1,
                         theme().edge);
    }
}

void RunsList::focusInEvent(QFocusEvent* /*event*/) {
    viewport()->update();  // Qt would put the cursor on the first row.
}

QWidget* runs_pane(Session& session) {
    auto* list = new RunsList(session);
    auto* actions = new ActionStrip(session);
    auto* filter = new TextField("Filter runs and saves", "Filter runs and saves");
    filter->setToolTip("By a run's name, a step, a save's name, or a state such as NaN or best");
    filter->addAction(icon("filter"), QLineEdit::LeadingPosition);
    QAction* clear = filter->addAction(icon("close"), QLineEdit::TrailingPosition);
    clear->setText("Clear the filter");
    clear->setShortcut(Qt::Key_Escape);
    clear->setShortcutContext(Qt::WidgetShortcut);
    clear->setVisible(false);
    auto* down = new QShortcut(Qt::Key_Down, filter, list, [list] { list->enter(); });
    down->setContext(Qt::WidgetShortcut);
    QObject::connect(clear, &QAction::triggered, filter, &QLineEdit::clear);
    QObject::connect(filter, &QLineEdit::returnPressed, list, &RunsList::enter);
    QObject::connect(filter, &QLineEdit::textChanged, list, [list, clear](const QString& text) {
        clear->setVisible(!text.isEmpty());
        list->set_filter(text);
    });
    QObject::connect(list, &RunsList::filter_typed, filter, [filter](const QString& text) {
        filter->setFocus();
        filter->setText(text);
    });
    // A filter that is left over must not hide what the user has just opened.
    QObject::connect(&session, &Session::opened, filter, [list, filter](const std::string& path) {
        if (!list->has_row_for(path)) {
            filter->clear();
        }
    });
    QObject::connect(list, &RunsList::updated, actions, &ActionStrip::refresh);
    QWidget* pane = stack({strip({filter}, QMargins(9, 9, 9, 6)), list, actions}, list);
    pane->setMinimumWidth(px(170));
    return pane;
}

}  // namespace ckptscope::ui
