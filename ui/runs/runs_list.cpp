#include "ui/runs/runs_list.h"

#include <QContextMenuEvent>
#include <QMenu>
#include <QScopedValueRollback>
#include <QScrollBar>

#include <algorithm>

#include "ui/changes/closing.h"
#include "ui/session/changes.h"
#include "ui/session/save_status.h"
#include "ui/session/scan_results.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr TextStyle kRunNoteStyle{.tone = Tone::Muted};

QTreeWidgetItem* make_node(const QString& text, const QString& tooltip) {
    auto* node = new QTreeWidgetItem({text});
    node->setToolTip(0, plain_tooltip(tooltip));
    node->setSizeHint(0, {px(100), px(26)});
    return node;
}

QString resume_text(const Run& run, const Save* save, bool has_not_finite) {
    if (save == nullptr) {
        return run.newest_complete() != nullptr ? "No save resumes automatically" : "Nothing to resume from";
    }
    if (has_not_finite || !save->may_be_complete()) {
        return qformat(has_not_finite ? "Resumes from %1, with NaN" : "Resuming from %1 would fail",
                       save->label);
    }
    return qformat("Training resumes from %1", save->label);
}

}  // namespace

RunsList::RunsList(Session& session) : session_(&session) {
    setAccessibleName("Runs");
    setObjectName("runs");
    setHeaderHidden(true);
    setFrameShape(QFrame::NoFrame);
    setUniformRowHeights(true);
    setIndentation(px(28));
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(this, &QTreeWidget::currentItemChanged, this, &RunsList::open_current);
    connect(&session, &Session::items_changed, this, &RunsList::rebuild);
    connect(&session, &Session::document_changed, this, [this] {
        select_open_save();
        scrollToItem(currentItem());
    });
    connect(&session.scans(), &ScanResults::drift_changed, this, &RunsList::label_saves);
}

const OpenItem& RunsList::item_at(const QModelIndex& index) const {
    return *session_->items().at(
        static_cast<std::size_t>((index.parent().isValid() ? index.parent() : index).row()));
}

const Save* RunsList::save_at(const QModelIndex& index) const {
    return index.parent().isValid() ? saves_.at(static_cast<std::size_t>(index.parent().row()))
                                          .at(static_cast<std::size_t>(index.row()))
                                    : nullptr;
}

void RunsList::rebuild() {
    const QScopedValueRollback selecting(is_selecting_, true);
    QStringList collapsed;
    for (int row = 0; row < topLevelItemCount(); ++row) {
        collapsed << (topLevelItem(row)->isExpanded() ? QString() : topLevelItem(row)->toolTip(0));
    }
    const int scrolled = verticalScrollBar()->value();
    clear();
    label_widths_.clear();
    saves_.clear();
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        QTreeWidgetItem* node = make_node(qstr(item->title), qstr(item->path));
        int& widest = label_widths_.emplace_back(0);
        for (const Save* each : saves_.emplace_back(item->saves())) {
            const Save& save = *each;
            node->addChild(make_node({}, {}));
            widest = std::max(widest, text_width(qstr(save.label), {.type = Type::Name, .strong = true}));
        }
        addTopLevelItem(node);
        node->setExpanded(!collapsed.contains(node->toolTip(0)));
    }
    label_saves();
    doItemsLayout();
    select_open_save();
    verticalScrollBar()->setValue(scrolled);
}

void RunsList::label_saves() {
    // The drift may change before this list has followed a change of the items.
    const std::vector<std::unique_ptr<OpenItem>>& items = session_->items();
    for (std::size_t run = 0; run < std::min(items.size(), saves_.size()); ++run) {
        const std::shared_ptr<const Diagnosis> diagnosis = session_->scans().diagnosis(items[run]->path);
        const std::vector<const Save*> saves = items[run]->saves();
        for (std::size_t row = 0; row < std::min(saves.size(), saves_[run].size()); ++row) {
            QTreeWidgetItem* node = topLevelItem(static_cast<int>(run))->child(static_cast<int>(row));
            node->setText(0,
                          (qstr(saves[row]->label) + " " + SaveStatus::of(*saves[row], diagnosis.get()).word)
                              .trimmed());
            node->setToolTip(0, plain_tooltip(describe_save(*saves[row], diagnosis.get())));
        }
    }
    viewport()->update();
}

