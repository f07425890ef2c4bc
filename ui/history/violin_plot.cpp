#include "ui/history/violin_plot.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ui/style/painting.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

ViolinPlot ViolinPlot::read(const Backend& backend, const Run& run, const std::string& variable,
                            JobContext& job) {
    constexpr std::size_t kMostSaves = 60;
    constexpr std::uint64_t kMostValues = 65'536;
    constexpr std::size_t kBins = 40;
    constexpr double kFarthest = 7e307;
    ViolinPlot result;
    std::vector<std::vector<double>> samples;
    const std::size_t step = (run.saves.size() / kMostSaves) + 1;
    job.expect(run.saves.size());
    for (std::size_t index = (run.saves.size() - 1) % step; index < run.saves.size(); index += step) {
        job.advance(step);
        std::vector<double> values;
        try {
            const CheckpointPtr save = run.saves[index].state == SaveState::Complete
                                           ? backend.open(run.saves[index].path, Opening::Plain, job.quiet())
                                           : nullptr;
            if (const std::optional<std::size_t> found = save ? save->index_of(variable) : std::nullopt;
                found && is_numeric(save->variables[*found].dtype)) {
                values = backend.sample({save, *found}, kMostValues, job.quiet());
                result.is_sample_ = result.is_sample_ || values.size() < save->variables[*found].count();
            }
        } catch (const Error&) {
            // Ignored: the drift map shows why this save could not be read.
        }
        std::erase_if(values, [](double value) { return std::isnan(value) || std::abs(value) > kFarthest; });
        if (!values.empty()) {
            std::ranges::sort(values);
            const std::size_t tail = values.size() / 100;
            result.violins_.push_back({.save = index,
                                       .low = values[tail],
                                       .median = values[values.size() / 2],
                                       .high = values[values.size() - 1 - tail]});
            samples.push_back(std::move(values));
        }
    }
    if (!result.is_empty()) {
        const double low = std::ranges::min(result.violins_, {}, &Violin::low).low;
        const double high = std::ranges::max(result.violins_, {}, &Violin::high).high;
        for (std::size_t index = 0; Violin& violin : result.violins_) {
            violin.histogram = Histogram::between(low - ((high - low) / 8), high + ((high - low) / 8), kBins);
            violin.histogram.add(samples[index++]);
        }
    }
    return result;
}

QString ViolinPlot::describe(std::size_t save) const {
    const auto found = std::ranges::find(violins_, save, &Violin::save);
    if (found == violins_.end()) {
        return {};
    }
    return qformat("median %1\n98% from %2 to %3", rounded_text(found->median), rounded_text(found->low),
                   rounded_text(found->high));
}

void ViolinPlot::draw(QPainter& painter, const QRect& field, const RunAxis& axis, const Scale& across) const {
    const Histogram& bins = violins_.front().histogram;
    const Scale up{.values = {.low = bins.low, .high = bins.high},
                   .pixels = {.low = field.bottom() - px(8) + 0.0, .high = field.top() + 0.0}};
    for (const double tick : up.ticks(px(18))) {
        draw_grid_line(painter, field, up.pixel(tick), tick_text(tick));
    }
    painter.save();
    painter.setClipRect(field.adjusted(0, 0, px(24), 0));
    painter.setRenderHint(QPainter::Antialiasing);
    for (const Violin& violin : violins_) {
        const double x = std::clamp(across.pixel(axis.places().at(violin.save)), -1e4, 1e5);
        const Range span = axis.span_of(violin.save);
        const double reach =
            std::clamp((across.pixel(span.high) - across.pixel(span.low)) * 0.42, 4.0, px(24) + 0.0);
        const auto most =
            static_cast<double>(std::max<std::uint64_t>(1, std::ranges::max(violin.histogram.counts)));
        QPolygonF outline;
        for (std::size_t bin = 0; bin < bins.counts.size(); ++bin) {
            const double y = up.pixel(std::midpoint(bins.edge(bin), bins.edge(bin + 1)));
            const double half = reach * static_cast<double>(violin.histogram.counts[bin]) / most;
            outline.append(QPointF(x + half, y));
            outline.prepend(QPointF(x - half, y));
        }
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme().scope(kScopeColours));
        painter.drawPolygon(outline);
        painter.fillRect(QRectF(x - px(4), up.pixel(violin.median) - 1, px(8), 2), theme().text);
    }
    painter.restore();
}

}  // namespace ckptscope::ui
