#include "ui/history/drift_map.h"

#include <QKeyEvent>

#include <algorithm>
#include <cmath>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "ui/history/drift_text.h"
#include "ui/plots/colours.h"
#include "ui/session/changes.h"
#include "ui/session/name_search.h"
#include "ui/session/scan_results.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {
namespace {

using State = Drift::Cell::State;

constexpr int kTrackHeight = 20;

Range range_of_changes(const std::vector<const Drift::Track*>& tracks) {
    std::vector<double> changes;
    for (const Drift::Track* track : tracks) {
        for (const Drift::Cell& cell : track->cells) {
            if (cell.change > 0 && std::isfinite(cell.change) && cell.not_finite == 0 && !cell.is_huge) {
                changes.push_back(cell.change);
            }
        }
    }
    if (changes.empty()) {
        return {.low = 0.001, .high = 1};
    }
    const auto low = changes.begin() + (std::ssize(changes) / 50);
    std::ranges::nth_element(changes, low);
    const double high = std::ranges::max(changes);
    return {.low = std::min(*low, high / 10), .high = high};
}

}  // namespace

DriftMap::DriftMap(Session& session, RunAxis& axis) : Plot(session, "Drift map"), axis_(&axis) {
    connect(&axis, &RunAxis::moved, this, qOverload<>(&QWidget::update));
    connect(&session, &Session::selection_changed, this, &DriftMap::follow_selection);
}

void DriftMap::refresh() {
    std::shared_ptr<const Drift> drift = session().scans().drift();
    saves_.clear();
    for (const Drift::Column& column : drift ? std::span(drift->columns) : std::span<const Drift::Column>()) {
        const Save* save = session().run()->find(column.save);
        saves_.push_back(save != nullptr ? std::optional<std::size_t>(save - session().run()->saves.data())
                                         : std::nullopt);
    }
    if (std::exchange(drift_, drift) != drift) {
        list_rows();
    }
    update();
}

void DriftMap::set_search(const QString& text) {
    search_ = text.toStdString();
    list_rows();
}

void DriftMap::set_lists_slots(bool on) {
    lists_slots_ = on;
    list_rows();
}

void DriftMap::list_rows() {
    std::array<std::vector<const Drift::Track*>, 3> groups;
    const NameSearch search(search_);
    first_broken_ = drift_ ? drift_->first_not_finite() : std::nullopt;
    for (const Drift::Track& track : drift_ ? std::span(drift_->tracks) : std::span<const Drift::Track>()) {
        const bool is_culprit =
            (first_broken_ && track.cells[*first_broken_].not_finite > 0) ||
            (!track.is_frozen() && std::ranges::any_of(track.cells, &Drift::Cell::is_huge));
        if ((is_culprit || lists_slots_ || track.role == Role::Weight) && search.finds(track.display_name)) {
            groups.at(is_culprit ? 0 : 2 - static_cast<std::size_t>(track.is_frozen())).push_back(&track);
        }
    }
    rows_.clear();
    for (std::vector<const Drift::Track*>& group : groups) {
        std::ranges::sort(group, natural_less,
                          [](const Drift::Track* track) -> std::string_view { return track->display_name; });
        std::ranges::copy(group, std::back_inserter(rows_));
    }
    changes_ = range_of_changes(rows_);
    resizeEvent(nullptr);
    update();
}

void DriftMap::resizeEvent(QResizeEvent* /*event*/) {
    fit_scroll_bar(field(), static_cast<int>(rows_.size()) * px(kTrackHeight));
}

void DriftMap::follow_selection() {
    const std::optional<std::size_t> selected = session().selected();
    go_to(selected ? session().document()->model_name(*selected) : current_);
}

void DriftMap::go_to(std::string variable) {
    current_ = std::move(variable);
    if (const std::optional<std::size_t> row = selected_row(); row && isVisible()) {
        scroll_to(static_cast<int>(*row) * px(kTrackHeight), px(kTrackHeight));
    }
    update();
}

QString DriftMap::empty_note() const {
    if (drift_) {
        return rows_.empty() ? "No variable is listed. Slots and counters are hidden unless ticked."
                             : QString();
    }
    if (session().run() == nullptr ||
        std::ranges::count(session().run()->saves, SaveState::Complete, &Save::state) < 2) {
        return "Drift needs two complete saves.";
    }
    if (session().location_of(session().run()->folder).is_remote) {
        return "These values are not downloaded yet.";
    }
    return session().scans().is_halted() ? "Reading the saves was stopped." : "Reading the saves…";
}

std::vector<Plot::Zoomable> DriftMap::zoomables() {
    return {{.zoom = &axis_->zoom(), .scale = axis_->scale(width())}};
}

QRect DriftMap::field() const {
    const Range across = axis_->scale(width()).pixels;
    return {static_cast<int>(across.low), 0, static_cast<int>(across.length()), height() - px(30)};
}

QRect DriftMap::row_rect(std::size_t row) const {
    return {field().left(), (static_cast<int>(row) * px(kTrackHeight)) - scrolled(), field().width(),
            px(kTrackHeight) - 1};
}

