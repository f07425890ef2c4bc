#include "ui/history/charts.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "core/model/checkpoint/read_cost.h"
#include "ui/session/scan_results.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {
namespace {

using CurveKind = CurveId::Kind;

constexpr std::array kUsualCurveKinds = {CurveKind::TrainLoss, CurveKind::EvalLoss, CurveKind::GradientNorm,
                                         CurveKind::LearningRate};
constexpr std::size_t kEvalLossHue = 2;

QString curve_title(const CurveId& id) {
    constexpr std::array kTitles = {"Train loss", "Eval loss", "Gradient norm", "Learning rate",
                                    "",           "Norm",      "Distribution",  "Distance"};
    return id.kind == CurveKind::Logged ? qstr(id.name) : kTitles.at(static_cast<std::size_t>(id.kind));
}

/// Null if the log has no such series, or it has no points.
const ScalarSeries* series_for_curve(const std::vector<ScalarSeries>& logged, const CurveId& id) {
    const ScalarSeries* series = nullptr;
    if (id.kind == CurveKind::Logged) {
        const auto found = std::ranges::find(logged, id.name, &ScalarSeries::name);
        series = found != logged.end() ? &*found : nullptr;
    } else if (id.kind < CurveKind::Logged) {
        const UsualCurves usual = UsualCurves::among(logged);
        series = std::array{usual.train_loss, usual.eval_loss, usual.gradient_norm, usual.learning_rate}.at(
            static_cast<std::size_t>(id.kind));
    }
    return series != nullptr && !series->points.empty() ? series : nullptr;
}

Stroke stroke_of_curve(CurveKind kind) {
    switch (kind) {
        case CurveKind::EvalLoss: return Stroke::Dashed;
        case CurveKind::LearningRate: return Stroke::Plain;
        default: return Stroke::Smoothed;
    }
}

bool suits_a_log_scale(const Chart& chart) {
    return std::ranges::all_of(chart.lines, [](const ChartLine& line) {
        return line.id.kind <= CurveKind::GradientNorm && line.curve->is_positive();
    });
}

ScalarSeries norms_of(const Run& run, const Drift& drift, const Drift::Track& track) {
    const std::vector<double> positions = save_positions(run);
    ScalarSeries norms{.name = "norm"};
    for (std::size_t index = 0; index < run.saves.size(); ++index) {
        if (const std::optional<std::size_t> column = drift.column_of(run.saves[index].name);
            column && track.cells[*column].is_read()) {
            norms.points.push_back({.position = positions[index], .value = track.cells[*column].norm});
        }
    }
    std::ranges::stable_sort(norms.points, {}, &ScalarSeries::Point::position);
    return norms;
}

std::shared_ptr<const Curve> curve_unless_empty(ScalarSeries series) {
    return series.points.empty() ? nullptr : std::make_shared<const Curve>(std::move(series));
}

bool has_saves_with_steps(const Run& run) {
    return std::ranges::any_of(run.saves, [](const Save& save) { return save.position.has_value(); });
}

QString why_no_chart(const Session& session) {
    if (session.run() == nullptr || !session.item()->log) {
        return "Reading the log…";
    }
    if (session.logged().empty()) {
        return "No log of the loss was found in this run's folder.";
    }
    return has_saves_with_steps(*session.run())
               ? "No curve is chosen."
               : "These saves have no step, so they cannot be aligned with the log.";
}

}  // namespace

Charts::Charts(Session& session, RunAxis& axis, const Overlays& overlays, QObject* parent)
    : QObject(parent), session_(&session), axis_(&axis), overlays_(&overlays) {
    connect(&session, &Session::opened, this, [this] { distribution_key_ = {}; });
    connect(&session, &Session::saves_changed, this, [this] { distribution_key_ = {}; });
    connect(&session, &Session::selection_changed, this, [this] {
        if (std::ranges::any_of(chosen_, [](const CurveId& id) { return id.kind >= CurveKind::Norm; })) {
            refresh();
        }
    });
}

std::vector<CurveId> Charts::wanted() const {
    std::vector<CurveId> ids = chosen_;
    const std::vector<ScalarSeries>& logged = session_->logged();
    if (shows_first_series_ && !logged.empty() && std::ranges::none_of(kUsualCurveKinds, [&](CurveKind kind) {
            return series_for_curve(logged, {.kind = kind}) != nullptr;
        })) {
        if (const CurveId first{.name = logged.front().name}; std::ranges::count(ids, first) == 0) {
            ids.insert(ids.begin(), first);
        }
    }
    return ids;
}

