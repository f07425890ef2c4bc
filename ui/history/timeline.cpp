#include "ui/history/timeline.h"

#include <QKeyEvent>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "ui/session/scan_results.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr int kLine = 17;

}  // namespace

Timeline::Timeline(Session& session, RunAxis& axis) : Plot(session, "Timeline"), axis_(&axis) {
    setMinimumHeight(px(190));
    connect(&axis, &RunAxis::moved, this, qOverload<>(&QWidget::update));
}

void Timeline::show_curve(ScalarSeries series) {
    show_note({});
    curve_.emplace(std::move(series));
}

void Timeline::show_violins(ViolinPlot violins) {
    show_note({});
    violins_ = std::move(violins);
}

void Timeline::show_note(const QString& note) {
    curve_.reset();
    violins_.reset();
    note_ = note;
    update();
}

QString Timeline::empty_note() const {
    return axis_->positions().empty() ? "This checkpoint is not part of a run." : QString();
}

std::vector<Plot::Zoomable> Timeline::zoomables() {
    return {{.zoom = &axis_->zoom(), .scale = scale()}};
}

QRect Timeline::field() const {
    const Range across = scale().pixels;
    return {static_cast<int>(across.low), px(24), static_cast<int>(across.length()),
            height() - px(24 + (3 * kLine) + 16)};
}

QPoint Timeline::point_at(double position) const {
    return {static_cast<int>(std::lround(std::clamp(scale().pixel(position), -1e6, 1e6))), field().bottom()};
}

const Save* Timeline::increment_near(int x) const {
    const std::vector<Save>& all = session().run()->increments;
    const auto distance = [this, x](const Save& each) { return std::abs(point_of(each).x() - x); };
    const auto nearest = std::ranges::min_element(all, {}, distance);
    const std::optional<std::size_t> save = save_near(x);
    return nearest != all.end() && distance(*nearest) <= px(20) &&
                   (!save || distance(*nearest) < std::abs(point_of(*save).x() - x))
               ? &*nearest
               : nullptr;
}

std::optional<std::size_t> Timeline::present_save() const {
    const Save* save = session().save();
    return save != nullptr ? std::optional<std::size_t>(save - session().run()->saves.data()) : std::nullopt;
}

std::optional<std::size_t> Timeline::save_near(int x) const {
    const std::size_t nearest = axis_->save_nearest(scale().value(x));
    return std::abs(point_of(nearest).x() - x) <= px(40) ? std::optional(nearest) : std::nullopt;
}

QString Timeline::describe(const QPoint& at) const {
    const Run& run = *session().run();
    if (curve_ && at.y() < field().bottom() - px(10)) {
        const ScalarSeries::Point& point = curve_->nearest(scale().value(at.x()));
        return qformat("%1 %2\nat %3 %4", curve_->logged().name, value_text(point.value), run.unit,
                       rounded_text(point.position));
    }
    if (const Save* increment = increment_near(at.x())) {
        return describe_save(*increment) +
               (increment->base.empty() ? "" : "\n" + qformat("An increment on %1", increment->base));
    }
    const std::optional<std::size_t> index = save_near(at.x());
    return index ? (describe_save(run.saves[*index]) + "\n" + (violins_ ? violins_->describe(*index) : ""))
                       .trimmed()
                 : QString();
}

void Timeline::click(const QPoint& at) {
    if (const Save* increment = increment_near(at.x())) {
        session().show(*session().item(), increment->name);
    } else if (const std::optional<std::size_t> index = save_near(at.x())) {
        session().show(*session().item(), session().run()->saves[*index].name);
    }
}

void Timeline::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right) {
        session().step_through_saves(event->key() == Qt::Key_Left ? -1 : 1);
    } else {
        Plot::keyPressEvent(event);
    }
}

QString Timeline::time_format() const {
    std::vector<Time> times;
    for (const Save& save : session().run()->saves) {
        if (save.time) {
            times.push_back(*save.time);
        }
    }
    const auto span = times.empty() ? Time::duration() : std::ranges::max(times) - std::ranges::min(times);
    if (times.size() < 2 || span > std::chrono::hours(20)) {
        return "MMM d HH:mm";
    }
    return span < std::chrono::minutes(2) * times.size() ? "HH:mm:ss" : "HH:mm";
}

