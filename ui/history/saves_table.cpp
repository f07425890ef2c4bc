#include "ui/history/saves_table.h"

#include <QScopedValueRollback>
#include <QScrollBar>

#include <algorithm>
#include <cmath>

#include "ui/history/curve.h"
#include "ui/runs/highlight_actions.h"
#include "ui/runs/row_selection.h"
#include "ui/session/changes.h"
#include "ui/session/save_status.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// The last value that was logged up to a save.
Cell logged_cell(const ScalarSeries* series, const Save& save) {
    if (series == nullptr || !save.position) {
        return {};
    }
    const std::optional<double> logged = value_up_to(*series, *save.position);
    if (!logged) {
        return {};
    }
    const double value = *logged;
    return {.text = value_text(value, 4),
            .tone = std::isfinite(value) ? Tone::Plain : Tone::NotFinite,
            .strong = !std::isfinite(value),
            .exact = value_text(value)};
}

QString remark_on_save(const Save& save, const SaveStatus& status) {
    if (save.origin.empty()) {
        return status.reason;
    }
    const QString origin = qformat("Written by ckptscope: %1", save.origin);
    const bool has_other_reason = !status.reason.isEmpty() && status.reason != capitalised(qstr(save.origin));
    return has_other_reason ? origin + ". " + status.reason : origin;
}

std::vector<Cell> save_row(const Run& run, const Save& save, const ScalarSeries* series,
                           const Diagnosis* diagnosis) {
    const SaveStatus status = SaveStatus::of(save, diagnosis);
    const std::optional<std::uint64_t> step = save.stored_step ? save.stored_step : save.step;
    QStringList notes;
    if (run.resume == save.name) {
        notes << "training resumes here";
    }
    const bool is_increment = run.find_increment(save.path) != nullptr;
    if (is_increment) {
        notes << (run.resume_increment == save.name ? "increment, applied on resuming" : "increment");
    }
    if (save.is_pinned && status.icon != Icon::Pin) {
        notes << "pinned";
    }
    return {
        {.text = (is_increment ? "    └ " : "") + qstr(save.name),
         .note = notes.join(", "),
         .exact = qstr(save.name)},
        step ? Cell::of_figure(static_cast<long double>(*step)) : Cell(),
        logged_cell(series, save),
        save.variable_count ? Cell::of_count(*save.variable_count) : Cell(),
        save.state == SaveState::Missing ? Cell() : Cell::of_bytes(save.bytes),
        {.text = save.time ? qstr(time_text(*save.time)) : "", .tone = Tone::Muted},
        {.text = status.word.isEmpty() ? qstr(name_of(save.state)) : status.word,
         .tone = status.tone,
         .icon = status.icon},
        {.text = remark_on_save(save, status), .tone = Tone::Muted},
    };
}

std::vector<Cell> shelved_row(const ShelvedSave& save) {
    const bool is_aside = save.shelf == ShelvedSave::Shelf::SetAside;
    std::vector<Cell> row = save_row({}, save, nullptr, nullptr);
    row.front() = {.text = qstr(save.name), .tone = Tone::Muted};
    row.at(row.size() - 2) = {
        .text = qstr(name_of(save.shelf)), .tone = Tone::Muted, .icon = is_aside ? Icon::Ring : Icon::Pin};
    row.back() = {.text = qformat("In %1", folder_of(save.files.at(0))), .tone = Tone::Muted};
    return row;
}

}  // namespace

