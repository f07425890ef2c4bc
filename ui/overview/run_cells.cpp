#include "ui/overview/run_cells.h"

#include <algorithm>
#include <cmath>

#include "core/base/natural_order.h"
#include "ui/history/curve.h"
#include "ui/plots/scale.h"
#include "ui/session/run_status.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

std::optional<Time> written_at(const FolderRun& run) {
    return run.summary && run.summary->last_written ? run.summary->last_written : run.found.time;
}

const RunMetric* best_metric_of(const FolderRun& run) {
    return run.summary && run.summary->metric && run.summary->metric->best ? &*run.summary->metric : nullptr;
}

Cell name_cell(const FolderRun& run) {
    const FoundRun& found = run.found;
    return {.text = run.title, .note = found.link_target.empty() ? "" : "linked", .exact = qstr(found.path)};
}

Cell framework_cell(std::string_view framework) {
    return {.text = qstr(framework).replace("Hugging Face", "HF").replace("Distributed Checkpoint", "DCP"),
            .tone = Tone::Muted,
            .exact = qstr(framework)};
}

Cell size_bar_cell(const FolderRun& run, const KeepRule& rule, std::uint64_t most_bytes) {
    const std::uint64_t prunable = std::min(prunable_in(run, rule).bytes, run.found.bytes);
    const auto share = [most_bytes](std::uint64_t bytes) {
        return static_cast<double>(bytes) / static_cast<double>(std::max<std::uint64_t>(most_bytes, 1));
    };
    return {.bar = Cell::Bar{.solid = share(run.found.bytes - prunable), .pale = share(prunable)},
            .exact = qformat("%1 can be pruned", byte_text(prunable))};
}

Cell last_step_cell(const FoundRun& found) {
    if (!found.last_step) {
        return {};
    }
    Cell cell = Cell::of_count(*found.last_step);
    cell.text = found.unit == "step" ? cell.text : qformat("%1 %2", found.unit, cell.text);
    return cell;
}

Cell curve_cell(const ScalarSeries& curve) {
    const QString last = value_text(curve.points.back().value).remove(',');
    return {.exact = qformat("The %1 ends at about %2", curve.name, last),
            .exported = Exported::of_literal(last)};
}

Cell best_cell(const FolderRun& run, bool is_its_name) {
    const RunMetric* metric = best_metric_of(run);
    if (metric == nullptr) {
        return {};
    }
    if (is_its_name) {
        return {.text = qstr(metric->title()), .tone = Tone::Muted, .exact = qstr(metric->name)};
    }
    const double best = metric->best.value_or(0);
    return {.text = tick_text(best, 4), .exact = QString::number(best, 'g', QLocale::FloatingPointShortest)};
}

Cell health_cell(const FolderRun& run) {
    const RunStatus status = RunStatus::of(run);
    const bool is_bad = status.rank <= RunStatus::Rank::Unreadable;
    return {.text = status.text,
            .tone = status.tone,
            .strong = is_bad,
            .icon = status.icon,
            .exact = status.text + ". " + status.reason,
            .exported = Exported::of_text(status.text)};
}

Cell written_cell(const FolderRun& run) {
    const std::optional<Time> time = written_at(run);
    return time ? Cell{.text = age_text(*time, std::chrono::system_clock::now()),
                       .tone = run.is_training() ? Tone::Plain : Tone::Muted,
                       .exact = qstr(time_text(*time))}
                : Cell();
}

/// Texts come before numbers, so that the runs of one metric stand together.
struct SortKey {
    std::string text;
    double number = 0;
};

std::optional<SortKey> sort_key_of(const FolderRun& run, RunColumn column) {
    const auto of_number = [](auto number) { return SortKey{.number = static_cast<double>(number)}; };
    const FoundRun& found = run.found;
    switch (column) {
        case RunColumn::Run: return SortKey{.text = run.title.toLower().toStdString()};
        case RunColumn::Framework: return SortKey{.text = lower_case(found.framework)};
        case RunColumn::Saves: return of_number(found.saves);
        case RunColumn::Size:
        case RunColumn::SizeBar: return of_number(found.bytes);
        case RunColumn::LastStep:
            if (found.last_step) {
                return of_number(*found.last_step);
            }
            break;
        case RunColumn::Curve:
            if (run.summary && !run.summary->curve.points.empty()) {
                return of_number(std::fmin(run.summary->curve.points.back().value, HUGE_VAL));
            }
            break;
        case RunColumn::Best:
        case RunColumn::Metric:
            if (const RunMetric* metric = best_metric_of(run)) {
                return SortKey{.text = metric->title(),
                               .number = metric->best.value_or(0) * (metric->is_highest ? -1 : 1)};
            }
            break;
        case RunColumn::Health: return of_number(static_cast<int>(RunStatus::of(run).rank));
        case RunColumn::Written:
            if (const std::optional<Time> time = written_at(run)) {
                return of_number(unix_seconds(*time));
            }
            break;
    }
    return std::nullopt;
}

}  // namespace

std::vector<Column> run_columns() {
    return {{.title = "Run"},
            {.title = "Framework", .width = 92, .least_table_width = 970},
            {.title = "Saves", .width = 62, .kind = Column::Kind::Figure},
            {.title = "Size", .width = 90, .kind = Column::Kind::Quantity},
            {.width = 76, .least_table_width = 1050},
            {.title = "Last step", .width = 82, .kind = Column::Kind::Figure},
            {.title = "Training loss", .width = 96, .least_table_width = 870},
            {.title = "Best", .width = 62, .kind = Column::Kind::Figure, .least_table_width = 770},
            {.title = "Metric", .width = 76, .kind = Column::Kind::Sentence, .least_table_width = 770},
            {.title = "Health", .width = 204, .kind = Column::Kind::Sentence},
            {.title = "Last written", .width = 98, .kind = Column::Kind::Figure, .least_table_width = 1150}};
}

