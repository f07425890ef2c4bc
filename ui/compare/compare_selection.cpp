#include <algorithm>

#include "ui/compare/compare_view.h"
#include "ui/session/changes.h"
#include "ui/style/text.h"

// The part of `CompareView` that keeps the grid, the list and the session on the same variable, and restores
// it.
namespace ckptscope::ui {

const ComparisonRow* CompareView::row_named(const std::string& name) const {
    const auto row =
        std::ranges::find(comparison_->rows, name,
                          [](const ComparisonRow& each) -> const std::string& { return each.pairing.name; });
    return row != comparison_->rows.end() ? &*row : nullptr;
}

std::optional<std::size_t> CompareView::index_of(const ComparisonRow* row) const {
    return row != nullptr ? std::optional<std::size_t>(row - comparison_->rows.data()) : std::nullopt;
}

const ComparisonRow* CompareView::chosen_row() const {
    // Follow only a selection that the user made, so that the largest changes stay in view.
    const std::optional<std::size_t> selected = session_->selected();
    return comparison_ && selected && session_->is_selection_chosen()
               ? row_named(session_->document()->model_name(*selected))
               : nullptr;
}

void CompareView::follow_selection() {
    if (!comparison_ || !isVisible()) {
        return;
    }
    if (mode() == Mode::ByLayer) {
        const std::optional<std::size_t> row = grid_->row_or_most_changed(index_of(chosen_row()));
        show_row(row ? &comparison_->rows[*row] : nullptr);
    } else {
        show_row(list_->select_or_first(chosen_row()));
    }
}

void CompareView::follow_choice() {
    const ComparisonRow* row = isVisible() && !wanted_ && !is_searching_ ? chosen_row() : nullptr;
    row != nullptr ? choose(*row) : follow_selection();
}

void CompareView::choose(const ComparisonRow& row) {
    if (row.pairing.b) {
        session_->select_named(row.pairing.name);
    }
    if (mode() == Mode::Variables) {
        list_->reveal(row);
    }
    show_row(&row);
}

void CompareView::show_row(const ComparisonRow* row) {
    grid_->select(index_of(row));
    if (std::exchange(shown_row_, row) != row) {
        pair_->show_pair(comparison_, row);
    }
    pair_->offer_rows(mode() == Mode::ByLayer ? grid_->selected_rows() : std::span<const std::size_t>());
    show_restore();
}

void CompareView::focus_list() {
    if (mode() == Mode::ManySaves) {
        many_->focus_list();
    } else if (mode() == Mode::ByLayer) {
        grid_->setFocus();
    } else {
        list_->table().focus_a_row();
    }
}

std::vector<std::string_view> CompareView::highlighted() const {
    std::vector<std::string_view> names;
    if (mode() == Mode::ByLayer) {
        std::ranges::transform(grid_->selected_rows(), std::back_inserter(names), [this](std::size_t row) {
            return std::string_view(comparison_->rows[row].pairing.name);
        });
    } else {
        std::ranges::transform(list_->selected_rows(), std::back_inserter(names),
                               [](const ComparisonRow* row) { return std::string_view(row->pairing.name); });
    }
    return names;
}

std::set<std::string> CompareView::to_restore() const {
    if (!comparison_) {
        return {};
    }
    if (mode() != Mode::ByLayer) {
        return list_->ticked().empty() && list_->table().selected_rows().size() > 1
                   ? list_->selected_restorables()
                   : list_->ticked();
    }
    std::set<std::string> names;
    for (const std::size_t row : grid_->selected_rows()) {
        names.insert(comparison_->rows[row].pairing.name);
    }
    return names;
}

void CompareView::show_restore() {
    const bool is_by_layer = mode() == Mode::ByLayer;
    const std::size_t count = to_restore().size();
    restore_->setText(count > (is_by_layer ? 1U : 0U) ? qformat("Restore %1 from A…", count)
                                                      : "Restore from A…");
    restore_->setToolTip(
        is_by_layer ? "Copy the values of the selected cell's variables from A into B"
                    : "Copy the values of the ticked variables, or else of the selected ones, from A into B");
    restore_->setDefault(!is_by_layer);
    restore_->setEnabled(count > 0);
    const bool can_restore = !comparison_ || !computed_side(*comparison_);
    restore_->setVisible(mode() != Mode::ManySaves && can_restore);
    bar_->offer_restore(can_restore);
    bar_->show_selection(is_by_layer ? 0 : static_cast<std::size_t>(list_->table().selected_rows().size()));
}

void CompareView::restore(std::set<std::string> targets) {
    if (!comparison_) {
        return;
    }
    const Checkpoint& b = *comparison_->b;
    session_->changes().ask_to_restore({b.path, b.name},
                                       {.source = {comparison_->a->path, comparison_->a->name},
                                        .targets = std::move(targets),
                                        .renames = renames_});
}

}  // namespace ckptscope::ui
