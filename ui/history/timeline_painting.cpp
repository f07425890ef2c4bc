// How the timeline is drawn.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "ui/history/timeline.h"
#include "ui/session/scan_results.h"

namespace ckptscope::ui {
namespace {

constexpr int kTimelineLabelHeight = 16;

/// Adds `room` to `taken`, unless it overlaps one of them.
bool claim_label_room(std::vector<QRect>& taken, const QRect& room) {
    const bool is_free =
        std::ranges::none_of(taken, [&room](const QRect& other) { return other.intersects(room); });
    if (is_free) {
        taken.push_back(room);
    }
    return is_free;
}

void shade_timeline(QPainter& painter, const QRect& room, Tone tone) {
    QColor wash = theme().of(tone);
    wash.setAlphaF(0.12F);
    painter.fillRect(room, wash);
}

}  // namespace

void Timeline::draw(QPainter& painter) const {
    std::vector<QRect> taken;
    draw_bands(painter);
    for (std::size_t index = 0; const Chart& chart : charts_->all()) {
        const QRect room = field_of(index);
        const CurveFrame frame = chart.frame_in(room, *axis_, scale());
        painter.fillRect(room.left(), room.bottom(), room.width(), 1, theme().edge);
        chart.draw(painter, frame);
        if (const Curve* curve = chart.own_curve()) {
            draw_divergence(painter, *curve, room, taken);
        }
        if (index++ == 0) {
            draw_spike(painter, frame, taken);
        }
    }
    draw_band_labels(painter, taken);
    draw_saves(painter, taken);
    draw_increments(painter, taken);
    draw_ticks(painter, taken);
}

void Timeline::draw_bands(QPainter& painter) const {
    std::vector<Range> shaded;
    for (const Band& band : bands_) {
        if (std::ranges::count(shaded, band.places) == 0) {
            shaded.push_back(band.places);
            shade_timeline(painter, rect_of(band), band.tone);
        }
    }
}

void Timeline::draw_band_labels(QPainter& painter, std::vector<QRect>& taken) const {
    for (const Band& band : bands_) {
        const QRect room = rect_of(band);
        const TextStyle style{.type = Type::Small, .tone = band.tone, .strong = true};
        // A label that is wider than its band has one word in each line.
        const QStringList lines = text_width(band.label, style) + px(6) <= room.width()
                                      ? QStringList{band.label}
                                      : band.label.split(' ');
        int widest = 0;
        for (const QString& line : lines) {
            widest = std::max(widest, text_width(line, style));
        }
        const int pitch = px(13);
        QRect label(std::min(room.center().x() - (widest / 2), width() - widest - px(4)), room.top() + px(4),
                    widest, pitch * static_cast<int>(lines.size()));
        while (label.bottom() < room.bottom() &&
               !claim_label_room(taken, label.adjusted(-px(3), 0, px(3), 0))) {
            label.translate(0, px(4));
        }
        if (room.isEmpty() || label.bottom() >= room.bottom()) {
            continue;
        }
        // Curves may cross the label, so they are dimmed behind it.
        QColor backing = theme().over_surface(theme().of(band.tone), 0.12F);
        backing.setAlphaF(0.8F);
        painter.fillRect(label, backing);
        label.setHeight(pitch);
        for (const QString& line : lines) {
            draw_text(painter, label, line, style, Qt::AlignHCenter);
            label.translate(0, pitch);
        }
    }
}

void Timeline::draw_divergence(QPainter& painter, const Curve& curve, const QRect& room,
                               std::vector<QRect>& taken) const {
    const std::optional<ScalarSeries::Point>& start = curve.divergence();
    if (!start || start->position > axis_->positions_in_view().high) {
        return;
    }
    QRect region = room;
    region.setLeft(std::max(room.left(), point_at(axis_->place_of(start->position)).x()));
    shade_timeline(painter, region, Tone::NotFinite);
    painter.fillRect(region.left(), region.top(), 1, region.height(), theme().not_finite);
    const QString text = qformat("%1 from %2 %3", value_text(start->value), session().run()->unit,
                                 rounded_text(start->position));
    const TextStyle style{.type = Type::Small, .tone = Tone::NotFinite, .strong = true};
    const int width = text_width(text, style);
    const int left = width + px(12) <= region.width() ? region.left() + px(8) : region.left() - px(8) - width;
    taken.emplace_back(left, region.top() + px(2), width, px(kTimelineLabelHeight));
    draw_text(painter, taken.back(), text, style);
}

void Timeline::draw_spike(QPainter& painter, const CurveFrame& frame, std::vector<QRect>& taken) const {
    if (!spike_) {
        return;
    }
    QPoint at = frame.point_of(*spike_).toPoint();
    at.setY(std::max(at.y(), frame.field.top() + px(4)));
    if (!frame.field.contains(at)) {
        return;
    }
    draw_icon(painter, at, Icon::Dot, Tone::Warning);
    const QString text = qformat("%1 at %2 %3", value_text(spike_->value, 3), session().run()->unit,
                                 rounded_text(spike_->position));
    const TextStyle style{.type = Type::Small, .tone = Tone::Warning, .strong = true};
    const int width = text_width(text, style);
    const int left = at.x() - width - px(8) >= frame.field.left() ? at.x() - width - px(8) : at.x() + px(8);
    if (const QRect room(left, at.y() - px(10), width, px(kTimelineLabelHeight));
        claim_label_room(taken, room)) {
        draw_text(painter, room, text, style);
    }
}

void Timeline::draw_saves(QPainter& painter, std::vector<QRect>& taken) const {
    const Run& run = *session().run();
    const QRect room = field();
    const QString title = axis_->is_in_steps() ? qformat("Saves, by %1", run.unit) : "Saves, in order";
    draw_text(painter, {px(16), room.bottom() + px(8), room.left() - px(24), px(18)},
              axis_->is_stretched() ? title + ", not to scale" : title, kLabelStyle);
    if (const Save* increment = session().increment()) {
        draw_save_label(painter, *increment, point_of(*increment).x(), taken);
    }
    // If labels overlap, prefer the open save, then the resume save and saves with a status, then whole
    // passes.
    std::vector<std::size_t> order(run.saves.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<SaveStatus> statuses;
    std::ranges::transform(run.saves, std::back_inserter(statuses), [this](const Save& save) {
        return SaveStatus::of(save, session().scans().diagnosis().get());
    });
    const Save* open = session().save();
    std::ranges::stable_sort(order, {}, [&](std::size_t index) {
        return std::tuple(&run.saves[index] != open, run.resume != run.saves[index].name,
                          statuses[index].word.isEmpty(),
                          axis_->positions()[index] != std::floor(axis_->positions()[index]));
    });
    std::erase_if(order,
                  [&](std::size_t index) { return !room.adjusted(0, 0, 1, 0).contains(point_of(index)); });
    for (const std::size_t index : order) {
        draw_save_label(painter, run.saves[index], point_of(index).x(), taken);
    }
    // Draw in reverse order, so that the important icons are on top.
    for (const std::size_t index : std::views::reverse(order)) {
        const SaveStatus& status = statuses[index];
        const bool is_plain = status.icon == Icon::None;
        draw_icon(painter, QPointF(point_of(index)) + QPointF(0.5, 0.5), is_plain ? Icon::Dot : status.icon,
                  is_plain ? Tone::Plain : status.tone);
    }
}

void Timeline::draw_save_label(QPainter& painter, const Save& save, int x, std::vector<QRect>& taken) const {
    const bool is_open = &save == session().save_or_increment();
    const TextStyle style{.tone = save.is_increment() && !is_open ? Tone::Muted : Tone::Plain,
                          .strong = is_open};
    const int length = std::min(text_width(qstr(save.label), style) + px(12), px(150));
    const QRect room(std::min(x - (length / 2), width() - length - px(3)), field().bottom() + px(8), length,
                     px(18));
    if (x < field().left() || x > field().right() + 1 || !claim_label_room(taken, room)) {
        return;
    }
    if (is_open) {
        draw_panel(painter, room, QPen(theme().accent, hasFocus() ? 2 : 1), theme().selection, px(4));
    }
    draw_text(painter, room, qstr(save.label), style, Qt::AlignHCenter);
}

/// Each increment is joined to its base by a line.
void Timeline::draw_increments(QPainter& painter, std::vector<QRect>& taken) const {
    const Run& run = *session().run();
    const QRect room = field().adjusted(0, 0, 1, 1);
    for (const Save& increment : run.increments) {
        if (const Save* base = run.find(increment.base)) {
            const QPoint from = point_of(static_cast<std::size_t>(base - run.saves.data()));
            painter.fillRect(QRect(from + QPoint(px(5), -1), point_of(increment) + QPoint(0, 1)) & room,
                             theme().faint);
        }
    }
    for (const Save& increment : std::views::reverse(run.increments)) {
        if (const QPoint at = point_of(increment); room.contains(at)) {
            draw_icon(painter, QPointF(at) + QPointF(0.5, 0.5), Icon::Ring,
                      increment.state == SaveState::Complete ? Tone::Plain : Tone::Warning);
            draw_save_label(painter, increment, at.x(), taken);
        }
    }
}

/// Labels the steps where no save does.
void Timeline::draw_ticks(QPainter& painter, std::vector<QRect>& taken) const {
    if (!axis_->is_in_steps()) {
        return;
    }
    const int top = has_row_of_steps_ ? px(2) : field().bottom() + px(8);
    if (has_row_of_steps_) {
        draw_text(painter, {0, top, field().left() - px(20), px(18)}, qstr(session().run()->unit),
                  kLabelStyle, Qt::AlignRight);
    }
    const Scale steps{.values = axis_->positions_in_view(), .pixels = scale().pixels};
    for (const double tick : steps.ticks(px(90), 1)) {
        const QString text = tick_text(tick);
        const int length = text_width(text, kLabelStyle);
        const QRect room(point_at(axis_->place_of(tick)).x() - (length / 2), top, length, px(18));
        if (tick >= 0 && room.right() < width() - px(2) &&
            claim_label_room(taken, room.adjusted(-px(16), 0, px(16), 0))) {
            draw_text(painter, room, text, kLabelStyle);
        }
    }
}

}  // namespace ckptscope::ui