RunSummary::Total prunable_in(const FolderRun& run, const KeepRule& rule) {
    return run.summary && !run.summary->may_be_data && !run.is_training() && !run.needs_attention() &&
                   run.found.link_target.empty()
               ? rule.pruned_in(*run.summary)
               : RunSummary::Total();
}

Cell cell_of_run(const FolderRun& run, RunColumn column, const KeepRule& rule, std::uint64_t most_bytes) {
    switch (column) {
        case RunColumn::Run: return name_cell(run);
        case RunColumn::Framework: return framework_cell(run.found.framework);
        case RunColumn::Saves:
            return run.found.is_model ? Cell::absent("–") : Cell::of_count(run.found.saves);
        case RunColumn::Size: return Cell::of_bytes(run.found.bytes);
        case RunColumn::SizeBar: return size_bar_cell(run, rule, most_bytes);
        case RunColumn::LastStep: return last_step_cell(run.found);
        case RunColumn::Curve:
            return run.summary && !run.summary->curve.points.empty() ? curve_cell(run.summary->curve)
                                                                     : Cell();
        case RunColumn::Best: return best_cell(run, false);
        case RunColumn::Metric: return best_cell(run, true);
        case RunColumn::Health: return health_cell(run);
        case RunColumn::Written: return written_cell(run);
    }
    return {};
}

void sort_runs(std::vector<const FolderRun*>& runs, RunColumn column, Qt::SortOrder order) {
    using RunWithKey = std::pair<std::optional<SortKey>, const FolderRun*>;
    std::vector<RunWithKey> keyed;
    keyed.reserve(runs.size());
    for (const FolderRun* run : runs) {
        keyed.emplace_back(sort_key_of(*run, column), run);
    }
    std::ranges::stable_sort(keyed, [order](const RunWithKey& one, const RunWithKey& other) {
        if (!one.first || !other.first) {
            return one.first && !other.first;
        }
        const auto& [low, high] = order == Qt::AscendingOrder ? std::tie(*one.first, *other.first)
                                                              : std::tie(*other.first, *one.first);
        return low.text != high.text ? natural_less(low.text, high.text) : low.number < high.number;
    });
    std::ranges::transform(keyed, runs.begin(), &RunWithKey::second);
}

void draw_small_curve(QPainter& painter, const QRect& room, const FolderRun& run, bool is_selected) {
    if (!run.summary) {
        return;
    }
    std::span<const ScalarSeries::Point> points = run.summary->curve.points;
    if (points.empty()) {
        draw_text(painter, room, run.found.is_model ? "" : "no log",
                  {.type = Type::Small, .tone = Tone::Faint});
        return;
    }
    const bool ends_in_nan = !std::isfinite(points.back().value);
    const Scale across{.values = {.low = points.front().position,
                                  .high = std::max(points.back().position, points.front().position + 1)},
                       .pixels = {.low = room.left() + 0.0, .high = room.right() - px(4) + 0.0}};
    points = points.first(points.size() - (ends_in_nan ? 1 : 0));
    QPolygonF line;
    if (!points.empty()) {
        // On a log scale, a loss that explodes does not flatten the rest.
        const auto [least, most] = std::ranges::minmax(points, {}, &ScalarSeries::Point::value);
        const auto height = [is_positive = least.value > 0](double value) {
            return is_positive ? std::log(value) : value;
        };
        const Scale up{.values = {.low = height(least.value),
                                  .high = std::max(height(most.value), height(least.value) + 1e-9)},
                       .pixels = {.low = room.bottom() - px(5) + 0.0, .high = room.top() + px(5) + 0.0}};
        for (const ScalarSeries::Point& point : points) {
            line << QPointF(across.pixel(point.position), up.pixel(height(point.value)));
        }
    }
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(is_selected ? theme().text : theme().muted, 1.1));
    painter.drawPolyline(line);
    const QPointF end(across.pixels.high, line.isEmpty() ? room.center().y() : line.back().y());
    if (ends_in_nan) {
        draw_icon(painter, end, Icon::NotFinite, Tone::NotFinite);
    } else if (run.is_training() || line.size() == 1) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(run.is_training() ? theme().accent : theme().muted);
        painter.drawEllipse(line.back(), px(2), px(2));
    }
    painter.restore();
}

QString age_text(Time time, Time now) {
    const std::int64_t minutes = std::chrono::duration_cast<std::chrono::minutes>(now - time).count();
    const qint64 days = local_time(time).daysTo(local_time(now));
    const auto ago = [](std::int64_t count, std::string_view unit) {
        return qformat("%1 ago", count_of(static_cast<std::uint64_t>(count), unit));
    };
    if (minutes < -5 || days > 60) {
        return local_time(time).date().toString(Qt::ISODate);
    }
    if (minutes < 60) {
        return minutes < 1 ? "Just now" : QString("%1 min ago").arg(minutes);
    }
    if (days == 0 || minutes / 60 < 12) {
        return ago(minutes / 60, "hour");
    }
    if (days < 14) {
        return days == 1 ? "Yesterday" : ago(days, "day");
    }
    return ago(days / 7, "week");
}

}  // namespace ckptscope::ui
