#include "ui/embeddings/key_rows.h"

#include <cmath>

#include "core/model/results/statistics.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

Cell values_cell(const Values& values) {
    constexpr std::size_t kMostShown = 64;
    constexpr int kDigits = 4;
    QStringList rounded;
    QStringList exact;
    Tone tone = Tone::Plain;
    for (std::size_t index = 0; index < values.size(); ++index) {
        exact << qstr_number(values.text(index));
        if (index < kMostShown) {
            rounded << qstr_number(values.rounded_text(index, kDigits));
        }
        const double value = values.number(index);
        tone = tone == Tone::Plain && is_huge_value(values.dtype(), std::abs(value)) ? Tone::Warning : tone;
        tone = std::isfinite(value) ? tone : Tone::NotFinite;
    }
    return {.text = rounded.join("   "),
            .tone = tone,
            .exact = exact.join(' '),
            .exported = Exported::of_list(exact)};
}

std::vector<Cell> key_row_of(const QString& title, const KeyedTable& table,
                             const std::optional<KeyRecord>& record) {
    if (!record) {
        return {{.text = title},
                {.text = "Absent", .tone = Tone::Muted, .icon = Icon::Ring},
                {},
                {},
                {},
                Cell::absent(table.has_side_files() ? "The key may be among the rows on SSD" : QString())};
    }
    const auto count_cell = [](std::optional<std::int64_t> number) {
        return number >= 0 ? Cell::of_count(static_cast<std::uint64_t>(*number)) : Cell();
    };
    return {{.text = title},
            {.text = record->is_admitted ? "Admitted" : "Filtered",
             .icon = record->is_admitted ? Icon::Check : Icon::Ring},
            {.text = qstr(table.parts[record->part].number)},
            count_cell(record->count),
            count_cell(record->version),
            record->values ? values_cell(*record->values) : Cell::absent("It has no row yet")};
}

}  // namespace

KeyRows::KeyRows(Session& session, const QString& name)
    : RowsTable(session, name,
                {{.title = "In", .width = 128},
                 {.title = "State", .width = 100},
                 {.title = "Part", .width = 50, .kind = Column::Kind::Figure, .least_table_width = 620},
                 {.title = "Seen", .width = 76, .kind = Column::Kind::Figure},
                 {.title = "Updated", .width = 84, .kind = Column::Kind::Figure, .least_table_width = 560},
                 {.title = "Values", .kind = Column::Kind::Sentence}}),
      backend_(session.backend()),
      looking_(session.jobs()) {}

void KeyRows::show_note(const QString& note) {
    looking_.drop();
    set_rows({});
    set_empty_note(note);
}

void KeyRows::look_up(std::int64_t key, Tables tables) {
    show_note("Looking…");
    looking_.start(
        "Looking up a key",
        [backend = backend_, key, tables = std::move(tables)](JobContext& job) {
            std::vector<std::vector<Cell>> rows;
            for (const auto& [title, table] : tables) {
                rows.push_back(key_row_of(title, *table.table, backend->look_up(table, key, job)));
            }
            return rows;
        },
        [this](std::vector<std::vector<Cell>> rows) { set_rows(std::move(rows)); },
        [this](const Error& error) { show_note(as_sentence(error)); });
}

}  // namespace ckptscope::ui