SavesTable::SavesTable(Session& session)
    : RowsTable(session, "Saves",
                {{.title = "Save", .width = 264},
                 {.title = "Step", .width = 88, .kind = Column::Kind::Figure},
                 {.title = "Metric", .width = 124, .kind = Column::Kind::Figure},
                 {.title = "Variables", .width = 80, .kind = Column::Kind::Figure, .least_table_width = 800},
                 {.title = "Size", .width = 96, .kind = Column::Kind::Quantity},
                 {.title = "Time", .width = 150, .least_table_width = 950},
                 {.title = "State", .width = 108},
                 {.title = "Remark", .kind = Column::Kind::Sentence}}) {
    allow_multiple_selection();
    connect(this, &TableView::selected_rows_changed, this, &SavesTable::take_selection);
    connect(&session.changes().highlight(), &Highlight::changed, this, &SavesTable::follow_highlight);
    connect(this, &TableView::deletion_wanted, this, [this, &session] {
        if (!selected_rows().isEmpty()) {
            HighlightActions(session, window()).remove().perform_if_enabled();
        }
    });
    connect(this, &TableView::filling_menu, this, &SavesTable::fill_menu);
}

void SavesTable::take_selection() {
    if (is_syncing_ || session().run() == nullptr) {
        return;
    }
    const QScopedValueRollback syncing(is_syncing_, true);
    const KnownRun known = KnownRun::of(session(), *session().item());
    const std::vector<std::size_t> rows = selected_row_numbers();
    Highlight::Paths paths;
    for (const std::size_t row : rows) {
        paths.saves[known.path].insert(paths_.at(row));
    }
    Highlight& highlight = session().changes().highlight();
    highlight.set(std::move(paths));
    const std::vector<const Save*> saves = known.run->with_increments();
    if (rows.size() == 1 && rows[0] < saves.size() &&
        (saves[rows[0]] != session().save_or_increment() || session().is_opening())) {
        highlight.show(known, saves[rows[0]]);
    }
}

void SavesTable::follow_highlight() {
    if (is_syncing_ || session().item() == nullptr) {
        return;
    }
    const QScopedValueRollback syncing(is_syncing_, true);
    const auto& by_run = session().changes().highlight().paths().saves;
    const auto own = by_run.find(session().item()->path);
    const QItemSelection selection = selection_where(
        *model(), [&](std::size_t row) { return own != by_run.end() && own->second.contains(paths_[row]); });
    if (!selection.isEmpty() && !selection.contains(currentIndex())) {
        select_only(selection.front().topLeft());
    }
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
}

void SavesTable::fill_menu(QMenu* menu) {
    if (selected_rows().isEmpty()) {
        return;
    }
    const Run& run = *session().run();
    const auto shelved = std::ranges::find(run.shelved, paths_.at(selected_row_numbers()[0]), &Save::path);
    if (selected_rows().size() == 1 && shelved != run.shelved.end()) {
        menu->addAction("&Open", this, [this, path = shelved->path] { session().open(path); });
        if (shelved->shelf == ShelvedSave::Shelf::SetAside && session().can_change()) {
            menu->addAction("&Put back…", this, [this, change = ChangeName{run.folder, shelved->change}] {
                Q_EMIT session().changes().undo_wanted({change});
            });
        }
    }
    HighlightActions(session(), window()).fill_menu(*menu);
}

void SavesTable::refresh(const ScalarSeries* series) {
    const Run* run = session().run();
    std::vector<std::vector<Cell>> rows;
    if (run != nullptr) {
        const std::shared_ptr<const Diagnosis> diagnosis = session().scans().diagnosis();
        for (const Save* save : run->with_increments()) {
            rows.push_back(save_row(*run, *save, series, diagnosis.get()));
        }
        std::ranges::transform(run->shelved, std::back_inserter(rows), shelved_row);
        set_title(1, capitalised(qstr(run->unit)));
        set_title(2, series != nullptr ? qstr(series->name) : QString());
    }
    {
        const QScopedValueRollback syncing(is_syncing_, true);
        paths_.clear();
        if (run != nullptr) {
            std::ranges::transform(KnownRun{.run = run}.all_saves(), std::back_inserter(paths_), &Save::path);
        }
        const int scrolled = verticalScrollBar()->value();
        set_rows(std::move(rows));
        doItemsLayout();
        verticalScrollBar()->setValue(scrolled);
    }
    follow_highlight();
}

}  // namespace ckptscope::ui
