#include "ui/plots/norms_plot.h"

#include <algorithm>
#include <cmath>

#include "ui/plots/colours.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

NormsPlot::NormsPlot(Session& session, const QString& name, std::string noun)
    : Plot(session, name), noun_(std::move(noun)) {
    setMinimumSize(px(140), px(76));
}

void NormsPlot::show_norms(LineNorms norms, Labeller label, bool by_key) {
    if (norms.largest.empty()) {
        show_note(qformat(norms.not_finite > 0 ? "NaN or Inf in %1." : "The norms of all %1 are zero.",
                          count_of(norms.not_finite > 0 ? norms.not_finite : norms.count, noun_)));
        return;
    }
    show_note({});
    norms_ = std::move(norms);
    label_ = std::move(label);
    by_key_ = by_key;
}

void NormsPlot::show_note(const QString& note) {
    norms_ = {};
    note_ = note;
    setAccessibleDescription(note);
    update();
}

QString NormsPlot::remark() const {
    if (norms_.largest.empty()) {
        return {};
    }
    if (norms_.not_finite > 0) {
        return qformat("%1 with NaN", norms_.not_finite);
    }
    if (norms_.outliers == norms_.largest.size()) {  // Only the largest are listed, so there may be more.
        return qformat("%1+ outliers", norms_.outliers);
    }
    return norms_.outliers == 0 ? "no outliers" : qstr(count_of(norms_.outliers, "outlier"));
}

QRect NormsPlot::field() const {
    const int labels = text_width(tick_text(norms_.largest.front().l2, 2), kLabelStyle);
    return rect().adjusted(px(24) + std::max(labels, px(20)), px(10), -px(16), -px(22));
}

Scale NormsPlot::up() const {
    return {.values = {.low = 0, .high = norms_.largest.front().l2},
            .pixels = {.low = field().bottom() + 1.0, .high = field().top() + 0.0}};
}

double NormsPlot::x_of(std::size_t stretch) const {
    const QRect room = field();
    return room.left() +
           (room.width() * (static_cast<double>(stretch) + 0.5) / static_cast<double>(norms_.profile.size()));
}

std::size_t NormsPlot::stretch_of(std::int64_t index) const {
    return static_cast<std::size_t>(index) * norms_.profile.size() / norms_.count;
}

std::optional<QPointF> NormsPlot::point_of(std::size_t rank) const {
    if (rank >= norms_.outliers) {
        return std::nullopt;
    }
    const LineNorms::Entry& entry = norms_.largest[rank];
    // A key does not say where its row is, but the row's norm is the peak of its stretch.
    const std::size_t stretch =
        by_key_
            ? static_cast<std::size_t>(std::ranges::find(norms_.profile, entry.l2) - norms_.profile.begin())
            : stretch_of(entry.index);
    return stretch < norms_.profile.size() ? std::optional(QPointF(x_of(stretch), up().pixel(entry.l2)))
                                           : std::nullopt;
}

const LineNorms::Entry* NormsPlot::outlier_at(const QPoint& at) const {
    const LineNorms::Entry* nearest = nullptr;
    double least = px(12);
    for (std::size_t rank = 0; rank < norms_.outliers; ++rank) {
        if (const std::optional<QPointF> point = point_of(rank);
            point && QLineF(*point, at).length() < least) {
            least = QLineF(*point, at).length();
            nearest = &norms_.largest[rank];
        }
    }
    return nearest;
}

void NormsPlot::click(const QPoint& at) {
    if (const LineNorms::Entry* entry = outlier_at(at)) {
        Q_EMIT line_chosen(entry->index);
    }
}

