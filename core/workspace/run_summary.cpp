#include "core/workspace/run_summary.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/health/diagnose.h"
#include "core/archive/mounts.h"
#include "core/base/path.h"
#include "core/edit/commit/trash.h"
#include "core/edit/live/listeners.h"
#include "core/edit/retention/retention.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/checkpoint/weights_or_data.h"
#include "core/model/run/loss_curve.h"
#include "core/model/run/numbered_name.h"
#include "core/workspace/last_check.h"
#include "core/workspace/locator.h"

namespace ckptscope {

namespace {

using WallClock = std::chrono::system_clock;

/// The mean of each stretch of points. Where the loss ends in NaN, so does the curve.
ScalarSeries thinned(const ScalarSeries& loss) {
    constexpr std::size_t kPoints = 64;
    const std::optional<ScalarSeries::Point> end = find_divergence(loss);
    std::vector<ScalarSeries::Point> finite;
    std::ranges::copy_if(loss.points, std::back_inserter(finite),
                         [](const auto& point) { return std::isfinite(point.value); });
    ScalarSeries curve{.name = loss.name};
    const std::size_t stretch = (finite.size() + kPoints - 1) / kPoints;
    for (std::size_t first = 0; first < finite.size(); first += stretch) {
        const auto points = std::span(finite).subspan(first, std::min(stretch, finite.size() - first));
        ScalarSeries::Point& mean =
            curve.points.emplace_back(ScalarSeries::Point{.position = points.back().position});
        for (const ScalarSeries::Point& point : points) {
            mean.value += point.value / static_cast<double>(points.size());
        }
    }
    if (end) {
        curve.points.push_back(*end);
    }
    return curve;
}

/// The faults that need no values. It cannot name a last good save.
Diagnosis diagnose_by_indexes(const Run& run, RunLog log) {
    Drift drift{.is_complete = true};
    for (const Save& save : run.saves) {
        if (save.state == SaveState::Complete) {
            drift.columns.push_back({.save = save.name});
        }
    }
    Diagnosis diagnosis = diagnose(run, drift, {.log = std::move(log)});
    for (Fault& fault : diagnosis.faults) {
        fault.last_good = fault.last_resumable = "";
        fault.remark = fault.kind == Fault::Kind::NotFinite ? "" : fault.remark;
    }
    return {.faults = std::move(diagnosis.faults),
            .unread = std::move(diagnosis.unread),
            .save_count = diagnosis.save_count};
}

/// Whether the next save is not yet overdue, and the log, if there is one, still grows.
bool keeps_its_pace(const Run& run, std::optional<Time> logged) {
    constexpr std::chrono::seconds kShortestInterval{5};
    std::vector<Time> times;
    for (const Save& save : run.saves) {
        if (save.time && !save.pattern.empty() && save.origin.empty()) {
            times.push_back(*save.time);
        }
    }
    std::ranges::sort(times, std::greater());
    if (times.size() < 3) {
        return false;
    }
    const Time::duration interval = std::min(times[0] - times[1], times[1] - times[2]);
    return interval >= kShortestInterval && WallClock::now() - times[0] < interval * 3 / 2 &&
           (!logged || is_recent(*logged));
}

void add_activity(const Workspace& workspace, const RunLog& log, RunSummary& summary) {
    std::optional<Time> logged;
    for (const std::string& path : log.sources) {
        if (const std::optional<Entry> entry = workspace.storage().status(path)) {
            logged = std::max(logged.value_or(Time()), entry->modified);
        }
    }
    summary.last_written = std::max(logged, FoundRun::of(summary.run).time);
    summary.is_training = keeps_its_pace(summary.run, logged) ||
                          (!is_remote(summary.run.folder) &&
                           !Listeners(workspace.storage(), summary.run.folder).look().empty());
    for (Save& save : summary.run.saves) {
        constexpr std::chrono::minutes kStandstill{1};
        save.is_being_written = summary.is_training && save.state == SaveState::Incomplete &&
                                save.time > WallClock::now() - kStandstill;
    }
}

std::string why_best_is_unknown(const RunSummary& summary, const RunLog& log, const Checkpoint* newest) {
    const std::vector<Save>& saves = summary.run.saves;
    if (std::ranges::any_of(saves, &Save::is_best)) {
        return {};
    }
    if (summary.metric && !summary.metric->values.empty()) {
        return {};
    }
    if (std::ranges::any_of(saves, [](const Save& save) {
            return save.pattern.empty() && lower_case(save.name).find("best") != std::string::npos;
        })) {
        return {};
    }
    if (summary.metric || !log.findings.empty()) {
        return summary.metric ? "its log cannot be matched to its saves" : "its log cannot be read";
    }
    if (std::ranges::any_of(saves, [](const Save& save) { return NumberedName(save.name).has_metric(); })) {
        return "its metric is only in the names of its saves";
    }
    const auto ranks_saves = [](const auto& value) {
        return is_named_as_a_metric(value.name) || lower_case(value.name).find("best") != std::string::npos;
    };
    const auto is_a_stored_metric = [&](const Variable& variable) {
        return variable.count() == 1 && ranks_saves(variable);
    };
    return newest != nullptr && (std::ranges::any_of(plain_values_in(*newest), ranks_saves) ||
                                 std::ranges::any_of(newest->variables, is_a_stored_metric))
               ? "its metric is only inside its saves"
               : "";
}

/// Null if none opens.
CheckpointPtr newest_save_of(const Workspace& workspace, const Run& run, JobContext& job) {
    const auto newest = std::ranges::find_if(run.saves.rbegin(), run.saves.rend(), is_sound);
    try {
        return newest != run.saves.rend()
                   ? std::make_shared<const Checkpoint>(workspace.open(newest->path, job))
                   : nullptr;
    } catch (const Error&) {
        return nullptr;
    }
}

bool may_be_data(const Workspace& workspace, const Run& run, const Checkpoint* newest) {
    const auto layout = std::ranges::find(workspace.registry().layouts, run.framework, &RunLayout::framework);
    return (*layout)->goes_by_names_alone() && newest != nullptr && !has_weights(*newest) &&
           !is_named_as_a_save(newest->name);
}

void add_what_can_be_freed(const Workspace& workspace, RunSummary& summary, JobContext& job) {
    const auto layout =
        std::ranges::find(workspace.registry().layouts, summary.run.framework, &RunLayout::framework);
    try {
        workspace.mounts()->require_changeable(summary.run.folder);
        const EditTarget target{.ledger = Ledger(Folder(workspace.storage(), summary.run.folder)),
                                .run = summary.run,
                                .layout = layout->get(),
                                .quiet_job = &job};
        summary.space = target.folder().writer().space(summary.run.folder);
        summary.trash_bytes = read_trash(target.ledger).bytes();
        summary.prunable = prunable_saves(target, summary.metric, job);
    } catch (const Error&) {
        // Ignored: a run that cannot be changed has nothing to free.
    }
}

RunSummary summarise_model(const Workspace& workspace, const FoundRun& found, JobContext& job) {
    const std::string name(base_name(found.path));
    RunSummary summary{.run = {.framework = found.framework,
                               .unit = "step",
                               .folder = found.path,
                               .saves = {{.name = name,
                                          .label = name,
                                          .path = found.path,
                                          .bytes = found.bytes,
                                          .time = found.time}}},
                       .last_written = found.time};
    if (!found.is_archive()) {
        workspace.inspect_saves(summary.run, job);
        summary.diagnosis = diagnose_by_indexes(summary.run, {});
    }
    return summary;
}

}  // namespace

RunSummary summarise(const Workspace& workspace, const FoundRun& found, JobContext& job) {
    if (found.is_model) {
        return summarise_model(workspace, found, job);
    }
    std::optional<Run> run = Locator(workspace.registry(), workspace.storage(), job).run_at(found.path);
    if (!run) {
        throw Error(Error::Kind::NotFound, {.file = found.path, .cause = "the folder holds no save now"});
    }
    RunSummary summary{.run = *std::move(run)};
    workspace.annotate(summary.run, job);
    workspace.inspect_saves(summary.run, job);
    RunLog log = workspace.read_log(summary.run, job);
    if (const ScalarSeries* loss = find_loss(log.series)) {
        summary.curve = thinned(*loss);
    }
    summary.log_sources = log.sources;
    summary.metric = RunMetric::of(summary.run, log);
    const CheckpointPtr newest = newest_save_of(workspace, summary.run, job);
    summary.why_best_is_unknown = why_best_is_unknown(summary, log, newest.get());
    summary.may_be_data = may_be_data(workspace, summary.run, newest.get());
    add_activity(workspace, log, summary);
    add_what_can_be_freed(workspace, summary, job);
    std::optional<Diagnosis> checked = LastCheck(workspace, summary.run, log).recall();
    summary.diagnosis = checked ? *std::move(checked) : diagnose_by_indexes(summary.run, std::move(log));
    return summary;
}

}  // namespace ckptscope
