#include "ui/restore/restore_table.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QScrollBar>

#include "ui/restore/restore_cells.h"
#include "ui/restore/rows_menu.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/cell_delegate.h"
#include "ui/widgets/save_chooser.h"

namespace ckptscope::ui {

namespace {

/// Looks like the drop-down beside it, and opens a menu. Its only item is the text that it shows.
class MenuComboBox final : public QComboBox {
public:
    explicit MenuComboBox(std::function<void(const QPoint&)> show_menu) : show_menu_(std::move(show_menu)) {
        setFont(font_of(Type::Figure));
        addItem({});
    }

    void showPopup() override {
        show_menu_(mapToGlobal(rect().bottomLeft()));
        QComboBox::hidePopup();  // Releases the arrow, which Qt draws as pressed.
    }

protected:
    void keyPressEvent(QKeyEvent* event) override {
        event->key() == Qt::Key_Down || event->key() == Qt::Key_Up ? showPopup()
                                                                   : QComboBox::keyPressEvent(event);
    }

private:
    std::function<void(const QPoint&)> show_menu_;
};

}  // namespace

class RestoreTable::Model final : public CellModel {
public:
    enum Section : std::uint8_t { NameColumn, FromColumn, RowsColumn, VerdictColumn };

    Model(const Session& session, const RestoreChoices& choices)
        : CellModel({{.title = "Variable", .width = 250},
                     {.title = "From", .width = 180},
                     {.title = "Rows", .width = 172},
                     {.title = "Verdict", .kind = Column::Kind::Sentence}},
                    nullptr),
          session_(&session),
          choices_(&choices) {}

    const Items& items() const { return items_; }
    Restorables::Item item(const QModelIndex& index) const {
        return items_.at(static_cast<std::size_t>(index.row()));
    }
    /// A variable that only follows another comes from that one's source.
    bool is_editable(const QModelIndex& index) const {
        return index.column() == RowsColumn ||
               (index.column() == FromColumn && choices_->own_pick(item(index)) != nullptr);
    }

    std::string key(const QModelIndex& row) const override { return std::to_string(item(row)); }
    QModelIndex index_of(Restorables::Item wanted) const {
        return index(static_cast<int>(std::ranges::find(items_, wanted) - items_.begin()), 0);
    }

    void set_items(Items items) {
        beginResetModel();
        items_ = std::move(items);
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(items_.size());
    }

    Cell cell(const QModelIndex& index) const override {
        if (choices_->pick(item(index)) == nullptr) {
            return {};
        }
        switch (index.column()) {
            case NameColumn: return restored_name_cell(*choices_, item(index));
            case FromColumn: return source_cell(index);
            case RowsColumn: return restored_rows_cell(*choices_, item(index));
            default: return restored_verdict_cell(*choices_, item(index));
        }
    }

private:
    Cell source_cell(const QModelIndex& index) const {
        const CheckpointName& source = choices_->pick(item(index))->source;
        if (source.path.empty()) {
            return {.text = "Choose a save", .tone = Tone::Accent};
        }
        const SaveTitle title = title_of_save(*session_, source);
        return {.text = title.text,
                .note = title.note,
                .tone = is_editable(index) ? Tone::Plain : Tone::Muted,
                .exact = qstr(source.path)};
    }

    const Session* session_;
    const RestoreChoices* choices_;
    Items items_;
};

/// Adds the slots at the right of a name, and an arrow to each cell that drops down.
class RestoreTable::Delegate final : public QStyledItemDelegate {
public:
    explicit Delegate(Model* model) : QStyledItemDelegate(model), model_(model) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        if (index.column() == Model::NameColumn) {
            paint_name(*painter, option.rect.adjusted(px(8), 0, -px(12), 0), index);
            return;
        }
        QStyleOptionViewItem narrower = option;
        if (model_->is_editable(index)) {
            narrower.rect.setRight(option.rect.right() - px(16));
            icon("down").paint(
                painter, {option.rect.right() - px(21), option.rect.center().y() - px(5), px(12), px(12)});
        }
        cells_.paint(painter, narrower, index);
    }

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return cells_.sizeHint(option, index);
    }