QRect DriftMap::cell_rect(std::size_t row, std::size_t column) const {
    const std::optional<std::size_t> save = saves_[column];
    if (!save) {
        return {};
    }
    const Range span = axis_->span_of(*save);
    const auto x = [this](double position) {
        return static_cast<int>(std::lround(
            std::clamp(axis_->scale(width()).pixel(position), field().left() - 2.0, width() + 0.0)));
    };
    const int length = x(span.high) - x(span.low);
    return {x(span.low), row_rect(row).top(), length > 4 ? length - 1 : std::max(1, length),
            row_rect(row).height()};
}

QPoint DriftMap::point_of(std::string_view variable, std::string_view save) const {
    const auto row =
        static_cast<std::size_t>(std::ranges::find(rows_, variable, &Drift::Track::name) - rows_.begin());
    return cell_rect(row, drift_->column_of(save).value()).center();
}

std::optional<std::size_t> DriftMap::row_at(const QPoint& at) const {
    const auto row = static_cast<std::size_t>((at.y() + scrolled()) / px(kTrackHeight));
    return row < rows_.size() && at.y() <= field().bottom() ? std::optional(row) : std::nullopt;
}

std::optional<std::size_t> DriftMap::column_at(const QPoint& at) const {
    for (std::size_t column = 0; column < saves_.size() && at.x() >= field().left(); ++column) {
        if (const QRect cell = cell_rect(0, column); at.x() >= cell.left() && at.x() <= cell.right() + 1) {
            return column;
        }
    }
    return std::nullopt;
}

std::optional<std::size_t> DriftMap::selected_row() const {
    const auto found = std::ranges::find(rows_, current_, &Drift::Track::name);
    return found != rows_.end() ? std::optional<std::size_t>(found - rows_.begin()) : std::nullopt;
}

QString DriftMap::describe(const QPoint& at) const {
    const std::optional<std::size_t> row = row_at(at);
    if (!row) {
        return {};
    }
    const std::optional<std::size_t> column = column_at(at);
    return qstr(rows_[*row]->display_name) +
           (column ? "\n" + describe_cell(*drift_, *rows_[*row], *column) : QString());
}

void DriftMap::click(const QPoint& at) {
    if (const std::optional<std::size_t> row = row_at(at)) {
        choose(*row, column_at(at));
    }
}

void DriftMap::choose(std::size_t row, std::optional<std::size_t> column) {
    const Drift::Track& track = *rows_[row];
    go_to(track.name);
    if (column && *column > 0) {
        const std::size_t earlier = *column - std::max<std::size_t>(1, track.cells[*column].distance);
        Q_EMIT pair_chosen(drift_->columns[earlier].save, drift_->columns[*column].save, track.name);
    } else {
        session().select_named(track.name);
    }
}

void DriftMap::keyPressEvent(QKeyEvent* event) {
    if (!empty_note().isEmpty()) {
        event->ignore();
        return;
    }
    const std::optional<std::size_t> row = selected_row();
    switch (event->key()) {
        case Qt::Key_Up: choose(row > 0 ? *row - 1 : 0, std::nullopt); break;
        case Qt::Key_Down: choose(row ? std::min(*row + 1, rows_.size() - 1) : 0, std::nullopt); break;
        case Qt::Key_Left: session().step_through_saves(-1); break;
        case Qt::Key_Right: session().step_through_saves(1); break;
        case Qt::Key_Return:
        case Qt::Key_Enter:
            choose(row.value_or(0),
                   drift_->column_of(session().save() != nullptr ? session().save()->name : ""));
            break;
        default: Plot::keyPressEvent(event);
    }
}

void DriftMap::offer_restore(QMenu& menu, const QPoint& at) {
    const std::optional<std::size_t> row = row_at(at) ? row_at(at) : selected_row();
    const Save* base = session().save();
    if (!row || base == nullptr) {
        return;
    }
    Changes* changes = &session().changes();
    const std::string name = rows_[*row]->name;
    menu.addSeparator();
    const std::optional<std::size_t> column = row_at(at) ? column_at(at) : std::nullopt;
    if (const Save* source = column ? session().run()->find(drift_->columns[*column].save) : nullptr;
        source != nullptr && source != base) {
        menu.addAction(
            without_mnemonics(qformat("Restore it in %1 from %2…", base->label, source->label)), changes,
            [changes, name, base = *base, from = CheckpointName{source->path, source->name}] {
                changes->ask_to_restore({base.path, base.name}, {.source = from, .targets = {name}});
            });
    } else {
        menu.addAction("&Restore from another save…", changes,
                       [changes, name] { changes->ask_to_restore({name}); });
    }
}

void DriftMap::add_to_menu(QMenu& menu, const QPoint& at) {
    if (drift_) {
        add_table_exports(menu, this, session(), "drift", [drift = drift_] { return drift_table(*drift); });
        offer_restore(menu, at);
    }
}

