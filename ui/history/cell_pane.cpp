#include "ui/history/cell_pane.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ui/history/drift_text.h"
#include "ui/plots/colours.h"
#include "ui/session/changes.h"
#include "ui/style/eliding.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

double finite_figure_of(const DriftRow::Cell& cell) {
    return std::isfinite(cell.value) ? cell.value : 0;
}

/// Leaves out ".weight", which takes room and tells nothing. A stalled tensor is marked, since its bar does
/// not stand out.
Cell tensor_name_cell(const DriftGrid& grid, const DriftRow& tensor) {
    const QString name = qstr(tensor.title);
    const bool is_stalled =
        tensor.fault != nullptr && tensor.fault->kind == Fault::Kind::Stalled && !tensor.fault->is_resolved();
    return {.text = name.endsWith(".weight") ? name.chopped(7) : name,
            .tone = is_stalled ? Tone::Warning : Tone::Plain,
            .icon = is_stalled ? Icon::Warning : Icon::None,
            .exact = row_title(grid, tensor)};
}

std::vector<Cell> tensor_cells(const DriftGrid& grid, const DriftRow& tensor, std::size_t column,
                               double largest) {
    const DriftRow::Cell& cell = tensor.cells[column];
    if (cell.not_finite > 0) {
        return {tensor_name_cell(grid, tensor),
                {},
                {.text = "NaN",
                 .tone = Tone::NotFinite,
                 .strong = true,
                 .exact = qformat("%1 NaN or Inf", cell.not_finite)}};
    }
    return {tensor_name_cell(grid, tensor),
            {.bar = Cell::Bar{.solid = largest > 0 ? finite_figure_of(cell) / largest : 0,
                              .colour = QColor(sequential(0.55))}},
            {.text = figure_text(grid.figure(), cell.value),
             .strong = cell.times_usual >= DriftGrid::kUnusual || grid.fault_column(tensor) == column,
             .exact = Cell::of_figure(cell.value).exact}};
}

}  // namespace

CellPane::CellPane(Session& session)
    : session_(&session),
      table_(new RowsTable(session, "Tensors of the cell",
                           {{.title = "Tensor"},
                            {.width = 50},
                            {.title = "Change", .width = 68, .kind = Column::Kind::Figure}})) {
    summary_->setFont(font_of(Type::Figure));
    table_->set_empty_note("Choose a cell of the map to see its tensors.");
    restore_->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    stack({strip({title_}, {16, 2, 8, 0}), strip({summary_}, {16, 2, 8, 6}), table_,
           strip({compare_, restore_, kStretch}, {16, 6, 4, 8})},
          table_, this);
    table_->allow_multiple_selection();
    connect(table_, &TableView::selected_rows_changed, this, &CellPane::show_source);
    connect(compare_, &QPushButton::clicked, this, &CellPane::compare);
    connect(restore_, &QPushButton::clicked, this, &CellPane::restore);
    connect(table_, &QTreeView::activated, this, &CellPane::compare);
    show_cell({});
    list_tensors();
}

void CellPane::show_cell(DriftCell cell) {
    const DriftCell before = std::exchange(cell_, std::move(cell));
    compare_->setVisible(cell_.row != nullptr);
    compare_->setEnabled(cell_.column > 0);
    if (before.row != cell_.row || before.column != cell_.column) {
        list_tensors();
    }
    if (before.selected != cell_.selected) {
        table_->select_only({});
    }
    show_source();
}

void CellPane::show_source() {
    const Save* from = source();
    restore_->setVisible(from != nullptr);
    restore_->setText(
        from != nullptr
            ? without_mnemonics(qformat("Restore from %1…", elided(qstr(from->label), fontMetrics(), px(72))))
            : QString());
}

std::vector<const DriftRow*> CellPane::selected_tensors() const {
    std::vector<const DriftRow*> selected;
    std::ranges::transform(table_->selected_row_numbers(), std::back_inserter(selected),
                           [this](std::size_t row) { return tensors_.at(row); });
    return selected;
}

std::vector<const DriftRow*> CellPane::highlighted() const {
    if (!table_->selected_rows().isEmpty()) {
        return selected_tensors();
    }
    return cell_.selected.empty() ? std::vector{cell_.row} : cell_.selected;
}

