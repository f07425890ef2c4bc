#include "ui/overview/runs_table.h"

#include <QHeaderView>
#include <QMouseEvent>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QStyledItemDelegate>

#include <algorithm>

namespace ckptscope::ui {

class RunsTable::Model final : public CellModel {
public:
    Model() : CellModel(run_columns(), nullptr) {}

    const std::vector<const FolderRun*>& runs() const { return runs_; }
    KeepRule rule() const { return rule_; }
    const FolderRun& run_at(const QModelIndex& index) const {
        return *runs_.at(static_cast<std::size_t>(index.row()));
    }

    /// Returns whether the rows have changed. If not, a click or a drag that is under way goes on.
    bool set_runs(OpenFolder* folder, std::vector<const FolderRun*> runs, KeepRule rule) {
        folder_ = folder;
        rule_ = rule;
        most_bytes_ = 0;
        for (const FolderRun* run : runs) {
            most_bytes_ = std::max(most_bytes_, run->found.bytes);
        }
        if (runs == runs_) {
            return false;
        }
        beginResetModel();
        runs_ = std::move(runs);
        endResetModel();
        return true;
    }

    Cell cell(const QModelIndex& index) const override {
        Cell cell = cell_of_run(run_at(index), static_cast<RunColumn>(index.column()), rule_, most_bytes_);
        if (index.column() == 0) {
            cell.tick = !folder_.isNull() && folder_->selection().contains(run_at(index).found.path);
        }
        return cell;
    }

    std::string key(const QModelIndex& row) const override { return run_at(row).found.path; }
    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(runs_.size());
    }

private:
    QPointer<OpenFolder> folder_;
    std::vector<const FolderRun*> runs_;
    KeepRule rule_;
    std::uint64_t most_bytes_ = 0;
};

namespace {

class SmallCurveDelegate final : public QStyledItemDelegate {
public:
    explicit SmallCurveDelegate(RunsTable* table) : QStyledItemDelegate(table), table_(table) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        draw_small_curve(*painter, option.rect.adjusted(px(8), 0, -px(8), 0),
                         *table_->runs().at(static_cast<std::size_t>(index.row())),
                         option.state.testFlag(QStyle::State_Selected));
    }

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return {};
    }

private:
    const RunsTable* table_;
};

}  // namespace

RunsTable::RunsTable(Session& session)
    : TableView(session, new Model, "Runs of the folder"), model_(dynamic_cast<Model*>(model())) {
    model_->setParent(this);
    allow_multiple_selection();
    setItemDelegateForColumn(static_cast<int>(RunColumn::Curve), new SmallCurveDelegate(this));
    show_sort_order(static_cast<int>(sorted_by_), order_);
    connect(header(), &QHeaderView::sectionClicked, this, &RunsTable::sort_by);
    connect(this, &TableView::selected_rows_changed, this, &RunsTable::pass_selection_on);
}

const std::vector<const FolderRun*>& RunsTable::runs() const {
    return model_->runs();
}

std::vector<const FolderRun*> RunsTable::selected_runs() const {
    std::vector<const FolderRun*> selected;
    std::ranges::transform(selected_rows(), std::back_inserter(selected),
                           [this](const QModelIndex& row) { return &model_->run_at(row); });
    return selected;
}

void RunsTable::show_runs(OpenFolder* folder, std::vector<const FolderRun*> runs, KeepRule rule) {
    const QScopedValueRollback following(is_following_, true);
    const FolderRun* current = currentIndex().isValid() ? &model_->run_at(currentIndex()) : nullptr;
    const int scrolled = std::exchange(folder_, folder) == folder ? verticalScrollBar()->value() : 0;
    sort_runs(runs, sorted_by_, order_);
    if (model_->set_runs(folder, std::move(runs), rule)) {
        const auto row = std::ranges::find(model_->runs(), current) - model_->runs().begin();
        selectionModel()->setCurrentIndex(model_->index(static_cast<int>(row), 0),
                                          QItemSelectionModel::NoUpdate);
        follow_selection();
        doItemsLayout();
        verticalScrollBar()->setValue(scrolled);
    }
    viewport()->update();
}

