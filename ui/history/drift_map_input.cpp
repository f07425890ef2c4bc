// How the drift map answers the mouse and the keys.

#include <QKeyEvent>

#include <algorithm>

#include "ui/history/drift_map.h"
#include "ui/history/drift_text.h"
#include "ui/session/changes.h"
#include "ui/session/variable_actions.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {

std::optional<std::size_t> DriftMap::row_at(const QPoint& at) const {
    const auto row = static_cast<std::size_t>((at.y() + scrolled()) / pitch_);
    return row < rows_.size() && at.y() <= field().bottom() ? std::optional(row) : std::nullopt;
}

std::optional<std::size_t> DriftMap::column_at(const QPoint& at) const {
    for (std::size_t column = 0; column < spans_.size() && at.x() >= field().left(); ++column) {
        if (const QRect cell = cell_rect(0, column); at.x() >= cell.left() && at.x() <= cell.right() + 1) {
            return column;
        }
    }
    return std::nullopt;
}

QString DriftMap::describe(const QPoint& at) const {
    const std::optional<std::size_t> index = row_at(at);
    if (!index) {
        return {};
    }
    const DriftRow& row = *rows_[*index];
    if (const std::optional<std::size_t> column = column_at(at)) {
        return qformat("%1, %2\n", row_title(*grid_, row), interval_text(*grid_, row, *column)) +
               describe_cell(*grid_, row, *column).join('\n');
    }
    return row_title(*grid_, row) + (row.fault != nullptr ? "\n" + qstr(row.fault->message) : QString());
}

void DriftMap::click(const QPoint& at) {
    const std::optional<std::size_t> row = row_at(at);
    if (!row) {
        return;
    }
    const Qt::KeyboardModifiers keys = std::exchange(click_keys_, {});
    move_to(*row, column_at(at), keys);
    if (const DriftRow& group = *rows_[*row];
        group.is_group && keys == Qt::NoModifier && at.x() < field().left()) {
        set_expanded(group, !listing_.is_expanded(group));
    }
}

void DriftMap::mouseReleaseEvent(QMouseEvent* event) {
    click_keys_ = event->modifiers();
    Plot::mouseReleaseEvent(event);
}

void DriftMap::mouseDoubleClickEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton && empty_note().isEmpty() && row_at(event->pos()) &&
        column_at(event->pos())) {
        click(event->pos());
        Q_EMIT cell_activated();
    }
}

void DriftMap::choose(std::size_t row, std::optional<std::size_t> column) {
    const DriftRow& chosen = *rows_[row];
    opens_at_fault_ = false;
    choice_ = {.variable = grid_->track_of(chosen).name,
               .is_group = chosen.is_group,
               .save = column ? grid_->drift().columns[*column].save : ""};
    take_choice();
    reveal_choice();
    Q_EMIT cell_chosen();
    if (!chosen.is_group) {
        session().select_named(choice_.variable);
    }
}

void DriftMap::move_to(std::size_t row, std::optional<std::size_t> column, Qt::KeyboardModifiers keys) {
    selection_.move_to(rows_, row, chosen_row_, keys);
    choose(row, column);
}

void DriftMap::focus_a_row() {
    setFocus();
    if (!chosen_row_ && !rows_.empty()) {
        choose(0, std::nullopt);
    }
}

std::vector<const DriftRow*> DriftMap::selected_rows() const {
    std::vector<const DriftRow*> selected;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (is_selected(row)) {
            selected.push_back(rows_[row]);
        }
    }
    return selected;
}

std::vector<const DriftRow*> DriftMap::selected_variables() const {
    return grid_ ? listing_.variables_of(*grid_, selected_rows()) : std::vector<const DriftRow*>();
}

void DriftMap::set_expanded(const DriftRow& group, bool on) {
    listing_.set_expanded(group, on);
    list_rows();
}

void DriftMap::expand_all(bool on) {
    for (const DriftRow& group : grid_ ? std::span(grid_->groups()) : std::span<const DriftRow>()) {
        listing_.set_expanded(group, on);
    }
    list_rows();
    reveal_choice();
}

/// As in a tree: from the cells to the name, and from there to the group, which then collapses.
void DriftMap::step_left(std::size_t row) {
    if (const std::optional<std::size_t> column = grid_->drift().column_of(choice_.save)) {
        choose(row, *column > 0 ? std::optional(*column - 1) : std::nullopt);
    } else if (rows_[row]->is_group) {
        set_expanded(*rows_[row], false);
    } else {
        choose(row_of(choice_.variable, true).value_or(row), std::nullopt);
    }
}

void DriftMap::step_right(std::size_t row) {
    const std::optional<std::size_t> column = grid_->drift().column_of(choice_.save);
    if (!column && rows_[row]->is_group && !listing_.is_expanded(*rows_[row])) {
        set_expanded(*rows_[row], true);
    } else {
        choose(row, column ? std::min(*column + 1, spans_.size() - 1) : 0);
    }
}

