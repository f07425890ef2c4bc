#include "ui/history/settings_table.h"

#include <QScrollBar>

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

Cell setting_cell(const std::optional<std::string>& value) {
    return value ? Cell{.text = qstr(*value), .exported = Exported::of_literal(qstr(*value))}
                 : Cell::absent("not set");
}

}  // namespace

SettingsTable::SettingsTable(Session& session)
    : RowsTable(session, "Settings that differ",
                {{.title = "Setting", .width = 380},
                 {.title = "This run", .kind = Column::Kind::Sentence},
                 {.title = "Overlaid run", .kind = Column::Kind::Sentence},
                 {.title = "Run", .width = 200}}) {}

void SettingsTable::refresh(const Overlays& overlays) {
    std::vector<std::vector<Cell>> rows;
    QString note = "No setting that is stored in the saves differs.";
    for (const Overlay* overlay : overlays.shown()) {
        const std::optional<RunComparison>& comparison = overlay->comparison;
        if (!comparison) {
            note = overlay->note;
            continue;
        }
        for (const RunComparison::Setting& setting : comparison->settings) {
            rows.push_back({{.text = qstr(setting.name)},
                            setting_cell(setting.a),
                            setting_cell(setting.b),
                            {.text = qstr(overlay->title), .swatch = theme().scope(overlay->hue)}});
        }
    }
    const int scrolled = verticalScrollBar()->value();
    set_rows(std::move(rows));
    set_empty_note(note);
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
}

}  // namespace ckptscope::ui