std::vector<std::pair<CurveId, QString>> Charts::addable() const {
    const std::vector<ScalarSeries>& logged = session_->logged();
    std::vector<std::pair<CurveId, QString>> offers;
    std::set<const ScalarSeries*> usual;
    for (const CurveKind kind : kUsualCurveKinds) {
        if (const ScalarSeries* series = series_for_curve(logged, {.kind = kind})) {
            offers.emplace_back(CurveId{.kind = kind}, curve_title({.kind = kind}));
            usual.insert(series);
        }
    }
    for (const ScalarSeries& series : logged) {
        if (!usual.contains(&series) && !series.points.empty()) {
            offers.emplace_back(CurveId{.name = series.name}, qstr(series.name));
        }
    }
    offers.emplace_back(CurveId{.kind = CurveKind::Norm}, "Norm of the variable");
    offers.emplace_back(CurveId{.kind = CurveKind::Distribution}, "Distribution of the variable");
    const std::vector<CurveId> shown = wanted();
    std::erase_if(offers, [&shown](const auto& offer) { return std::ranges::count(shown, offer.first) > 0; });
    return offers;
}

void Charts::add(const CurveId& id) {
    chosen_.push_back(id);
    std::ranges::stable_sort(chosen_, {}, &CurveId::kind);
    refresh();
}

void Charts::remove(const CurveId& id) {
    shows_first_series_ = std::erase(chosen_, id) > 0 && shows_first_series_;
    refresh();
}

void Charts::set_logarithmic(const QString& chart_title, bool on) {
    log_scales_[chart_title] = on;
    refresh();
}

const ScalarSeries* Charts::main_series() const {
    const std::vector<ScalarSeries>& logged = session_->logged();
    for (const CurveId& id : std::views::reverse(chosen_)) {
        if (const ScalarSeries* series =
                id.kind == CurveKind::Logged ? series_for_curve(logged, id) : nullptr) {
            return series;
        }
    }
    const ScalarSeries* loss = find_loss(logged);
    return loss != nullptr || logged.empty() ? loss : &logged.front();
}

void Charts::refresh() {
    // The old charts keep their curves alive until the new ones have taken those that are unchanged.
    const std::vector<Chart> previous = std::exchange(charts_, {});
    const Run* run = session_->run();
    for (const CurveId& id : run != nullptr ? wanted() : std::vector<CurveId>()) {
        if (id.kind == CurveKind::Norm) {
            add_norm();
        } else if (id.kind == CurveKind::Distribution) {
            add_distribution();
        } else if (has_saves_with_steps(*run)) {
            add_logged(id);
        }
    }
    if (std::ranges::count(chosen_, CurveKind::Distribution, &CurveId::kind) == 0) {
        sampling_.drop();
        distribution_key_ = {};
    }
    add_distance();
    for (Chart& chart : charts_) {
        const auto scale = log_scales_.find(chart.title);
        chart.is_logarithmic = scale != log_scales_.end() ? scale->second : suits_a_log_scale(chart);
    }
    if (charts_.empty()) {
        charts_.push_back({.note = why_no_chart(*session_)});
    }
    std::erase_if(curves_, [](const auto& entry) { return entry.second.expired(); });
    fit_axis();
    Q_EMIT changed();
}

void Charts::fit_axis() {
    std::optional<Range> logged;
    for (const Chart& chart : charts_) {
        for (const ChartLine& line : chart.lines) {
            if (line.curve) {
                const Range own{.low = line.curve->logged().points.front().position,
                                .high = line.curve->logged().points.back().position};
                const Range so_far = logged.value_or(own);
                logged = {.low = std::min(so_far.low, own.low), .high = std::max(so_far.high, own.high)};
            }
        }
    }
    axis_->fit(session_->run(), logged);
}

std::shared_ptr<const Curve> Charts::curve_of(const std::string& run, const ScalarSeries& series) {
    std::weak_ptr<const Curve>& known = curves_[{run, series.name}];
    std::shared_ptr<const Curve> curve = known.lock();
    if (!curve || !curve->is_of(series)) {
        curve = std::make_shared<const Curve>(series);
        known = curve;
    }
    return curve;
}

