#include "ui/variables/row_tables.h"

#include <cmath>

#include "core/model/checkpoint/read_cost.h"
#include "ui/plots/colours.h"
#include "ui/session/open_vocabulary.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/figure_row.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {
namespace {

constexpr int kRowFigureWidth = 72;

Cell row_cosine_cell(double cosine) {
    Cell cell = Cell::of_figure(cosine);
    cell.text = std::isnan(cosine) ? QString() : QString::number(cosine, 'f', 4).replace('-', "−");
    return cell;
}

Cell row_share_bar(double share) {
    return {.bar =
                Cell::Bar{.solid = share > 0 ? std::min(share, 1.0) : 0, .colour = QColor(sequential(0.5))}};
}

std::vector<Cell> row_in_save_cells(const RowInSave& save, double most_moved) {
    Cell name{.text = qstr(save.save)};
    if (save.failure) {
        return {name,
                {.text = "unread",
                 .tone = Tone::Warning,
                 .exact = qstr(Finding::error(*save.failure).summary())}};
    }
    if (save.has_not_finite) {
        return {name, {.text = "NaN, Inf", .tone = Tone::NotFinite}};
    }
    if (std::isnan(save.norm)) {
        return {name, Cell::absent("absent")};
    }
    return {name, fitted_figure(save.norm, kRowFigureWidth), fitted_figure(save.moved, kRowFigureWidth),
            row_share_bar(save.moved / most_moved), row_cosine_cell(save.cosine_to_first)};
}

}  // namespace

NeighboursTable::NeighboursTable(Session& session)
    : RowsTable(session, "Nearest rows",
                {{.title = "Nearest rows"},
                 {.width = 112},
                 {.title = "Cosine", .width = 76, .kind = Column::Kind::Figure}}) {
    connect(this, &TableView::activated, this, [this](const QModelIndex& index) {
        Q_EMIT row_wanted(neighbours_.at(static_cast<std::size_t>(index.row())).index);
    });
    connect(&session.vocabulary(), &OpenVocabulary::changed, viewport(), qOverload<>(&QWidget::update));
}

void NeighboursTable::show_note(const QString& note) {
    finding_.drop();
    set_rows({});
    set_empty_note(note);
}

void NeighboursTable::show_row(const VariableRef& variable, std::int64_t row) {
    constexpr std::size_t kMostNeighbours = 30;
    const Download download = session().download_for_selection("Nearest rows", read_cost(variable.get()));
    show_note(download.note("Reading…"));
    set_title(0, variable->table ? "Nearest keys" : "Nearest rows");
    finding_.start(
        {"Finding the nearest rows", download},
        session().backend_call(&Backend::nearest_rows, variable, row, kMostNeighbours),
        [this, variable](std::vector<Neighbour> neighbours) { list(variable, std::move(neighbours)); },
        [this](const Error& error) { set_empty_note(failure_note(error)); });
}

void NeighboursTable::list(const VariableRef& variable, std::vector<Neighbour> neighbours) {
    neighbours_ = std::move(neighbours);
    set_empty_note("No other row has a direction to compare with.");
    set_rows(neighbours_.size(),
             [session = &session(), variable, all = neighbours_](std::size_t place) -> std::vector<Cell> {
                 const auto& [row, cosine] = all[place];
                 return {row_label_cell(RowLabels::of(*session, variable.get()), row), row_share_bar(cosine),
                         row_cosine_cell(cosine)};
             });
}

RowHistoryTable::RowHistoryTable(Session& session)
    : RowsTable(session, "The row over the run",
                {{.title = "Save"},
                 {.title = "Norm", .width = kRowFigureWidth, .kind = Column::Kind::Figure},
                 {.title = "Moved", .width = kRowFigureWidth, .kind = Column::Kind::Figure},
                 {.width = 48, .least_table_width = 400},
                 {.title = "Cosine to first", .width = 100, .kind = Column::Kind::Figure}}) {}

void RowHistoryTable::show_note(const QString& note) {
    following_.drop();
    set_rows({});
    set_empty_note(note);
}

void RowHistoryTable::show_row(const VariableRef& variable, std::int64_t row) {
    const Run* run = session().run();
    if (run == nullptr) {
        show_note("This checkpoint is not part of a run, so there are no other saves.");
        return;
    }
    show_note("Reading…");
    following_.start(
        {"Following a row over the run", Download::index("Row over the run")},
        session().backend_call(&Backend::follow_row, *run, variable->name, row),
        [this](const std::vector<RowInSave>& saves) { list(saves); },
        [this](const Error& error) { set_empty_note(failure_note(error)); });
}

void RowHistoryTable::list(const std::vector<RowInSave>& saves) {
    double most_moved = 0;
    for (const RowInSave& save : saves) {
        most_moved = std::fmax(most_moved, save.moved);
    }
    set_empty_note("This run has no complete save.");
    set_rows(saves.size(),
             [saves, most_moved](std::size_t row) { return row_in_save_cells(saves[row], most_moved); });
    if (const Save* open = session().save()) {
        select_row(std::ranges::find(saves, open->name, &RowInSave::save) - saves.begin());
    }
}

}  // namespace ckptscope::ui