private:
    void paint_name(QPainter& painter, QRect room, const QModelIndex& index) const {
        const Cell cell = model_->cell(index);
        if (cell.tick) {
            draw_tick_box(painter, QPointF(room.left() + px(7), room.center().y() + 1), *cell.tick);
            room.setLeft(room.left() + px(22));
        }
        // The note gives way if the name would be left with only a few letters.
        const int least = std::min(px(120), text_width(cell.text.left(200), {.type = Type::Name}));
        const bool has_room = room.width() - text_width(cell.note, kLabelStyle) - px(8) >= least;
        room.setRight(
            room.right() -
            draw_text(painter, room, has_room ? cell.note : QString(), kLabelStyle, Qt::AlignRight) - px(8));
        const auto name_at = [&](int row) { return model_->cell(index.siblingAtRow(row)).text; };
        draw_text(painter, room,
                  fitted_name(name_at, index.row(), model_->rowCount({}), font_of(Type::Name), room.width()),
                  {.type = Type::Name});
    }

    Model* model_;
    CellDelegate cells_;
};

RestoreTable::RestoreTable(Session& session, RestoreChoices& choices, const std::string& base_path)
    : TableView(session, new Model(session, choices), "What will be restored"),
      choices_(&choices),
      rows_(dynamic_cast<Model*>(model())),
      from_(new SaveChooser(session, "From")),
      rows_box_(named("Rows", new MenuComboBox([this](const QPoint& at) {
                          rows_menu_->fill_for(selected_items());
                          rows_menu_->popup(at);
                      }))),
      rows_menu_(new RowsMenu(session, choices, this)) {
    rows_->setParent(this);
    setItemDelegate(new Delegate(rows_));
    allow_multiple_selection();
    setMinimumHeight(px(26 * 4));
    set_empty_note("Tick the variables to restore, on the left.");
    from_->exclude(base_path);
    for (QWidget* editor : std::initializer_list<QWidget*>{from_, rows_box_}) {
        editor->setParent(viewport());
        editor->hide();
    }

    connect(&choices, &RestoreChoices::changed, this, &RestoreTable::follow_choices);
    connect(from_, &SaveChooser::chosen, this,
            [this](const CheckpointName& source) { choices_->set_source(selected_items(), source); });
    connect(header(), &QHeaderView::sectionResized, this, &RestoreTable::place_editors);
    connect(this, &TableView::deletion_wanted, this, [this] { choices_->untick(items_at(selected_rows())); });
    connect(this, &TableView::ticks_wanted, this, [this](const QModelIndexList& rows, bool on) {
        on ? choices_->follow_vocabulary(items_at(rows)) : choices_->untick(items_at(rows));
    });
    connect(this, &TableView::filling_menu, this, [this](QMenu* menu) {
        if (currentIndex().isValid()) {
            menu->addAction("&Untick\tDel", this, [this] { choices_->untick(items_at(selected_rows())); });
        }
    });
}

/// The current row comes first, and counts even if it is not selected, since it has the drop-downs.
Items RestoreTable::selected_items() const {
    if (!currentIndex().isValid()) {
        return {};
    }
    Items items = items_at(selected_rows());
    std::erase(items, rows_->item(currentIndex()));
    items.insert(items.begin(), rows_->item(currentIndex()));
    return items;
}

Items RestoreTable::items_at(const QModelIndexList& rows) const {
    Items items;
    std::ranges::transform(rows, std::back_inserter(items),
                           [this](const QModelIndex& row) { return rows_->item(row); });
    return items;
}