void Timeline::draw(QPainter& painter) const {
    const QRect room = field();
    if (const std::optional<std::size_t> present = present_save();
        present || session().increment() != nullptr) {
        const QRect band((present ? point_of(*present) : point_of(*session().increment())).x() - px(38),
                         room.top(), px(76), height() - room.top() - px(4));
        painter.fillRect(band & QRect(room.left(), 0, width(), height()), theme().selection);
        if (hasFocus()) {
            painter.fillRect(QRect(band.left(), band.bottom() - 1, band.width(), 2), theme().accent);
        }
    }
    draw_ticks(painter);
    if (curve_) {
        draw_divergence(painter);
        curve_->draw(painter, room, scale(), is_logarithmic());
    } else if (violins_) {
        violins_->draw(painter, room, *axis_, scale());
        draw_text(painter, {px(16), room.bottom() + px(10), px(190), px(kLine)},
                  violins_->is_sample() ? "from a sample of each save" : QString(), kLabelStyle);
    } else {
        draw_empty_note(painter, room, note_);
    }
    draw_saves(painter);
}

void Timeline::draw_ticks(QPainter& painter) const {
    if (!axis_->is_in_steps()) {
        return;
    }
    for (const double tick : scale().ticks(px(90), 1)) {
        if (tick >= 0) {
            const int x = static_cast<int>(std::lround(scale().pixel(tick)));
            const QString text = tick_text(tick);
            if (x + (text_width(text, kLabelStyle) / 2) < width() - px(2)) {
                draw_text(painter, {x - px(45), px(2), px(90), px(16)}, text, kLabelStyle, Qt::AlignHCenter);
            }
            painter.fillRect(x, field().top() - px(3), 1, px(3), theme().edge);
        }
    }
}

void Timeline::draw_divergence(QPainter& painter) const {
    const std::optional<ScalarSeries::Point> start = curve_ ? curve_->divergence() : std::nullopt;
    if (!start || start->position > scale().values.high) {
        return;
    }
    QRect region = field();
    region.setLeft(static_cast<int>(scale().pixel(std::max(start->position, scale().values.low))));
    QColor wash = theme().not_finite;
    wash.setAlphaF(0.09F);
    painter.fillRect(region, wash);
    painter.fillRect(region.left(), region.top(), 1, region.height(), theme().not_finite);
    const QString text = qformat("%1 from %2 %3", value_text(start->value), session().run()->unit,
                                 rounded_text(start->position));
    const TextStyle style{.type = Type::Small, .tone = Tone::NotFinite, .strong = true};
    const int width = text_width(text, style);
    const int left = width + px(12) <= region.width() ? region.left() + px(8) : region.left() - px(8) - width;
    draw_text(painter, {left, region.top() + px(4), width, px(kLine)}, text, style);
}