void DriftMap::keyPressEvent(QKeyEvent* event) {
    if (!empty_note().isEmpty()) {
        event->ignore();
        return;
    }
    const std::size_t row = chosen_row_.value_or(0);
    const auto page = static_cast<std::size_t>(std::max(1, field().height() / pitch_));
    const auto go_to = [this, event](std::size_t target) {
        move_to(chosen_row_ ? std::min(target, rows_.size() - 1) : 0, grid_->drift().column_of(choice_.save),
                event->modifiers() & Qt::ShiftModifier);
    };
    if (event->matches(QKeySequence::SelectAll)) {
        selection_.select_all(rows_);
        choose(row, grid_->drift().column_of(choice_.save));
        return;
    }
    switch (event->key()) {
        case Qt::Key_Up: go_to(row - std::min<std::size_t>(row, 1)); break;
        case Qt::Key_Down: go_to(row + 1); break;
        case Qt::Key_PageUp: go_to(row - std::min(row, page)); break;
        case Qt::Key_PageDown: go_to(row + page); break;
        case Qt::Key_Home: go_to(0); break;
        case Qt::Key_End: go_to(rows_.size()); break;
        case Qt::Key_Left: step_left(row); break;
        case Qt::Key_Right: step_right(row); break;
        case Qt::Key_Space: {
            const DriftRow& group = *rows_[row_of(choice_.variable, true).value_or(row)];
            if (group.is_group) {
                set_expanded(group, !listing_.is_expanded(group));
            }
            break;
        }
        case Qt::Key_Return:
        case Qt::Key_Enter: Q_EMIT cell_activated(); break;
        default: Plot::keyPressEvent(event);
    }
}

void DriftMap::add_selection_actions(QMenu& menu, std::optional<std::size_t> column) {
    const std::vector<const DriftRow*> variables = selected_variables();
    if (variables.empty()) {
        return;
    }
    const bool is_one = variables.size() == 1;
    menu.addAction(
        is_one ? "Copy &name" : qformat("Copy %1 &names", variables.size()), this, [grid = grid_, variables] {
            QStringList texts;
            std::ranges::transform(variables, std::back_inserter(texts),
                                   [&grid](const DriftRow* row) { return qstr(grid->track_of(*row).name); });
            copy_to_clipboard(texts.join('\n'));
        });
    if (!is_one) {
        add_table_exports(
            *menu.addMenu(qformat("Export %1 rows", variables.size())), this, session(), "drift",
            [grid = grid_, variables] { return drift_table(*grid, variables); }, "As");
    }
    const Save* base = session().save();
    if (base == nullptr) {
        return;
    }
    Changes* changes = &session().changes();
    VariableNames names;
    for (const DriftRow* variable : variables) {
        names.insert(grid_->track_of(*variable).name);
    }
    if (const Save* source = column ? session().run()->find(grid_->drift().columns[*column].save) : nullptr;
        source != nullptr && source != base) {
        menu.addAction(
            without_mnemonics(qformat(
                selected_rows().size() > 1 ? "Restore them in %1 from %2…" : "Restore it in %1 from %2…",
                base->label, source->label)),
            changes, [changes, names, base = *base, from = CheckpointName{source->path, source->name}] {
                changes->ask_to_restore({base.path, base.name}, {.source = from, .targets = names});
            });
    } else {
        menu.addAction("&Restore from another save…", changes,
                       [changes, names] { changes->ask_to_restore(names); });
    }
    add_draft_actions(menu, session(), names);
}

void DriftMap::add_to_menu(QMenu& menu, const QPoint& at) {
    if (!grid_) {
        return;
    }
    if (const std::optional<std::size_t> row = row_at(at); row && !is_selected(*row)) {
        move_to(*row, column_at(at), {});
    }
    add_table_exports(menu, this, session(), "drift", [grid = grid_] {
        std::vector<const DriftRow*> all;
        std::ranges::transform(grid->variables(), std::back_inserter(all),
                               [](const DriftRow& row) { return &row; });
        return drift_table(*grid, all);
    });
    menu.addSeparator();
    if (const std::optional<std::size_t> column = column_at(at)) {
        menu.addAction(without_mnemonics(qformat("Sort by save %1", grid_->spacing().save(*column).label)),
                       this, [this, save = grid_->drift().columns[*column].save] {
                           choice_.save = save;
                           set_order(DriftOrder::OfOneSave);
                       });
    }
    if (!grid_->groups().empty()) {
        menu.addAction("E&xpand all", this, [this] { expand_all(true); });
        menu.addAction("Co&llapse all", this, [this] { expand_all(false); });
    }
    menu.addSeparator();
    add_selection_actions(menu, row_at(at) ? column_at(at) : std::nullopt);
}

}  // namespace ckptscope::ui
