#include "ui/history/saves_table.h"

#include <QScrollBar>

#include <algorithm>
#include <cmath>

#include "ui/history/curve.h"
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
    connect(this, &RowsTable::row_chosen, this, [&session](std::size_t row) {
        const std::vector<const Save*> saves = session.run()->with_increments();
        if (row < saves.size()) {
            session.show(*session.item(), saves[row]->name);
        }
    });
    connect(this, &TableView::deletion_wanted, this, [&session](const QModelIndex& row) {
        std::vector<const Save*> saves = session.run()->with_increments();
        std::ranges::transform(session.run()->shelved, std::back_inserter(saves),
                               [](const ShelvedSave& save) {
                                   return save.shelf == ShelvedSave::Shelf::SetAside ? &save : nullptr;
                               });
        if (const Save* save = saves.at(static_cast<std::size_t>(row.row()));
            save != nullptr && session.can_change()) {
            Q_EMIT session.changes().removal_wanted(save->path);
        }
    });
    connect(this, &TableView::filling_menu, this, &SavesTable::fill_menu);
}

void SavesTable::fill_menu(QMenu* menu) {
    if (!currentIndex().isValid()) {
        return;
    }
    const Run& run = *session().run();
    Changes* changes = &session().changes();
    const auto index = static_cast<std::size_t>(currentIndex().row());
    const std::vector<const Save*> saves = run.with_increments();
    if (index < saves.size()) {
        add_save_actions(*menu, session(), *saves[index]);
        return;
    }
    const ShelvedSave save = run.shelved.at(index - saves.size());
    menu->addAction("&Open", this, [this, save] { session().open(save.path); });
    if (!session().can_change()) {
        return;
    }
    if (save.shelf == ShelvedSave::Shelf::SetAside) {
        menu->addAction("&Put back…", this, [changes, save, folder = run.folder] {
            Q_EMIT changes->undo_wanted({{folder, save.change}});
        });
        menu->addAction("&Delete…", this, [changes, save] { Q_EMIT changes->removal_wanted(save.path); });
    } else {
        menu->addAction("&Unpin…", this, [changes, save] { Q_EMIT changes->pin_wanted(save.path, false); });
    }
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
    const int scrolled = verticalScrollBar()->value();
    set_rows(std::move(rows));
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
    if (const Save* save = session().save_or_increment()) {
        const std::vector<const Save*> saves = run->with_increments();
        select_row(std::ranges::find(saves, save) - saves.begin());
    }
}

}  // namespace ckptscope::ui