void Timeline::draw_saves(QPainter& painter) const {
    const Run& run = *session().run();
    const QRect room = field();
    painter.fillRect(room.left(), room.bottom(), room.width(), 1, theme().edge);
    for (int top = room.bottom() + px(10);
         const QString title : {axis_->is_in_steps() ? "save" : "name", "time", "state"}) {
        draw_text(painter, {0, top, room.left() - px(8), px(kLine)}, title, kLabelStyle, Qt::AlignRight);
        top += px(kLine);
    }
    // If captions overlap, prefer the open save, then the resume save and saves with a status, then whole
    // passes.
    const std::optional<std::size_t> present = present_save();
    std::vector<std::size_t> order(run.saves.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<SaveStatus> statuses;
    std::ranges::transform(run.saves, std::back_inserter(statuses), [this](const Save& save) {
        return SaveStatus::of(save, session().scans().diagnosis().get());
    });
    std::ranges::stable_sort(order, {}, [&](std::size_t index) {
        return std::tuple(index != present, run.resume != run.saves[index].name,
                          statuses[index].word.isEmpty(),
                          axis_->positions()[index] != std::floor(axis_->positions()[index]));
    });
    const QString format = time_format();
    std::vector<QRect> taken;
    for (const std::size_t index : order) {
        const Save& save = run.saves[index];
        const QPoint at = point_of(index);
        if (at.x() < room.left() || at.x() > room.right()) {
            continue;
        }
        const int width = std::clamp(text_width(qstr(save.label), {.strong = true}) + px(8), px(72), px(150));
        const QRect caption(
            std::clamp(at.x() - (width / 2), room.left(), std::max(room.left(), this->width() - width)),
            room.bottom() + px(10), width, px(kLine));
        if (std::ranges::none_of(taken,
                                 [&caption](const QRect& other) { return other.intersects(caption); })) {
            taken.push_back(caption);
            draw_caption(painter, save, statuses[index], caption, format);
        }
    }
    draw_increments(painter, std::move(taken));
    // Draw in reverse order, so that the important icons are on top.
    for (const std::size_t index : std::views::reverse(order)) {
        if (const QPoint at = point_of(index); at.x() >= room.left() && at.x() <= room.right()) {
            const SaveStatus& status = statuses[index];
            const bool is_plain = status.icon == Icon::None;
            draw_icon(painter, QPointF(at) + QPointF(0.5, 0.5), is_plain ? Icon::Dot : status.icon,
                      is_plain ? Tone::Plain : status.tone);
        }
    }
}

/// Each increment is joined to its base by a line.
void Timeline::draw_increments(QPainter& painter, std::vector<QRect> taken) const {
    const Run& run = *session().run();
    const QRect room = field();
    for (const Save& increment : run.increments) {
        if (const Save* base = run.find(increment.base)) {
            const QPoint from = point_of(static_cast<std::size_t>(base - run.saves.data()));
            painter.fillRect(
                QRect(from - QPoint(0, 1), point_of(increment) + QPoint(0, 1)) & room.adjusted(0, 0, 0, 1),
                theme().faint);
        }
    }
    for (const Save& increment : std::views::reverse(run.increments)) {
        const QPoint at = point_of(increment);
        if (at.x() < room.left() || at.x() > room.right()) {
            continue;
        }
        painter.fillRect(QRect(at - QPoint(px(3), px(3)), QSize(px(6) + 1, px(6) + 1)), theme().surface);
        draw_icon(painter, QPointF(at) + QPointF(0.5, 0.5), Icon::Ring,
                  increment.state == SaveState::Complete ? Tone::Plain : Tone::Warning);
        const int width = text_width(qstr(increment.label), kLabelStyle) + px(8);
        const QRect caption(at.x() - (width / 2), room.bottom() + px(10), width, px(kLine));
        if (std::ranges::none_of(taken,
                                 [&caption](const QRect& other) { return other.intersects(caption); })) {
            taken.push_back(caption);
            draw_text(painter, caption, qstr(increment.label), kLabelStyle, Qt::AlignHCenter);
            draw_text(painter, caption.adjusted(-px(8), 2 * px(kLine), px(8), 2 * px(kLine)),
                      run.resume_increment == increment.name ? "applied" : QString(), kLabelStyle,
                      Qt::AlignHCenter);
        }
    }
}

void Timeline::draw_caption(QPainter& painter, const Save& save, const SaveStatus& status, const QRect& room,
                            const QString& time_format) const {
    draw_text(painter, room, qstr(save.label), {.strong = true}, Qt::AlignHCenter);
    if (save.time) {
        draw_text(painter, room.translated(0, px(kLine)), local_time(*save.time).toString(time_format),
                  kLabelStyle, Qt::AlignHCenter);
    }
    const bool is_resumed = session().run()->resume == save.name;
    const QRect last = room.translated(px(is_resumed ? 6 : 0), 2 * px(kLine));
    const int width = draw_text(painter, last, status.word.isEmpty() && is_resumed ? "resumes" : status.word,
                                {.type = Type::Small, .tone = status.tone, .strong = !status.word.isEmpty()},
                                Qt::AlignHCenter);
    if (is_resumed) {
        draw_icon(painter, QPointF(last.center().x() - (width / 2.0) - px(7), last.center().y() + 1),
                  Icon::Resume, Tone::Muted);
    }
}

}  // namespace ckptscope::ui