void Charts::add_logged(const CurveId& id) {
    const ChartLine plain{.id = id, .title = curve_title(id), .stroke = stroke_of_curve(id.kind)};
    std::vector<ChartLine> lines;
    if (const ScalarSeries* series = series_for_curve(session_->logged(), id)) {
        ChartLine& line = lines.emplace_back(plain);
        line.curve = curve_of(session_->item()->path, *series);
        line.hue = id.kind == CurveKind::EvalLoss ? std::optional(kEvalLossHue) : std::nullopt;
    }
    for (const Overlay* overlay : overlays_->shown()) {
        if (const ScalarSeries* series = series_for_curve(overlays_->log_of(*overlay).series, id)) {
            ChartLine& line = lines.emplace_back(plain);
            line.curve = curve_of(overlay->path, *series);
            line.run = qstr(overlay->title);
            line.hue = overlay->hue;
        }
    }
    if (lines.empty()) {
        return;
    }
    const bool is_a_loss = id.kind <= CurveKind::EvalLoss;
    if (!is_a_loss || charts_.empty() || charts_.back().lines.front().id.kind != CurveKind::TrainLoss) {
        charts_.push_back({.title = is_a_loss ? "Loss" : plain.title, .weight = is_a_loss ? 4 : 2});
    }
    std::ranges::move(lines, std::back_inserter(charts_.back().lines));
    std::ranges::stable_partition(charts_.back().lines,
                                  [](const ChartLine& line) { return line.run.isEmpty(); });
}

void Charts::add_norm() {
    const std::optional<std::size_t> selected = session_->selected();
    const std::shared_ptr<const Drift> drift = session_->scans().drift();
    const Drift::Track* track =
        selected && drift ? drift->track(session_->document()->model_name(*selected)) : nullptr;
    const CurveId id{.kind = CurveKind::Norm};
    ScalarSeries norms = track != nullptr ? norms_of(*session_->run(), *drift, *track) : ScalarSeries();
    charts_.push_back(
        {.title = curve_title(id),
         .subtitle = track != nullptr ? qstr(track->display_name) : QString(),
         .lines = {{.id = id, .curve = curve_unless_empty(std::move(norms)), .title = curve_title(id)}},
         .note = "No norm of this variable has been read."});
}

void Charts::add_distribution() {
    const CurveId id{.kind = CurveKind::Distribution};
    Chart chart{.title = curve_title(id),
                .lines = {{.id = id, .title = curve_title(id), .hue = kScopeColours}},
                .note = "No variable is selected.",
                .weight = 4};
    if (const std::optional<std::size_t> selected = session_->selected()) {
        const Variable& variable = session_->document()->variable(*selected);
        read_distribution(variable);
        chart.subtitle = qstr(variable.display_name());
        chart.violins = violins_;
        chart.note = distribution_note_;
    }
    charts_.push_back(std::move(chart));
}

void Charts::read_distribution(const Variable& variable) {
    const Run& run = *session_->run();
    const auto key = std::tuple(run.folder, run.saves.size(), variable.name);
    if (std::exchange(distribution_key_, key) == key) {
        return;
    }
    const Download download = Download::scan("Distribution", run.saves.size() * read_cost(&variable));
    violins_ = nullptr;
    distribution_note_ = download.note("Reading…");
    sampling_.start(
        {qformat("Reading %1 in each save", variable.name), download},
        session_->backend_call(ViolinPlot::read, run, variable.name),
        [this](ViolinPlot violins) {
            violins_ = violins.is_empty() ? nullptr : std::make_shared<const ViolinPlot>(std::move(violins));
            distribution_note_ = "This variable has no finite value in any save.";
            refresh();
        },
        [this](const Error& error) {
            distribution_note_ = as_sentence(error.problem(), error.what());
            refresh();
        });
}

void Charts::add_distance() {
    const CurveId id{.kind = CurveKind::Distance};
    Chart chart{.title = curve_title(id), .subtitle = "relative L2"};
    for (const Overlay* overlay : overlays_->shown()) {
        ScalarSeries distances{.name = "distance"};
        if (const std::optional<RunComparison>& comparison = overlay->comparison) {
            for (const RunComparison::Point& point : comparison->points) {
                // The distance leaves out NaN and Inf, so it would look too small.
                distances.points.push_back(
                    {.position = point.position,
                     .value = point.distance.not_finite_a + point.distance.not_finite_b > 0
                                  ? kUndefined
                                  : point.distance.relative_l2()});
            }
        }
        chart.lines.push_back({.id = id,
                               .curve = curve_unless_empty(std::move(distances)),
                               .title = curve_title(id),
                               .stroke = Stroke::Dashed,
                               .run = qstr(overlay->title),
                               .hue = overlay->hue});
        chart.note = overlay->note;
    }
    if (!chart.lines.empty()) {
        charts_.push_back(std::move(chart));
    }
}

}  // namespace ckptscope::ui
