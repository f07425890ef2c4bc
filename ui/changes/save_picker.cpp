#include "ui/changes/save_picker.h"

#include "ui/session/scan_results.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

SavePicker::SavePicker(Session& session, const std::string& path, const QString& name, PlanDialog* dialog)
    : RowsTable(session, name,
                {{.title = "Save"},
                 {.title = "State", .width = 112},
                 {.title = "Size", .width = 96, .kind = Column::Kind::Quantity}}),
      ticked_{path} {
    const Run run = session.run() != nullptr ? *session.run() : Run();
    for (const Save* save : run.with_increments()) {
        add(*save, SaveStatus::of(*save, session.scans().diagnosis().get()),
            run.resume == save->name ? "training resumes here" : "");
    }
    for (const ShelvedSave& save : run.shelved) {
        if (save.shelf == ShelvedSave::Shelf::SetAside) {
            add(save, {.word = qstr(name_of(save.shelf)), .icon = Icon::Ring}, {});
        }
    }
    set_rows(paths_.size(), [this](std::size_t row) {
        std::vector<Cell> cells = cells_[row];
        cells[0].tick = ticked_.contains(paths_[row]);
        return cells;
    });
    select_row(std::ranges::find(paths_, path) - paths_.begin());
    connect(this, &TableView::tick_toggled, dialog, [this, dialog](const QModelIndex& index) {
        if (const std::string& toggled = paths_.at(static_cast<std::size_t>(index.row()));
            ticked_.erase(toggled) == 0) {
            ticked_.insert(toggled);
        }
        dialog->replan();
    });
}

void SavePicker::add(const Save& save, const SaveStatus& status, const QString& note) {
    paths_.push_back(save.path);
    cells_.push_back({{.text = qstr(save.name), .note = note},
                      {.text = status.word, .tone = status.tone, .icon = status.icon},
                      Cell::of_bytes(save.bytes)});
}

std::vector<std::string> SavePicker::require_ticked() const {
    if (ticked_.empty()) {
        throw bad_request("no save is ticked");
    }
    return {ticked_.begin(), ticked_.end()};
}

}  // namespace ckptscope::ui
