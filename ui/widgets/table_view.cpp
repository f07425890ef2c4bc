#include "ui/widgets/table_view.h"

#include <QContextMenuEvent>
#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>

#include <algorithm>

#include "ui/style/text.h"
#include "ui/widgets/cell_delegate.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {
namespace {

/// Paints its own titles, so that the sort arrow is next to the title for any alignment.
class Header final : public QHeaderView {
public:
    explicit Header(QWidget* parent) : QHeaderView(Qt::Horizontal, parent) {}

    QSize sizeHint() const override { return {QHeaderView::sizeHint().width(), px(26)}; }

protected:
    void paintSection(QPainter* painter, const QRect& rect, int section) const override {
        QStyleOptionHeader option;
        initStyleOption(&option);
        option.rect = rect;
        painter->save();
        style()->drawControl(QStyle::CE_HeaderSection, &option, painter, this);
        const QString title = model()->headerData(section, Qt::Horizontal).toString();
        const bool on_right = (model()->headerData(section, Qt::Horizontal, Qt::TextAlignmentRole).toInt() &
                               Qt::AlignRight) != 0;
        const bool sorted = isSortIndicatorShown() && sortIndicatorSection() == section;
        const QRect room = rect.adjusted(px(section == 0 ? 16 : 8), 0, -px(sorted ? 22 : 8), 0);
        const int width =
            draw_text(*painter, room, title,
                      {.type = Type::Small, .tone = sorted ? Tone::Plain : Tone::Muted, .strong = sorted},
                      on_right ? Qt::AlignRight : Qt::AlignLeft);
        if (sorted) {
            const QRect arrow((on_right ? room.right() : room.left() + width) + px(4),
                              rect.center().y() - px(5), px(12), px(12));
            icon(sortIndicatorOrder() == Qt::AscendingOrder ? "up" : "down").paint(painter, arrow);
        }
        painter->restore();
    }
};

}  // namespace

TableView::TableView(Session& session, CellModel* model, const QString& name)
    : session_(&session), cells_(model) {
    setAccessibleName(name);
    setHeader(new Header(this));
    setModel(model);
    setItemDelegate(new CellDelegate(this));
    setFrameShape(QFrame::NoFrame);
    setUniformRowHeights(true);
    setIndentation(px(8));  // Flat tables are inset by this; trees set their own.
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    header()->setStretchLastSection(false);
    header()->setMinimumSectionSize(px(8));
    for (int section = 0; const Column& column : model->columns()) {
        header()->setSectionResizeMode(section,
                                       column.width == 0 ? QHeaderView::Stretch : QHeaderView::Interactive);
        header()->resizeSection(section++, px(column.width));
    }
    connect(model, &QAbstractItemModel::modelAboutToBeReset, this, [this] {
        selected_.clear();
        selected_set_.clear();
    });
    connect(model, &QAbstractItemModel::modelReset, this, &TableView::select_again);
}

void TableView::wrap_sentences() {
    setUniformRowHeights(false);
    setWordWrap(true);
    connect(header(), &QHeaderView::sectionResized, this, &QTreeView::doItemsLayout, Qt::QueuedConnection);
}

void TableView::set_empty_note(const QString& note) {
    empty_note_ = note;
    setAccessibleDescription(note);
    viewport()->update();
}

void TableView::show_sort_order(int column, Qt::SortOrder order) {
    header()->setSectionsClickable(true);
    header()->setSortIndicatorShown(true);
    header()->setSortIndicator(column, order);
}