void RunsTable::follow_selection() {
    const QScopedValueRollback following(is_following_, true);
    const auto is_selected = [this](const FolderRun* run) {
        return !folder_.isNull() && folder_->selection().contains(run->found.path);
    };
    std::vector<const FolderRun*> wanted;
    std::ranges::copy_if(runs(), std::back_inserter(wanted), is_selected);
    if (wanted != selected_runs()) {
        QItemSelection selection;
        for (auto first = std::ranges::find_if(runs(), is_selected); first != runs().end();) {
            const auto end = std::find_if_not(first, runs().end(), is_selected);
            selection.select(
                model_->index(static_cast<int>(first - runs().begin()), 0),
                model_->index(static_cast<int>(end - runs().begin() - 1), model_->columnCount({}) - 1));
            first = std::find_if(end, runs().end(), is_selected);
        }
        selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
    }
    viewport()->update();
}

void RunsTable::pass_selection_on() {
    if (!is_following_ && !folder_.isNull()) {
        std::set<std::string> paths;
        for (const FolderRun* run : selected_runs()) {
            paths.insert(run->found.path);
        }
        folder_->select(std::move(paths));
    }
}

void RunsTable::sort_by(int column) {
    const auto chosen = static_cast<RunColumn>(column);
    const bool starts_with_most =
        chosen == RunColumn::Written || (chosen >= RunColumn::Saves && chosen <= RunColumn::LastStep);
    const bool is_descending = chosen == sorted_by_ ? order_ == Qt::AscendingOrder : starts_with_most;
    order_ = is_descending ? Qt::DescendingOrder : Qt::AscendingOrder;
    sorted_by_ = chosen;
    show_sort_order(column, order_);
    show_runs(folder_, runs(), model_->rule());
    scrollToTop();
}

bool RunsTable::is_on_box(const QPoint& at) const {
    return indexAt(at).column() == 0 && at.x() < visualRect(indexAt(at)).left() + px(28);
}

QItemSelectionModel::SelectionFlags RunsTable::selectionCommand(const QModelIndex& index,
                                                                const QEvent* event) const {
    const QEvent::Type type = event != nullptr ? event->type() : QEvent::None;
    if (is_press_on_box_ && (type == QEvent::MouseButtonPress || type == QEvent::MouseButtonRelease ||
                             type == QEvent::MouseMove)) {
        return type == QEvent::MouseButtonPress ? QItemSelectionModel::Toggle | QItemSelectionModel::Rows
                                                : QItemSelectionModel::NoUpdate;
    }
    return TableView::selectionCommand(index, event);
}

// NOLINTBEGIN(bugprone-parent-virtual-call): TableView's ticks are separate from its selection
void RunsTable::mousePressEvent(QMouseEvent* event) {
    is_press_on_box_ =
        event->button() == Qt::LeftButton && event->modifiers() == Qt::NoModifier && is_on_box(event->pos());
    QTreeView::mousePressEvent(event);
}
// NOLINTEND(bugprone-parent-virtual-call)

void RunsTable::mouseDoubleClickEvent(QMouseEvent* event) {
    const QModelIndex index = indexAt(event->pos());
    if (is_on_box(event->pos())) {
        mousePressEvent(event);
    } else if (index.isValid() && event->button() == Qt::LeftButton) {
        Q_EMIT run_wanted(model_->run_at(index).found.path);
    }
}

void RunsTable::keyPressEvent(QKeyEvent* event) {
    if (currentIndex().isValid() && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)) {
        Q_EMIT run_wanted(model_->run_at(currentIndex()).found.path);
    } else if (event->key() == Qt::Key_Space) {
        selectionModel()->select(currentIndex(), QItemSelectionModel::Toggle | QItemSelectionModel::Rows);
    } else if (event->key() == Qt::Key_Escape) {
        clearSelection();
    } else {
        TableView::keyPressEvent(event);
    }
}

}  // namespace ckptscope::ui
