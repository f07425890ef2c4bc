#include "ui/history/timeline.h"

#include <QKeyEvent>

#include <algorithm>
#include <cmath>

#include "ui/session/scan_results.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

std::optional<ScalarSeries::Point> spike_after_fault(const Run& run, const Fault& fault, const Curve& loss) {
    const Save* first = run.find(fault.first_save);
    const Save* before =
        first != nullptr && first->position ? last_sound_before(run, *first->position) : nullptr;
    if (before == nullptr || !before->position || !fault.needs_history() ||
        fault.kind == Fault::Kind::Stalled) {
        return std::nullopt;
    }
    return find_spike(loss.logged(), *before->position);
}

}  // namespace

Timeline::Timeline(Session& session, RunAxis& axis, Charts& charts)
    : Plot(session, "Timeline"), axis_(&axis), charts_(&charts) {
    legend_->setParent(this);
    legend_->hide();
    set_export_parts({.subject = [&session] { return open_save_title(session); }, .legend = legend_});
    connect(&axis, &RunAxis::moved, this, qOverload<>(&QWidget::update));
    connect(&charts, &Charts::changed, this, &Timeline::refresh);
}

void Timeline::refresh() {
    bands_.clear();
    spike_.reset();
    setMinimumHeight(px(std::clamp(50 + (42 * static_cast<int>(charts_->all().size())), 150, 230)));
    update();
    const Run* run = session().run();
    if (run == nullptr) {
        return;
    }
    has_row_of_steps_ = std::ranges::any_of(run->saves, [](const Save& save) {
        return save.step && save.position && *save.position != static_cast<double>(*save.step);
    });
    const std::shared_ptr<const Diagnosis> diagnosis = session().scans().diagnosis();
    const Chart& top = charts_->all().front();
    const Curve* loss = top.own_curve() != nullptr && top.lines.front().id.kind == CurveId::Kind::TrainLoss
                            ? top.own_curve()
                            : nullptr;
    for (const Fault& fault : diagnosis ? std::span(diagnosis->faults) : std::span<const Fault>()) {
        if (const Save* first = run->find(fault.first_save)) {
            bands_.push_back(
                {.places = axis_->span_of(static_cast<std::size_t>(first - run->saves.data())),
                 .label = capitalised(qstr(fault.label)) + (fault.is_resolved() ? ", resolved" : ""),
                 .message = qstr(fault.message),
                 .tone = fault.is_resolved() ? Tone::Muted : SaveStatus::of(fault, true).tone});
        }
        if (!spike_ && loss != nullptr) {
            spike_ = spike_after_fault(*run, fault, *loss);
        }
    }
}

std::vector<Legend::Entry> Timeline::legend_entries() const {
    std::vector<Legend::Entry> entries;
    for (const Chart& chart : charts_->all()) {
        for (const ChartLine& line : chart.lines) {
            const QString own = line.hue ? line.title : qstr(session().item()->title);
            const QString title = line.run.isEmpty() ? own : line.run;
            if (std::ranges::count(entries, title, &Legend::Entry::title) == 0) {
                entries.push_back({.title = title, .colour = line.colour()});
            }
        }
    }
    return entries;
}

QString Timeline::empty_note() const {
    return axis_->positions().empty() ? "This checkpoint is not part of a run." : QString();
}

std::vector<Plot::Zoomable> Timeline::zoomables() {
    return {{.zoom = &axis_->zoom(), .scale = scale()}};
}

QRect Timeline::field() const {
    const Range across = scale().pixels;
    const int top = px(has_row_of_steps_ ? 20 : 8);
    return {static_cast<int>(across.low), top, static_cast<int>(across.length()) + 1,
            height() - top - px(30)};
}

QRect Timeline::field_of(std::size_t chart) const {
    std::vector<int> edges = {0};
    for (const Chart& each : charts_->all()) {
        edges.push_back(edges.back() + each.weight);
    }
    QRect room = field();
    const auto y = [whole = room, &edges](std::size_t edge) {
        return whole.top() + (whole.height() * edges.at(edge) / edges.back());
    };
    room.setTop(y(chart));
    room.setBottom(y(chart + 1) - 1);
    return room;
}

QPoint Timeline::point_at(double place) const {
    return {static_cast<int>(std::lround(std::clamp(scale().pixel(place), -1e6, 1e6))), field().bottom()};
}

QRect Timeline::rect_of(const Band& band) const {
    return QRect(QPoint(point_at(band.places.low).x(), field().top()), point_at(band.places.high)) & field();
}

std::optional<std::size_t> Timeline::chart_at(const QPoint& at) const {
    for (std::size_t chart = 0; chart < charts_->all().size(); ++chart) {
        if (at.y() <= field_of(chart).bottom()) {
            return chart;
        }
    }
    return std::nullopt;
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

std::optional<std::size_t> Timeline::save_near(int x) const {
    const std::size_t nearest = axis_->save_nearest(scale().value(x));
    return std::abs(point_of(nearest).x() - x) <= px(40) ? std::optional(nearest) : std::nullopt;
}

QString Timeline::describe(const QPoint& at) const {
    const Run& run = *session().run();
    const std::optional<std::size_t> index = chart_at(at);
    const Chart* chart = index ? &charts_->all()[*index] : nullptr;
    if (chart != nullptr && chart->has_curves() && at.y() < field().bottom() - px(6)) {
        QStringList lines = {chart->describe(axis_->position_at(scale().value(at.x())), run.unit)};
        for (const Band& band : bands_) {
            if (rect_of(band).contains(at)) {
                lines << band.message;
            }
        }
        return lines.join('\n');
    }
    if (const Save* increment = increment_near(at.x())) {
        return describe_save(*increment) +
               (increment->base.empty() ? "" : "\n" + qformat("An increment on %1", increment->base)) +
               (run.resume_increment == increment->name ? "\nApplied on resuming" : "");
    }
    const std::optional<std::size_t> save = save_near(at.x());
    if (!save) {
        return {};
    }
    const QString spread = chart != nullptr && chart->violins ? chart->violins->describe(*save) : QString();
    return (describe_save(run.saves[*save], session().scans().diagnosis().get()) + "\n" + spread).trimmed();
}

void Timeline::add_to_menu(QMenu& menu, const QPoint& at) {
    const std::optional<std::size_t> index = empty_note().isEmpty() ? chart_at(at) : std::nullopt;
    if (!index || !charts_->all()[*index].has_curves()) {
        return;
    }
    const Chart& chart = charts_->all()[*index];
    menu.addSeparator();
    QAction* action =
        menu.addAction(qformat("&Log scale for %1", without_mnemonics(chart.title.left(60))), this,
                       [this, title = chart.title](bool on) { charts_->set_logarithmic(title, on); });
    action->setCheckable(true);
    action->setChecked(chart.is_logarithmic);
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

}  // namespace ckptscope::ui