/// Qt's own searches all ranges of the selection for each cell, and a tree can have many thousands.
void TableView::drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                        const QModelIndex& index) const {
    const QRect row(0, option.rect.top(), viewport()->width(), option.rect.height());
    const QModelIndex first = index.siblingAtColumn(0);
    QStyleOptionViewItem cell = option;
    cell.state.setFlag(QStyle::State_Selected, selected_set_.contains(first));
    if (cell.state.testFlag(QStyle::State_Selected)) {
        painter->fillRect(row, theme().selection);
    }
    if (hasFocus() && first == currentIndex().siblingAtColumn(0) && !selected_.isEmpty()) {
        painter->fillRect(QRect(row.topLeft(), QSize(2, row.height())), theme().accent);
    }
    const int indent = visualRect(first).left();
    drawBranches(painter, QRect(0, row.top(), indent, row.height()), first);
    for (int column = 0; column < header()->count(); ++column) {
        if (!isColumnHidden(column)) {
            cell.rect = QRect(columnViewportPosition(column), row.top(), columnWidth(column), row.height());
            cell.rect.setLeft(column == 0 ? indent : cell.rect.left());
            const QModelIndex own = index.siblingAtColumn(column);
            itemDelegateForIndex(own)->paint(painter, cell, own);
        }
    }
}

void TableView::drawBranches(QPainter* painter, const QRect& rect, const QModelIndex& index) const {
    if (model()->hasChildren(index)) {
        icon(isExpanded(index) ? "down" : "right")
            .paint(painter, {rect.right() - px(9), rect.center().y() - px(6), px(14), px(14)});
    }
}

void TableView::paintEvent(QPaintEvent* event) {
    QTreeView::paintEvent(event);
    if (model()->rowCount() == 0) {
        QPainter painter(viewport());
        draw_empty_note(painter, viewport()->rect(), empty_note_);
    }
}

void TableView::resizeEvent(QResizeEvent* event) {
    drop_lesser_columns();
    QTreeView::resizeEvent(event);
}

/// Hides the columns that are meant for wider tables, and then the pictures if the names have too little
/// room.
void TableView::drop_lesser_columns() {
    constexpr int kLeastNameWidth = 130;
    const std::vector<Column>& columns = cells_->columns();
    const auto is_offered = [this](const Column& column) { return width() >= px(column.least_table_width); };
    int needed = 0;
    for (const Column& column : columns) {
        if (is_offered(column)) {
            needed += px(column.width == 0 ? kLeastNameWidth : column.width);
        }
    }
    for (int section = 0; const Column& column : columns) {
        const bool is_picture = column.title.isEmpty() && column.width > 0 && section > 0;
        setColumnHidden(section++, !is_offered(column) || (is_picture && needed > width()));
    }
}

void TableView::showEvent(QShowEvent* event) {
    QTreeView::showEvent(event);
    // A row may have been selected before the table had its size.
    QMetaObject::invokeMethod(this, [this] { scrollTo(currentIndex()); }, Qt::QueuedConnection);
}

void TableView::focusInEvent(QFocusEvent* event) {
    // Qt makes the first row current here. That must not count as the user's choice.
    const QScopedValueRollback selecting(is_selecting_, true);
    QTreeView::focusInEvent(event);
}

void TableView::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Space) {
        toggle_ticks();
    } else if (event->matches(QKeySequence::Delete) && currentIndex().isValid()) {
        Q_EMIT deletion_wanted(currentIndex());
    } else {
        event->matches(QKeySequence::Copy) ? copy_rows() : QTreeView::keyPressEvent(event);
    }
}

void TableView::mousePressEvent(QMouseEvent* event) {
    const QModelIndex index = indexAt(event->pos());
    const int inset = event->pos().x() - visualRect(index).left();
    const bool is_on_box = event->button() == Qt::LeftButton && event->modifiers() == Qt::NoModifier &&
                           index.column() == 0 && inset >= 0 && inset < px(28) && cells_->cell(index).tick;
    is_box_pressed_ = is_on_box && selectionModel()->isSelected(index);
    if (is_box_pressed_) {
        selectionModel()->setCurrentIndex(index, QItemSelectionModel::NoUpdate);
    } else {
        QTreeView::mousePressEvent(event);
    }
    if (is_on_box) {
        toggle_ticks();
    }
}