void RunsList::select_open_save() {
    const QScopedValueRollback selecting(is_selecting_, true);
    const auto& items = session_->items();
    const auto item = std::ranges::find(items, session_->item(), &std::unique_ptr<OpenItem>::get);
    QTreeWidgetItem* node = topLevelItem(static_cast<int>(item - items.begin()));
    if (const Save* save = session_->save_or_increment(); save != nullptr && node != nullptr) {
        const std::vector<const Save*>& saves = saves_.at(static_cast<std::size_t>(item - items.begin()));
        node = node->child(static_cast<int>(std::ranges::find(saves, save) - saves.begin()));
    }
    setCurrentItem(node);
    session_->changes().set_save_highlighted(true);
}

void RunsList::open_current() {
    if (is_selecting_ || !currentIndex().isValid()) {
        return;
    }
    // Selecting a run's header row opens nothing, so that the arrow keys can pass over it.
    const OpenItem& item = item_at(currentIndex());
    session_->changes().set_save_highlighted(save_at(currentIndex()) != nullptr);
    if (const Save* save = save_at(currentIndex())) {
        session_->show(item, save->name);
    } else if (!item.run) {
        session_->show(item);
    }
}

void RunsList::keyPressEvent(QKeyEvent* event) {
    const Save* save = currentIndex().isValid() ? save_at(currentIndex()) : nullptr;
    if (!event->matches(QKeySequence::Delete)) {
        QTreeWidget::keyPressEvent(event);
    } else if (save != nullptr && &item_at(currentIndex()) == session_->item() && session_->can_change()) {
        Q_EMIT session_->changes().removal_wanted(save->path);
    }
}

void RunsList::focusInEvent(QFocusEvent* event) {
    const QScopedValueRollback selecting(is_selecting_, true);
    QTreeWidget::focusInEvent(event);
}

void RunsList::contextMenuEvent(QContextMenuEvent* event) {
    if (!currentIndex().isValid()) {
        return;
    }
    const Save* save = save_at(currentIndex());
    const std::string item = item_at(currentIndex()).path;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (save != nullptr && &item_at(currentIndex()) == session_->item()) {
        add_save_actions(*menu, *session_, *save);
        menu->addSeparator();
    }
    menu->addAction("Copy &path", this, [path = save != nullptr ? save->path : item] {
        copy_to_clipboard(QString::fromStdString(path));
    });
    menu->addAction("&Close run", this, [this, item] { close_item(*session_, item, this); });
    menu->popup(event->globalPos());
}

void RunsList::drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                       const QModelIndex& index) const {
    const QRect row(px(8), option.rect.top(), viewport()->width() - px(16), option.rect.height());
    if (index == currentIndex()) {
        draw_panel(*painter, row, hasFocus() ? QPen(theme().accent) : QPen(Qt::NoPen), theme().selection, 5);
    }
    const QRect room = row.adjusted(px(24), 0, -px(8), 0);
    index.parent().isValid() ? draw_save(*painter, room, index) : draw_item(*painter, room, index);
}

void RunsList::draw_item(QPainter& painter, QRect room, const QModelIndex& index) const {
    const OpenItem& item = item_at(index);
    const char* const fold = isExpanded(index) ? "down" : "right";
    icon(item.run ? fold : "file")
        .paint(&painter, {room.left() - px(19), room.center().y() - px(6), px(14), px(14)});
    if (item.run) {
        room.setRight(room.right() - px(8) -
                      draw_text(painter, room, qstr(count_of(item.run->saves.size(), "save")), kRunNoteStyle,
                                Qt::AlignRight));
    }
    const std::shared_ptr<const Diagnosis> diagnosis = session_->scans().diagnosis(item.path);
    if (const Fault* fault = diagnosis ? diagnosis->main_fault() : nullptr) {
        const SaveStatus status = SaveStatus::of(*fault, true);
        draw_icon(painter, QPointF(room.left() + px(5), room.center().y() + 1), status.icon, status.tone);
        room.setLeft(room.left() + px(16));
    }
    const TextStyle style{.type = Type::Name, .strong = true};
    const QString title = fitted_name([this](int row) { return topLevelItem(row)->text(0); }, index.row(),
                                      topLevelItemCount(), style.font(), room.width());
    draw_text(painter, room, topLevelItemCount() > 1 ? title : qstr(item.title), style);
}

