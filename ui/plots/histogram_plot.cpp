#include "ui/plots/histogram_plot.h"

#include <algorithm>
#include <cmath>

#include "core/model/checkpoint/read_cost.h"
#include "core/model/results/statistics.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr std::size_t kBins = 64;
using Variables = std::vector<VariableRef>;

/// Empty if there is no finite value.
std::optional<Range> range_of(const Backend& backend, const Variables& variables, JobContext& job) {
    constexpr long double kFarthest = 8e307;  // So that high - low does not overflow.
    long double low = kFarthest;
    long double high = -kFarthest;
    for (const VariableRef& variable : variables) {
        const Statistics figures = backend.statistics_of(variable, job);
        low = std::fmin(low, figures.min);
        high = std::fmax(high, figures.max);
    }
    if (low > high) {
        return std::nullopt;
    }
    return Range{.low = static_cast<double>(std::max(low, -kFarthest)),
                 .high = static_cast<double>(std::min(high, kFarthest))};
}

std::vector<Histogram> count_in(const Backend& backend, const Variables& variables,
                                std::optional<Range> range, JobContext& job) {
    range = range ? range : range_of(backend, variables, job);
    std::vector<Histogram> histograms;
    for (const VariableRef& variable : range ? variables : Variables()) {
        histograms.push_back(
            backend.histogram(variable, Histogram::between(range->low, range->high, kBins), job));
    }
    return histograms;
}

}  // namespace

HistogramPlot::HistogramPlot(Session& session, const QString& name) : Plot(session, name) {
    setMinimumHeight(px(90));
    show_variables({}, {});
}

void HistogramPlot::show_variables(VariableRef variable, VariableRef before, const Histogram& known) {
    counting_.drop();
    whole_.clear();
    shown_.clear();
    note_.clear();
    if (!variable || !is_numeric(variable->dtype)) {
        note_ = variable ? "Only numbers have a histogram." : "There are no values to count.";
    }
    variables_ = {std::move(before), std::move(variable)};
    std::erase(variables_, VariableRef());
    if (!known.counts.empty() && std::isfinite(known.high - known.low)) {
        take({known});
    }
    view_changed();
}

void HistogramPlot::take(std::vector<Histogram> histograms) {
    shown_ = std::move(histograms);
    if (shown_.empty()) {
        note_ = "There is no finite value.";
    } else if (whole_.empty()) {
        whole_ = shown_;
        const Range all{.low = whole_[0].low, .high = whole_[0].high};
        zoom_.set_bounds(all, std::numeric_limits<double>::min() * 1e9);
        zoom_.reset();
    }
    update();
}

void HistogramPlot::view_changed() {
    counting_.drop();
    update();
    if (!whole_.empty() && zoom_.shows_all()) {
        shown_ = whole_;
    } else if (isVisible() && note_.isEmpty()) {
        ReadCost cost;
        for (const VariableRef& variable : variables_) {
            cost = cost + read_cost(variable.get());
        }
        download_ = session().download_for_selection("Histogram", cost);
        counting_.start(
            {"Counting values", download_},
            session().backend_call(count_in, variables_,
                                   whole_.empty() ? std::nullopt : std::optional(zoom_.view())),
            [this](std::vector<Histogram> histograms) { take(std::move(histograms)); },
            [this](const Error& error) {
                note_ = whole_.empty() ? as_sentence(error) : QString();
                update();
            });
    }
}

QString HistogramPlot::empty_note() const {
    return note_.isEmpty() && shown_.empty() ? download_.note("Counting…") : note_;
}

QRect HistogramPlot::field() const {
    return rect().adjusted(px(56), px(10), -px(20), -px(26));
}

Scale HistogramPlot::scale() const {
    return {.values = zoom_.view(), .pixels = {.low = field().left() + 0.0, .high = field().right() + 1.0}};
}

std::vector<Plot::Zoomable> HistogramPlot::zoomables() {
    return {{.zoom = &zoom_, .scale = scale()}};
}

QString HistogramPlot::describe(const QPoint& at) const {
    const Histogram& bins = shown_.front();
    const double position =
        (scale().value(at.x()) - bins.low) / (bins.high - bins.low) * static_cast<double>(bins.counts.size());
    if (position >= 0 && position < static_cast<double>(bins.counts.size())) {
        const auto bin = static_cast<std::size_t>(position);
        const QString counts = shown_.size() == 1
                                   ? qstr(count_of(bins.counts[bin], "value"))
                                   : qformat("%1 in A, %2 in B", bins.counts[bin], shown_[1].counts[bin]);
        return qformat("%1 to %2\n%3", rounded_text(bins.edge(bin)), rounded_text(bins.edge(bin + 1)),
                       counts);
    }
    return {};
}

void HistogramPlot::draw(QPainter& painter) const {
    const QRect room = field();
    std::uint64_t most = 1;
    for (const Histogram& histogram : shown_) {
        most = std::max(most, std::ranges::max(histogram.counts));
    }
    const auto height_of = [this](std::uint64_t count) {
        return is_logarithmic() ? std::log10(static_cast<double>(count)) : static_cast<double>(count);
    };
    const Scale up{.values = {.low = is_logarithmic() ? -0.3 : 0, .high = std::max(height_of(most), 1.0)},
                   .pixels = {.low = room.bottom() + 1.0, .high = room.top() + 0.0}};
    draw_axes(painter, up);
    painter.setClipRect(room.adjusted(-1, -1, 1, 1));
    for (const Histogram& histogram : shown_) {
        const auto x = [&](std::size_t edge) {
            return std::round(std::clamp(scale().pixel(histogram.edge(edge)), -1e4, 1e4));
        };
        QPolygonF outline = {{x(0), up.pixels.low}};
        for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
            // A count of one must stay visible next to millions.
            const double y = histogram.counts[bin] == 0
                                 ? up.pixels.low
                                 : std::min(up.pixel(height_of(histogram.counts[bin])), up.pixels.low - 2);
            outline << QPointF(x(bin), y) << QPointF(x(bin + 1), y);
        }
        outline << QPointF(outline.back().x(), up.pixels.low);
        if (&histogram == &shown_.front()) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(shown_.size() == 1 ? theme().scope(kScopeColours)
                                                : theme().scope(kScopeColours, true));
            painter.drawPolygon(outline);
        } else {
            painter.setPen(QPen(theme().text, 1));
            painter.drawPolyline(outline);
        }
    }
}

void HistogramPlot::draw_axes(QPainter& painter, const Scale& up) const {
    const QRect room = field();
    for (const double tick : up.ticks(px(30), 1)) {
        const double count = is_logarithmic() ? std::round(std::pow(10, tick)) : tick;
        draw_grid_line(painter, room, up.pixel(tick),
                       count < 1e6 ? tick_text(count) : tick_text(count / 1e6) + " M");
    }
    painter.fillRect(room.left(), room.bottom() + 1, room.width(), 1, theme().edge);
    int widest = 0;
    for (const double tick : scale().ticks(px(30))) {
        widest = std::max(widest, text_width(tick_text(tick), kLabelStyle));
    }
    for (const double tick : scale().ticks(widest + px(16))) {
        draw_text(painter,
                  {static_cast<int>(scale().pixel(tick)) - px(70), room.bottom() + px(5), px(140), px(16)},
                  tick_text(tick), kLabelStyle, Qt::AlignHCenter);
    }
}

}  // namespace ckptscope::ui