QItemSelectionModel::SelectionFlags TableView::selectionCommand(const QModelIndex& index,
                                                                const QEvent* event) const {
    const bool is_of_box =
        is_box_pressed_ && event != nullptr &&
        (event->type() == QEvent::MouseButtonRelease || event->type() == QEvent::MouseMove);
    return is_of_box ? QItemSelectionModel::NoUpdate : QTreeView::selectionCommand(index, event);
}

void TableView::toggle_ticks() {
    QModelIndexList ticked;
    QModelIndexList unticked;
    for (const QModelIndex& row : rows_to_act_on()) {
        if (const std::optional<bool> tick = cells_->cell(row).tick) {
            (*tick ? ticked : unticked) << row;
        }
    }
    if (ticked.isEmpty() && unticked.isEmpty()) {
        return;
    }
    Q_EMIT ticks_wanted(ticked + unticked, !unticked.isEmpty());
    viewport()->update();
}

void TableView::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    fill_menu(*menu);
    menu->popup(event->globalPos());
}

void TableView::fill_menu(QMenu& menu) {
    const auto count = static_cast<std::size_t>(rows_to_act_on().size());
    if (count > 0) {
        menu.addAction(count > 1 ? qformat("Copy %1 &names", count) : "Copy &name", this,
                       &TableView::copy_names);
        menu.addAction(count > 1 ? qformat("&Copy %1 rows", count) : "&Copy row", QKeySequence::Copy, this,
                       &TableView::copy_rows);
    }
    const QString name = accessibleName().toLower();
    if (count > 1) {
        add_table_exports(
            *menu.addMenu(qformat("&Export %1 rows", count)), this, *session_, name,
            [this] { return cells_->exported(selected_); }, "As");
    }
    add_table_exports(menu, this, *session_, name, [this] { return cells_->exported(cells_->all_rows()); });
    menu.addSeparator();
    Q_EMIT filling_menu(&menu);
}

void TableView::copy_rows() const {
    QStringList lines;
    for (const QModelIndex& row : rows_to_act_on()) {
        lines << cells_->row_text(row).join('\t');
    }
    if (!lines.isEmpty()) {
        copy_to_clipboard(lines.join('\n'));
    }
}

void TableView::copy_names() const {
    QStringList names;
    for (const QModelIndex& row : rows_to_act_on()) {
        names << cells_->cell(row).whole_text();
    }
    copy_to_clipboard(names.join('\n'));
}

class RowsTable::Model final : public CellModel {
public:
    using CellModel::CellModel;

    void set_rows(std::size_t count, RowAt row_at) {
        beginResetModel();
        count_ = static_cast<int>(count);
        row_at_ = std::move(row_at);
        endResetModel();
    }

    Cell cell(const QModelIndex& index) const override {
        const std::vector<Cell> row = row_at_(static_cast<std::size_t>(index.row()));
        const auto column = static_cast<std::size_t>(index.column());
        return column < row.size() ? row[column] : Cell();
    }

    int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : count_; }

private:
    int count_ = 0;
    RowAt row_at_;
};

RowsTable::RowsTable(Session& session, const QString& name, std::vector<Column> columns)
    : TableView(session, new Model(std::move(columns), nullptr), name) {
    model()->setParent(this);
    connect(this, &TableView::chosen, this,
            [this](const QModelIndex& index) { Q_EMIT row_chosen(static_cast<std::size_t>(index.row())); });
}

void RowsTable::set_rows(std::size_t count, RowAt row_at) {
    dynamic_cast<Model&>(*model()).set_rows(count, std::move(row_at));
}

std::vector<std::size_t> RowsTable::selected_row_numbers() const {
    std::vector<std::size_t> numbers;
    std::ranges::transform(selected_rows(), std::back_inserter(numbers),
                           [](const QModelIndex& row) { return static_cast<std::size_t>(row.row()); });
    return numbers;
}

void RowsTable::set_rows(std::vector<std::vector<Cell>> cells) {
    const std::size_t count = cells.size();
    set_rows(count, [cells = std::move(cells)](std::size_t row) { return cells.at(row); });
}

}  // namespace ckptscope::ui