void RunsList::draw_save(QPainter& painter, QRect room, const QModelIndex& index) const {
    const Save& save = *save_at(index);
    const std::optional<Run>& run = item_at(index).run;
    const bool is_increment = run && run->find_increment(save.path) != nullptr;
    if (run && (run->resume == save.name || run->resume_increment == save.name)) {
        draw_icon(painter, QPointF(room.left() - px(10), room.center().y() + 1), Icon::Resume, Tone::Muted);
    }
    const SaveStatus status = SaveStatus::of(save, session_->scans().diagnosis(item_at(index).path).get());
    const TextStyle status_style{.type = Type::Small, .tone = status.tone, .strong = true};
    const int status_width = status.word.isEmpty() ? 0 : px(24) + text_width(status.word, status_style);
    const QString size = save.state == SaveState::Missing ? QString() : qstr(byte_text(save.bytes));
    const int size_width = text_width(size, kRunNoteStyle) + px(6);
    // The state matters more than the size, where there is no room for both.
    const int label_width = std::min(label_widths_.at(static_cast<std::size_t>(index.parent().row())),
                                     room.width() - (status_width > 0 ? status_width : size_width));
    const QRect label(room.left(), room.top(), label_width, room.height());
    const TextStyle style{
        .type = Type::Name,
        .tone = save.state == SaveState::Missing || is_increment ? Tone::Muted : Tone::Plain,
        .strong = index == currentIndex()};
    const bool is_number =
        (is_increment || parse_number<std::uint64_t>(save.label)) && run && run->unit == "step";
    draw_text(painter, label, qstr(save.label), style, is_number ? Qt::AlignRight : Qt::AlignLeft);
    room.setLeft(label.right());
    draw_icon(painter, QPointF(room.left() + px(14), room.center().y() + 1), status.icon, status.tone);
    draw_text(painter, room.adjusted(px(24), 0, px(2), 0), status.word, status_style);
    if (status_width + size_width <= room.width()) {
        draw_text(painter, room, size, kRunNoteStyle, Qt::AlignRight);
    }
}

QWidget* runs_pane(Session& session) {
    auto* list = new RunsList(session);
    auto* resume = new Label(kRunNoteStyle);
    auto* size = new Label(kRunNoteStyle);
    QWidget* footer =
        stack({rule(), strip({resume}, 8, 0), strip({size}, QMargins(16 + 18, 2, 8, 8))}, nullptr);
    QWidget* pane =
        stack({strip({new Label({.tone = Tone::Muted, .strong = true}, "Runs")}, 14, 8), list, footer}, list);
    pane->setMinimumWidth(px(170));
    const auto refresh = [&session, footer, resume, size] {
        const Run* run = session.run();
        footer->setVisible(run != nullptr);
        if (run != nullptr) {
            const Save* save =
                run->applied_increment() != nullptr ? run->applied_increment() : run->resumed();
            const bool is_broken = resumes_from_nan(*run, session.scans().drift().get());
            resume->set_state(resume_text(*run, save, is_broken), save != nullptr ? Icon::Resume : Icon::Ring,
                              Tone::Muted);
            resume->setToolTip(plain_tooltip(qstr(run->advice(is_broken))));
            size->set_text(qformat("The saves take %1", byte_text(run->bytes())));
        }
    };
    QObject::connect(&session, &Session::items_changed, pane, refresh);
    QObject::connect(&session, &Session::document_changed, pane, refresh);
    QObject::connect(&session.scans(), &ScanResults::drift_changed, pane, refresh);
    return pane;
}

}  // namespace ckptscope::ui
