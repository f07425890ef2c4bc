// How the drift map is drawn.

#include <algorithm>
#include <array>
#include <cmath>

#include "ui/history/drift_map.h"
#include "ui/history/drift_text.h"
#include "ui/plots/colours.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

struct DriftCellLook {
    QColor colour;
    QString label;
};

/// `is_labelled` concerns only the figure. Anything abnormal is always named.
DriftCellLook look_of_drift_cell(const DriftGrid& grid, const DriftRow& row, std::size_t column,
                                 const Range& shades, bool is_labelled) {
    using State = Drift::Cell::State;
    const DriftRow::Cell& cell = row.cells[column];
    if (cell.not_finite > 0) {
        const bool is_first = column == grid.first_not_finite();
        return {.colour = is_first ? theme().not_finite : theme().over_surface(theme().not_finite, 0.35F),
                .label = qformat("%1 NaN", cell.not_finite)};
    }
    if (cell.is_huge) {
        return {.colour = theme().warning, .label = "huge"};
    }
    const bool is_change = grid.figure() == DriftFigure::Change;
    if (cell.state == State::Same && (is_change || grid.figure() == DriftFigure::UpdateSize)) {
        return {.colour = theme().over_surface(theme().faint, 0.3F), .label = "same"};
    }
    if (!std::isnan(cell.value)) {
        const double shade =
            std::log(grid.shade_of(row, column) / shades.low) / std::log(shades.high / shades.low);
        return {.colour = QColor(sequential(shade)),
                .label = is_labelled ? figure_text(grid.figure(), cell.value) : QString()};
    }
    if (is_change && cell.state == State::Changed) {
        return {.colour = QColor(sequential(0.5)), .label = "changed"};
    }
    DriftCellLook look{.colour = theme().over_surface(theme().faint, cell.state == State::Absent ? 0 : 0.1F)};
    if (is_change && cell.state == State::First && column > 0) {
        look.label = grid.track_of(row).is_reshaped_in(column) ? "reshaped" : "new";
    }
    return look;
}

void draw_drift_cell(QPainter& painter, const QRect& rect, DriftCellLook look, bool is_strong) {
    painter.fillRect(rect, look.colour);
    const TextStyle style{.type = Type::Small, .strong = is_strong};
    const auto fits = [&] { return text_width(look.label, style) + px(4) <= rect.width(); };
    if (look.label.isEmpty() || rect.width() < px(24)) {
        return;
    }
    if (!fits() && look.label.endsWith("NaN")) {
        look.label = "NaN";
    }
    if (fits()) {
        draw_text(painter, rect, look.label, style.font(), text_on(look.colour), Qt::AlignHCenter);
    }
}

QString drift_key_title(const DriftGrid& grid) {
    if (const std::optional<double> length = grid.usual_length()) {
        return grid.run().unit == "step" ? qformat("Relative L2 per %1 steps", rounded_text(*length))
                                         : "Relative L2 per usual gap";
    }
    const std::array<QString, 4> titles = {
        "Relative L2", "L2 norm", qformat("RMS change per %1", grid.run().unit), "RMS of the second moment"};
    return titles.at(static_cast<std::size_t>(grid.figure()));
}

}  // namespace

void DriftMap::draw(QPainter& painter) const {
    const QRect room = field();
    const auto first = static_cast<std::size_t>(scrolled() / pitch_);
    const std::size_t end =
        std::min(rows_.size(), first + static_cast<std::size_t>(room.height() / pitch_) + 2);
    for (std::size_t row = first; row < end; ++row) {
        painter.setClipRect(0, room.top(), width(), room.height());
        draw_name(painter, row);
        painter.setClipRect(room);
        draw_cells(painter, row);
    }
    if (const std::optional<std::size_t> column = chosen_column(); chosen_row_ && column) {
        painter.setClipRect(room.adjusted(-1, 0, 1, 0));
        // Two outlines, so that one of them stands out on any colour.
        const QRect cell = cell_rect(*chosen_row_, *column);
        painter.setBrush(Qt::NoBrush);
        painter.setPen(theme().surface);
        painter.drawRect(cell.adjusted(1, 1, -2, -2));
        draw_selection_outline(painter, cell);
    }
    painter.setClipping(false);
    if (is_exporting()) {
        draw_save_labels(painter);
    }
    draw_key(painter);
}