void DriftMap::draw(QPainter& painter) const {
    const auto first = static_cast<std::size_t>(scrolled() / px(kTrackHeight));
    const std::size_t end =
        std::min(rows_.size(), first + static_cast<std::size_t>(field().height() / px(kTrackHeight)) + 2);
    const std::optional<std::size_t> selected = selected_row();
    for (std::size_t row = first; row < end; ++row) {
        const QRect line = row_rect(row);
        painter.setClipRect(0, 0, width(), field().height());
        if (row == selected) {
            painter.fillRect(0, line.top(), line.left(), line.height(), theme().selection);
            painter.fillRect(0, line.top(), hasFocus() ? 2 : 0, line.height(), theme().accent);
        }
        const QRect room(px(16), line.top(), line.left() - px(24), line.height());
        const TextStyle style{.strong = row == selected};
        draw_text(painter, room,
                  fitted_name(
                      [this](int each) { return qstr(rows_[static_cast<std::size_t>(each)]->display_name); },
                      static_cast<int>(row), static_cast<int>(rows_.size()), style.font(), room.width()),
                  style);
        painter.setClipRect(field());
        draw_row(painter, row);
    }
    const std::optional<std::size_t> column =
        drift_->column_of(session().save() != nullptr ? session().save()->name : "");
    if (selected && column) {
        draw_selection_outline(painter, QRectF(cell_rect(*selected, *column)).adjusted(1, 1, -1, -1));
    }
    painter.setClipping(false);
    draw_key(painter);
}

void DriftMap::draw_row(QPainter& painter, std::size_t row) const {
    const Drift::Track& track = *rows_[row];
    for (std::size_t column = 0; column < track.cells.size(); ++column) {
        if (saves_[column]) {
            draw_cell(painter, cell_rect(row, column), track, column);
        }
    }
    if (track.is_frozen() && std::ranges::all_of(track.cells, [](const Drift::Cell& cell) {
            return cell.is_read() && cell.not_finite == 0;
        })) {
        QRect band = cell_rect(row, 0).united(cell_rect(row, track.cells.size() - 1));
        painter.fillRect(band, theme().over_surface(theme().faint, 0.3F));
        band.setLeft(band.left() + px(10));
        band.setLeft(band.left() + px(8) +
                     draw_text(painter, band, "Frozen", {.type = Type::Small, .strong = true}));
        draw_text(painter, band, drift_->is_complete ? "the same in every save" : "so far", kLabelStyle);
    }
}

void DriftMap::draw_cell(QPainter& painter, const QRect& rect, const Drift::Track& track,
                         std::size_t column) const {
    const Drift::Cell& cell = track.cells[column];
    QColor colour = theme().surface;
    QString word;
    if (cell.state == State::Unreadable) {
        draw_hatching(painter, rect);
        return;
    }
    if (cell.not_finite > 0) {
        colour =
            column == first_broken_ ? theme().not_finite : theme().over_surface(theme().not_finite, 0.35F);
        word = qformat("%1 NaN", cell.not_finite);
        word = text_width(word, kLabelStyle) + px(6) <= rect.width() ? word : "NaN";
    } else if (cell.is_huge) {
        colour = theme().warning;
        word = "huge";
    } else if (cell.state == State::Changed) {
        colour = QColor(sequential(std::isnan(cell.change) ? 1
                                                           : std::log(cell.change / changes_.low) /
                                                                 std::log(changes_.high / changes_.low)));
        word = std::isnan(cell.change) ? "changed" : qstr(percent_text(cell.change));
    } else if (cell.state == State::Same) {
        colour = theme().over_surface(theme().faint, 0.3F);
        word = "same";
    } else if (cell.state == State::First) {
        colour = theme().over_surface(theme().faint, 0.12F);
        word = track.is_reshaped_in(column) ? "reshaped" : "new";
        word = column == 0 ? QString() : word;
    }
    painter.fillRect(rect, colour);
    if (rect.width() > px(28) && text_width(word, kLabelStyle) + px(6) <= rect.width()) {
        draw_text(painter, rect, word, font_of(Type::Small), text_on(colour), Qt::AlignHCenter);
    }
}

void DriftMap::draw_key(QPainter& painter) const {
    QRect room(field().left(), field().bottom() + px(4), field().width(), px(24));
    const auto say = [&](const QString& text, int gap) {
        room.setLeft(room.left() + draw_text(painter, room, text, kLabelStyle) + px(gap));
    };
    const auto swatch = [&](int length) {
        const QRect rect(room.left(), room.center().y() - px(3), px(length), px(8));
        room.setLeft(rect.right() + px(7));
        return rect;
    };
    say(qstr(percent_text(changes_.low)), 6);
    draw_colour_bar(painter, swatch(160), sequential, 0);
    say(qformat("%1, log scale", percent_text(changes_.high)), 20);
    painter.fillRect(swatch(14), theme().not_finite);
    say("first NaN or Inf", 14);
    painter.fillRect(swatch(14), theme().over_surface(theme().not_finite, 0.35F));
    say("later", 14);
    draw_hatching(painter, swatch(14));
    say("cannot be read", 0);
}

}  // namespace ckptscope::ui