void CellPane::list_tensors() {
    tensors_.clear();
    if (cell_.row == nullptr) {
        title_->set_text({});
        summary_->clear();
        table_->set_rows({});
        return;
    }
    const DriftGrid& grid = *cell_.grid;
    const std::size_t column = cell_.column;
    const QString interval = interval_text(grid, *cell_.row, column);
    const QStringList lines = describe_cell(grid, *cell_.row, column);
    // A long name needs the whole title.
    const QString title = row_title(grid, *cell_.row);
    const bool is_short = title.size() + interval.size() < 32;
    title_->set_text(is_short ? title + ", " + interval : title);
    summary_->setText(wrappable((is_short ? QString() : capitalised(interval) + "\n") + lines.join('\n')));

    double largest = 0;
    for (const DriftRow& tensor : std::span(grid.variables()).subspan(cell_.row->first, cell_.row->count)) {
        tensors_.push_back(&tensor);
        largest = std::max(largest, finite_figure_of(tensor.cells[column]));
    }
    const bool has_stall = cell_.row->fault != nullptr && cell_.row->fault->kind == Fault::Kind::Stalled;
    std::ranges::stable_sort(tensors_, std::greater(), [&](const DriftRow* tensor) {
        return std::tuple(tensor->cells[column].not_finite, has_stall && tensor->fault == cell_.row->fault,
                          finite_figure_of(tensor->cells[column]));
    });
    constexpr std::array kTitles = {"Change", "Norm", "Update", "Moment"};
    table_->set_title(2, kTitles.at(static_cast<std::size_t>(grid.figure())));
    table_->set_rows(tensors_.size(), [cell = cell_, tensors = tensors_, largest](std::size_t row) {
        return tensor_cells(*cell.grid, *tensors.at(row), cell.column, largest);
    });
}

void CellPane::compare() {
    if (cell_.row == nullptr || cell_.column == 0) {
        return;
    }
    // The signal's receivers may change the cell.
    const DriftCell cell = cell_;
    const DriftRow& tensor =
        *tensors_.at(static_cast<std::size_t>(std::max(0, table_->currentIndex().row())));
    const std::vector<Drift::Column>& columns = cell.grid->drift().columns;
    Q_EMIT pair_chosen(columns[cell.grid->column_before(tensor, cell.column)].save, columns[cell.column].save,
                       cell.grid->track_of(tensor).name);
}

const Save* CellPane::source() const {
    if (cell_.row == nullptr || session_->run() == nullptr) {
        return nullptr;
    }
    const std::vector<const DriftRow*> rows = highlighted();
    for (std::size_t column = cell_.column; column-- > 0;) {
        const auto is_intact = [this, column](const DriftRow* row) {
            // A variable that the cell's own save lacks is not restored.
            const DriftRow::Cell& cell = row->cells[column];
            return (cell.state >= Drift::Cell::State::First && cell.not_finite == 0 && !cell.is_huge) ||
                   (row != cell_.row && row->cells[cell_.column].state == Drift::Cell::State::Absent);
        };
        if (std::ranges::all_of(rows, is_intact)) {
            return session_->run()->find(cell_.grid->drift().columns[column].save);
        }
    }
    return nullptr;
}

/// Restores into the open save, or into the cell's if the open one is older than that.
void CellPane::restore() {
    const Save* from = source();
    if (from == nullptr) {
        return;
    }
    const Drift& drift = cell_.grid->drift();
    const std::size_t open =
        drift.column_of(session_->save() != nullptr ? session_->save()->name : "").value_or(0);
    const std::size_t column = std::max(open, cell_.column);
    const std::size_t earlier = drift.column_of(from->name).value_or(0);
    Restoration restoration{.source = {from->path, from->name}};
    for (const DriftRow* row : highlighted()) {
        for (const Drift::Track* track : cell_.grid->tracks_of(*row)) {
            // Of the slots and counters, which share one group, only the broken ones are meant.
            const bool is_meant = track->role == Role::Weight || !row->is_group ||
                                  track->cells[column].not_finite > 0 || track->cells[column].is_huge;
            if (is_meant && track->cells[column].is_read() && track->cells[earlier].is_read()) {
                restoration.targets.insert(track->name);
            }
        }
    }
    if (const Save* base = session_->run()->find(drift.columns[column].save)) {
        session_->changes().ask_to_restore({base->path, base->name}, std::move(restoration));
    }
}

}  // namespace ckptscope::ui