void RestoreTable::follow_choices() {
    Items items = choices_->picked();
    const auto fitting = std::ranges::stable_partition(
        items, [this](Restorables::Item item) { return refusal_of(*choices_, item) != nullptr; });
    const bool has_refusals = fitting.begin() != items.begin();
    // Rows stay where they are until the new verdicts come.
    Items shown = rows_->items();
    std::ranges::sort(shown);
    if (items != rows_->items() && (choices_->is_judged() || shown != choices_->picked())) {
        const Items selected = selected_items();
        const int row = std::min(currentIndex().row(), static_cast<int>(items.size()) - 1);
        const int position = verticalScrollBar()->value();
        rows_->set_items(std::move(items));
        if (!selected.empty() && !currentIndex().isValid()) {
            select_index(rows_->index_of(selected.front()));
        }
        if (!currentIndex().isValid()) {
            select_index(rows_->index(std::max(row, 0), 0));
        }
        doItemsLayout();
        verticalScrollBar()->setValue(has_refusals ? 0 : position);
    }
    if (choices_->is_judged()) {
        share_width();
    }
    place_editors();
    viewport()->update();
}

void RestoreTable::place_editors() {
    const QModelIndex current = currentIndex();
    const RestoreChoices::Pick* pick = current.isValid() ? choices_->pick(rows_->item(current)) : nullptr;
    const auto place = [&](QWidget* editor, int column) {
        const QModelIndex cell = current.siblingAtColumn(column);
        editor->setGeometry(visualRect(cell).adjusted(0, 1, -px(4), -1));
        editor->setVisible(pick != nullptr && rows_->is_editable(cell));
    };
    place(from_, Model::FromColumn);
    place(rows_box_, Model::RowsColumn);
    if (pick != nullptr) {
        const Cell rows = rows_->cell(current.siblingAtColumn(Model::RowsColumn));
        from_->set_current(pick->source);
        rows_box_->setItemText(0, rows.note.isEmpty() ? rows.text : rows.text + ", " + rows.note);
    }
}

void RestoreTable::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    TableView::currentChanged(current, previous);
    place_editors();
}

void RestoreTable::scrollContentsBy(int dx, int dy) {
    TableView::scrollContentsBy(dx, dy);
    place_editors();
}

void RestoreTable::resizeEvent(QResizeEvent* event) {
    TableView::resizeEvent(event);
    const bool is_narrow = width() < px(800);
    header()->resizeSection(Model::FromColumn, px(is_narrow ? 140 : 180));
    header()->resizeSection(Model::RowsColumn, px(is_narrow ? 132 : 172));
    share_width();
}

/// Names and verdicts share the spare width by what their first rows need.
void RestoreTable::share_width() {
    constexpr int kMostMeasured = 50;
    const int spare = viewport()->width() - columnWidth(Model::FromColumn) - columnWidth(Model::RowsColumn);
    const auto needed = [&](int column, const TextStyle& style) {
        int most = px(80);
        for (int row = 0; row < std::min(rows_->rowCount({}), kMostMeasured); ++row) {
            const Cell cell = rows_->cell(rows_->index(row, column));
            most =
                std::max(most, text_width(cell.text.left(200), style) + text_width(cell.note, kLabelStyle));
        }
        return most + px(44);
    };
    const int name = needed(Model::NameColumn, {.type = Type::Name});
    header()->resizeSection(Model::NameColumn,
                            std::max(spare / 2, std::min(name, spare - needed(Model::VerdictColumn, {}))));
}

void RestoreTable::keyPressEvent(QKeyEvent* event) {
    // Enter must not commit the dialog.
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter) {
        TableView::keyPressEvent(event);
    } else if (from_->isVisible()) {
        from_->show_popup();
    }
}

void RestoreTable::mousePressEvent(QMouseEvent* event) {
    const QModelIndex index = indexAt(event->pos());
    if (event->button() != Qt::LeftButton || event->modifiers() != Qt::NoModifier || !index.isValid() ||
        !rows_->is_editable(index)) {
        TableView::mousePressEvent(event);
        return;
    }
    setFocus();
    selectionModel()->setCurrentIndex(index.siblingAtColumn(0),
                                      selectionModel()->isSelected(index)
                                          ? QItemSelectionModel::NoUpdate
                                          : QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    index.column() == Model::FromColumn ? from_->show_popup() : rows_box_->showPopup();
}

void RestoreTable::ask_for_rows(Restorables::Item item) {
    select_only(rows_->index_of(item));
    if (currentIndex().isValid()) {
        rows_box_->showPopup();
    }
}

}  // namespace ckptscope::ui
