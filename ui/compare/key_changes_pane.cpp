#include "ui/compare/key_changes_pane.h"

#include <cmath>

#include "ui/plots/colours.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

std::vector<Cell> moved_row(const KeyChanges::Moved& moved, double farthest) {
    if (std::isinf(moved.l2)) {
        return {key_cell(moved.key), {}, {.text = "NaN, Inf", .tone = Tone::NotFinite}};
    }
    return {key_cell(moved.key),
            {.bar = Cell::Bar{.solid = moved.l2 > 0 ? moved.l2 / farthest : 0,
                              .colour = QColor(sequential(0.5))}},
            Cell::of_figure(moved.l2)};
}

}  // namespace

KeyChangesPane::KeyChangesPane(Session& session)
    : fates_(new BarPlot(session, "What became of the keys")),
      table_(new RowsTable(session, "Keys that moved most",
                           {{.title = "Key"},
                            {.width = 76, .least_table_width = 370},
                            {.title = "Moved, L2", .width = 92, .kind = Column::Kind::Figure}})),
      values_(new KeyRows(session, "The key in both")) {
    table_->set_empty_note("No key moved.");
    values_->setFixedHeight(px(84));
    fates_->setMinimumHeight(px(80));
    set_content(this, split_panes("key-fates", Qt::Vertical,
                                  stack({strip({summary_, kStretch}, 8, 0), fates_}, fates_),
                                  stack({table_, values_}, table_), 180, 340));
    connect(table_, &RowsTable::row_chosen, this,
            [this](std::size_t row) { values_->look_up(moved_.at(row).key, sides_); });
}

void KeyChangesPane::show_pair(const std::shared_ptr<const Comparison>& comparison,
                               const ComparisonRow* row) {
    const KeyChanges keys = row != nullptr ? row->difference.keys.value() : KeyChanges();
    moved_ = keys.moved;
    const auto finite =
        std::ranges::find_if(moved_, [](const KeyChanges::Moved& moved) { return std::isfinite(moved.l2); });
    table_->set_rows(moved_.size(), [moved = moved_, farthest = finite != moved_.end() ? finite->l2 : 0](
                                        std::size_t index) { return moved_row(moved[index], farthest); });
    values_->show_note("No key that is in both saves has changed.");
    if (row == nullptr) {
        return;
    }
    const Variable& after = comparison->variable_of(*row);
    sides_ = {{"A", {comparison->a, comparison->a->variables[row->pairing.a.value()].table}},
              {"B", {comparison->b, after.table}}};
    summary_->set_text(qstr(keys.text()));
    std::vector<BarPlot::Bar> bars;
    for (const auto& [word, count, scope] : {std::tuple(QString("Evicted"), keys.evicted, std::size_t{2}),
                                             {"Unchanged", keys.unchanged, kScopeColours},
                                             {"Changed", keys.changed, 1},
                                             {"Admitted", keys.admitted, 0}}) {
        bars.push_back({.label = word,
                        .solid = count,
                        .description = word + ": " + qstr(count_of(count, "key")),
                        .scope = scope});
    }
    fates_->show_bars(std::move(bars));
    table_->setCurrentIndex(table_->model()->index(0, 0));
}

}  // namespace ckptscope::ui