void DriftMap::draw_name(QPainter& painter, std::size_t row) const {
    const DriftRow& own = *rows_[row];
    const QRect line(0, row_rect(row).top(), field().left(), pitch_ - 1);
    const RowMark mark = RowMark::of(*grid_, own);
    const bool is_culprit = mark.tone != Tone::Muted;
    if (is_selected(row)) {
        painter.fillRect(line, theme().selection);
        painter.fillRect(0, line.top(), hasFocus() ? 2 : 0, line.height(), theme().accent);
    } else if (is_culprit) {
        painter.fillRect(line, theme().wash(mark.tone));
    }
    if (own.is_group) {
        icon(listing_.is_expanded(own) ? "down" : "right")
            .paint(&painter, {px(13), line.center().y() - px(5), px(12), px(12)});
    }
    const int indent = own.is_group ? 28 : 40;
    QRect room = line.adjusted(px(grid_->groups().empty() ? 16 : indent), 0, -px(8), 0);
    if (!mark.text.isEmpty()) {
        const int length =
            draw_text(painter, room, mark.text,
                      {.type = Type::Small, .tone = mark.tone, .strong = is_culprit}, Qt::AlignRight);
        draw_icon(painter, QPointF(room.right() - length - px(9), line.center().y() + 1), mark.icon,
                  mark.tone);
        room.setRight(room.right() - length - px(mark.icon == Icon::None ? 6 : 19));
    }
    const TextStyle style{.type = pitch_ < px(18) ? Type::Small : Type::Figure,
                          .tone = is_culprit ? mark.tone : Tone::Plain,
                          .strong = row == chosen_row_ || (is_culprit && own.is_group)};
    draw_text(painter, room,
              fitted_name([this](int each) { return qstr(rows_[static_cast<std::size_t>(each)]->title); },
                          static_cast<int>(row), static_cast<int>(rows_.size()), style.font(), room.width()),
              style);
}

void DriftMap::draw_cells(QPainter& painter, std::size_t row) const {
    const DriftRow& own = *rows_[row];
    const std::optional<std::size_t> onset = grid_->fault_column(own);
    const bool is_change = grid_->figure() == DriftFigure::Change;
    const QRect room = field();
    QRect all;
    bool is_sound = true;
    for (std::size_t column = 0; const DriftRow::Cell& cell : own.cells) {
        const QRect rect = cell_rect(row, column);
        all |= rect;
        is_sound = is_sound && cell.state >= Drift::Cell::State::First && cell.not_finite == 0;
        if (rect.intersects(room) && cell.state == Drift::Cell::State::Unreadable && cell.not_finite == 0) {
            draw_hatching(painter, rect);
        } else if (rect.intersects(room)) {
            const bool is_labelled = !is_change || column == onset || row == chosen_row_ ||
                                     cell.times_usual >= DriftGrid::kUnusual;
            draw_drift_cell(painter, rect, look_of_drift_cell(*grid_, own, column, shades_, is_labelled),
                            column == onset);
        }
        ++column;
    }
    if (is_change && own.frozen == own.count && is_sound) {
        painter.fillRect(all, theme().over_surface(theme().faint, 0.3F));
        all.setLeft(all.left() + px(10));
        all.setLeft(all.left() + px(8) +
                    draw_text(painter, all, "Frozen", {.type = Type::Small, .strong = true}));
        draw_text(painter, all, grid_->drift().is_complete ? "the same in every save" : "so far",
                  kLabelStyle);
    }
}

/// On the screen, the timeline above the map names the saves.
void DriftMap::draw_save_labels(QPainter& painter) const {
    draw_text(painter, {px(16), 0, field().left() - px(24), export_margin()}, "Up to save", kLabelStyle);
    for (std::size_t column = 0, reached = 0; column < spans_.size(); ++column) {
        const QRect cell = cell_rect(0, column);
        const QString label = qstr(grid_->spacing().save(column).label);
        const int length = std::min(text_width(label, kLabelStyle), px(150));
        const int left = std::min(cell.center().x() - (length / 2), width() - length);
        if (cell.intersects(field()) && std::cmp_greater(left, reached)) {
            draw_text(painter, {left, 0, length, export_margin()}, label, kLabelStyle);
            const int right = left + length + px(8);
            reached = static_cast<std::size_t>(right);
        }
    }
}

void DriftMap::draw_key(QPainter& painter) const {
    QRect room(field().left(), field().bottom() + px(3), field().width(), px(24));
    const auto say = [&](const QString& text, int gap) {
        room.setLeft(room.left() + draw_text(painter, room, text, kLabelStyle) + px(gap));
    };
    const auto swatch = [&](int length) {
        const QRect rect(room.left(), room.center().y() - px(3), px(length), px(8));
        room.setLeft(rect.right() + px(7));
        return rect;
    };
    const QString low = figure_text(grid_->figure(), shades_.low);
    const QRect left(px(16), room.top(), room.left() - px(22), room.height());
    draw_text(painter, left.adjusted(0, 0, -text_width(low, kLabelStyle) - px(4), 0), drift_key_title(*grid_),
              kLabelStyle);
    draw_text(painter, left, low, kLabelStyle, Qt::AlignRight);
    draw_colour_bar(painter, swatch(120), sequential, 0);
    say(qformat("%1, log scale", figure_text(grid_->figure(), shades_.high)), 16);
    if (grid_->first_not_finite()) {
        painter.fillRect(swatch(14), theme().not_finite);
        say("first NaN or Inf", 12);
        painter.fillRect(swatch(14), theme().over_surface(theme().not_finite, 0.35F));
        say("later", 12);
    }
    if (!grid_->drift().is_all_read()) {
        draw_hatching(painter, swatch(14));
        say("cannot be read", 12);
    }
    for (const char* note :
         {"Cells are labelled if they moved at least %1 times their usual", "Labelled from %1× usual"}) {
        if (const QString text = qformat(note, rounded_text(DriftGrid::kUnusual));
            grid_->figure() == DriftFigure::Change && text_width(text, kLabelStyle) <= room.width()) {
            draw_text(painter, room, text, kLabelStyle, Qt::AlignRight);
            break;
        }
    }
}

}  // namespace ckptscope::ui