QString NormsPlot::describe(const QPoint& at) const {
    const auto name_of_line = [this](std::int64_t index) {
        const QString token = token_of(index);
        return (by_key_ ? QString("key") : qstr(noun_)) + " " + QString::number(index) +
               (token.isEmpty() ? token : ", " + token);
    };
    if (const LineNorms::Entry* entry = outlier_at(at)) {
        return qformat("%1\nL2 %2, %3 times the median", name_of_line(entry->index), tick_text(entry->l2, 4),
                       tick_text(entry->l2 / norms_.median, 3));
    }
    if (!note_.isEmpty() || at.x() < field().left() || at.x() > field().right()) {
        return {};
    }
    const std::size_t stretches = norms_.profile.size();
    const std::size_t stretch = static_cast<std::size_t>(at.x() - field().left()) * stretches /
                                static_cast<std::size_t>(field().width());
    const QString norm = tick_text(norms_.profile[stretch], 4);
    if (stretches == norms_.count && !by_key_) {
        return qformat("%1\nL2 %2", name_of_line(static_cast<std::int64_t>(stretch)), norm);
    }
    const auto start_of = [&](std::size_t each) {
        return ((each * norms_.count) + stretches - 1) / stretches;
    };
    return qformat("%1s %2 – %3\nlargest L2 %4", noun_, QString::number(start_of(stretch)),
                   QString::number(start_of(stretch + 1) - 1), norm);
}

void NormsPlot::draw(QPainter& painter) const {
    const QRect room = field();
    const Scale scale = up();
    for (const double tick : scale.ticks(px(22))) {
        draw_grid_line(painter, room, scale.pixel(tick), tick_text(tick, 3));
    }
    const QColor pale = theme().over_surface(QColor(sequential(0.55)), 0.5F);
    const double pitch = room.width() / static_cast<double>(norms_.profile.size());
    const double width = pitch < 4 ? std::max(pitch, 1.0) : pitch - 1;
    for (std::size_t stretch = 0; stretch < norms_.profile.size(); ++stretch) {
        const double top = scale.pixel(norms_.profile[stretch]);
        painter.fillRect(QRectF(x_of(stretch) - (width / 2), top, width, scale.pixels.low - top), pale);
    }
    for (const std::int64_t index : by_key_ ? std::vector<std::int64_t>() : norms_.first_not_finite) {
        painter.fillRect(QRectF(x_of(stretch_of(index)) - 0.5, room.top(), 1, room.height()),
                         theme().not_finite);
    }
    draw_axis(painter);
    draw_outliers(painter);
}

void NormsPlot::draw_axis(QPainter& painter) const {
    const QRect line(field().left(), field().bottom() + px(4), field().width(), px(16));
    const QString median = "median " + tick_text(norms_.median, 2);
    const QString last = QString::number(norms_.count - 1);
    const int first_width = draw_text(painter, line, "0", kLabelStyle);
    const int last_width = draw_text(painter, line, last, kLabelStyle, Qt::AlignRight);
    draw_text(painter, line.adjusted(first_width + px(4), 0, -last_width - px(4), 0), median, kLabelStyle,
              Qt::AlignHCenter);
}

void NormsPlot::draw_outliers(QPainter& painter) const {
    constexpr std::size_t kMostLabels = 5;
    const TextStyle style{.type = Type::Small, .tone = Tone::Accent};
    const QRect room = field();
    std::vector<std::pair<QPoint, std::int64_t>> marks;
    std::vector<QRect> taken;
    for (std::size_t rank = 0; rank < norms_.outliers; ++rank) {
        if (const std::optional<QPointF> point = point_of(rank)) {
            const QPoint head = marks.emplace_back(point->toPoint(), norms_.largest[rank].index).first;
            painter.fillRect(head.x(), head.y(), 1, room.bottom() + 1 - head.y(), QColor(sequential(0.5)));
            taken.emplace_back(head - QPoint(px(3), px(3)), QSize(px(6), px(6)));
        }
    }
    for (std::size_t rank = 0; const auto& [head, index] : marks) {
        draw_icon(painter, QPointF(head) + QPointF(0.5, 0), Icon::Ring, Tone::Plain);
        const QString token = token_of(index);
        const QString text = token.isEmpty() ? QString::number(index) : token;
        const int width = std::min(text_width(text, style), px(90));
        // A label goes to the right of its mark, or else to the left. The larger outlier keeps its label.
        for (const int left : {head.x() + px(7), head.x() - px(6) - width}) {
            const QRect box(left, head.y() - px(7), width, px(14));
            if (rank < kMostLabels && box.left() >= room.left() && box.right() < this->width() &&
                std::ranges::none_of(taken, [&box](const QRect& other) { return other.intersects(box); })) {
                painter.fillRect(box, theme().surface);
                draw_text(painter, taken.emplace_back(box), text, style);
                break;
            }
        }
        ++rank;
    }
}

}  // namespace ckptscope::ui
