#include "core/model/results/drift.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/cli/report.h"
#include "core/base/natural_order.h"
#include "core/model/results/pace.h"

namespace ckptscope::cli {
namespace {

using Tracks = std::vector<const Drift::Track*>;

std::optional<std::string> save_at(const Drift& drift, std::optional<std::size_t> column) {
    return column ? std::optional(drift.columns[*column].save) : std::nullopt;
}

/// The change from the previous save. A change measured from an older save does not count.
double own_change(const Drift::Cell& cell) {
    return cell.distance == 1 ? cell.change : kUndefined;
}

Record record_of(const Drift& drift, const Drift::Track& track) {
    const std::optional<std::string> first = save_at(drift, track.first_not_finite());
    return {{"name", track.name},
            {"frozen", track.is_frozen()},
            {"first_nonfinite", first ? Datum(*first) : Datum()}};
}

/// A layer or a module in each save.
struct GroupDrift {
    std::string name;
    std::vector<std::string_view> variables;
    std::map<DriftFigure, std::vector<double>> figures;
    std::vector<std::uint64_t> not_finite;
};
using Groups = std::optional<std::vector<GroupDrift>>;

std::vector<GroupDrift> drift_of_groups(const Run& run, const Drift& drift, GroupBy by) {
    const SaveSpacing spacing(run, drift);
    std::vector<GroupDrift> groups;
    for (const TrackGroup& group : group_tracks(drift, by)) {
        GroupDrift& own = groups.emplace_back(
            GroupDrift{.name = group.name, .not_finite = std::vector<std::uint64_t>(drift.columns.size())});
        std::ranges::transform(group.tracks, std::back_inserter(own.variables),
                               [](const Drift::Track* track) -> std::string_view { return track->name; });
        for (std::size_t column = 0; column < drift.columns.size(); ++column) {
            for (const DriftFigure figure : {DriftFigure::Change, DriftFigure::Norm, DriftFigure::UpdateSize,
                                             DriftFigure::SecondMoment}) {
                own.figures[figure].push_back(figure_of(figure, group.tracks, column, drift, spacing));
            }
            for (const Drift::Track* track : group.tracks) {
                own.not_finite[column] += track->cells[column].not_finite;
            }
        }
    }
    return groups;
}

void write_group(JsonWriter& json, const GroupDrift& group) {
    json.field("name", group.name);
    json.field("variables", group.variables);
    json.field("change", group.figures.at(DriftFigure::Change));
    json.field("relative_l2", group.figures.at(DriftFigure::Change));
    json.field("l2", group.figures.at(DriftFigure::Norm));
    json.field("update_size", group.figures.at(DriftFigure::UpdateSize));
    json.field("second_moment", group.figures.at(DriftFigure::SecondMoment));
    json.field("nonfinite", group.not_finite);
}

void write_keys(JsonWriter& json, const Drift::Track& track) {
    json.key("keys").begin_array();
    for (std::size_t column = 0; column < track.cells.size(); ++column) {
        const auto keys = track.keys.find(column);
        keys != track.keys.end() && track.cells[column].distance == 1 ? write_key_counts(json, keys->second)
                                                                      : json.null();
    }
    json.end_array();
}

void write_drift(const Console& console, const Run& run, const Drift& drift, const Tracks& tracks,
                 const Groups& groups) {
    JsonWriter json = begin_json(console);
    const auto write_each = [&json](std::string_view name, const auto& items, const auto& figure_of) {
        json.key(name).begin_array();
        for (const auto& item : items) {
            json.value(std::invoke(figure_of, item));
        }
        json.end_array();
    };
    json.field("path", run.folder);
    write_each("checkpoints", drift.columns, &Drift::Column::save);
    json.objects("variables", tracks, [&](const Drift::Track* track) {
        write_fields(json, record_of(drift, *track));
        write_each("change", track->cells, own_change);
        write_each("l2", track->cells, &Drift::Cell::norm);
        write_each("nonfinite", track->cells, [](const Drift::Cell& cell) {
            return cell.is_read() && cell.is_decoded ? std::optional(cell.not_finite) : std::nullopt;
        });
        if (!track->keys.empty()) {
            write_keys(json, *track);
        }
    });
    if (groups) {
        json.objects("groups", *groups, [&json](const GroupDrift& group) { write_group(json, group); });
    }
    json.field("first_nonfinite", save_at(drift, drift.first_not_finite()));
    json.field("last_finite", save_at(drift, drift.last_clean()));
    json.field("last_clean", save_at(drift, drift.last_clean()));
    end_json(json, run.findings);
}

std::string cell_text(const Drift::Track& track, std::size_t column) {
    const Drift::Cell& cell = track.cells[column];
    using enum Drift::Cell::State;
    if (cell.not_finite > 0 || cell.is_huge) {
        return cell.not_finite > 0 ? "NaN" : "huge";
    }
    switch (cell.state) {
        case Absent: return "";
        case Unreadable: return "lost";
        case First: return track.is_reshaped_in(column) ? "reshaped" : "·";
        case Same: return "=";
        case Changed: break;
    }
    const auto keys = track.keys.find(column);
    const bool has_other_keys = keys != track.keys.end() && keys->second.admitted + keys->second.evicted > 0;
    return (std::isfinite(cell.change) ? percent_text(cell.change) : "changed") +
           (has_other_keys ? fmt::format(" +{} -{}", rounded_count(keys->second.admitted),
                                         rounded_count(keys->second.evicted))
                           : "");
}

void print_drift(const Console& console, const Run& run, const Drift& drift, const Tracks& tracks,
                 const Groups& groups, const Diagnosis& diagnosis) {
    // Only so many saves fit a terminal. End just after the first fault, or at the newest save.
    constexpr std::size_t kMostColumns = 10;
    const std::size_t count = drift.columns.size();
    const std::size_t end =
        std::min(count, std::max(kMostColumns, (diagnosis.main_fault() != nullptr
                                                    ? drift.column_of(diagnosis.main_fault()->first_save)
                                                    : std::nullopt)
                                                       .value_or(count) +
                                                   3));
    const std::size_t first = end - std::min(end, kMostColumns);
    std::vector<Table::Column> titles = {"Name"};
    for (std::size_t column = first; column < end; ++column) {
        titles.push_back(right(run.find_save_or_increment(drift.columns[column].save)->label));
    }
    titles.emplace_back("");
    Table table(titles);
    for (const GroupDrift& group : groups.value_or(std::vector<GroupDrift>())) {
        std::vector<std::string> cells = {group.name};
        for (std::size_t column = first; column < end; ++column) {
            cells.push_back(group.not_finite[column] > 0
                                ? "NaN"
                                : percent_text(group.figures.at(DriftFigure::Change)[column]));
        }
        cells.emplace_back();
        table.add(std::move(cells));
    }
    for (const Drift::Track* track : groups ? Tracks() : tracks) {
        std::vector<std::string> cells = {track->readable_name()};
        for (std::size_t column = first; column < end; ++column) {
            cells.push_back(cell_text(*track, column));
        }
        cells.emplace_back(track->is_frozen() ? "frozen" : "");
        table.add(std::move(cells), track->first_not_finite() ? Tone::Warning : Tone::Plain);
    }
    console.heading(run.folder, "change since the save before, relative L2");
    table.print(console);
    console.line();
    if (end - first < count) {
        console.line(fmt::format("These are {} of {}; --json and --csv have them all.", end - first,
                                 count_of(count, "save")),
                     Tone::Muted);
    }
    print_diagnosis(console, diagnosis);
    print_findings(console, run.findings);
}

std::pair<Run, Drift> run_and_drift(const Invocation& call, JobContext& job) {
    Run run = call.backend->list_run(call.path, job);
    if (run.newest_complete() == nullptr) {
        throw damaged(run.folder, "this run has no complete save", "`history` shows the state of each save.");
    }
    run = call.backend->inspect_saves(std::move(run), job.quiet());
    Drift drift = call.backend->drift(run, {}, job);
    if (!job.slurm()) {
        return {std::move(run), std::move(drift)};
    }
    // A trainer may have added and removed saves while the job was queued. The others are in the cache.
    JobContext afterwards(job.stop_token());
    return run_and_drift(call, afterwards);
}

}  // namespace

Exit drift(const Invocation& call, std::optional<GroupBy> by) {
    Run run;
    Drift found;
    std::tie(run, found) = run_and_drift(call, *call.job);
    Tracks tracks;
    std::ranges::transform(found.tracks, std::back_inserter(tracks),
                           [](const Drift::Track& track) { return &track; });
    std::ranges::sort(tracks, natural_less,
                      [](const Drift::Track* track) -> std::string_view { return track->name; });
    for (const Drift::Column& column : found.columns) {
        std::ranges::copy(column.failures, std::back_inserter(run.findings));
    }
    const Groups groups = by ? Groups(drift_of_groups(run, found, *by)) : std::nullopt;
    const auto csv_record = [&](std::size_t row) {
        Record record = groups ? Record{{"name", groups->at(row).name}} : record_of(found, *tracks[row]);
        for (std::size_t column = 0; column < found.columns.size(); ++column) {
            record.push_back(
                {found.columns[column].save, groups ? groups->at(row).figures.at(DriftFigure::Change)[column]
                                                    : own_change(tracks[row]->cells[column])});
        }
        return record;
    };
    if (export_csv(call, groups ? groups->size() : tracks.size(), csv_record, run.findings,
                   source_paths(run))) {
        return Exit::Done;
    }
    call.json ? write_drift(*call.console, run, found, tracks, groups)
              : print_drift(*call.console, run, found, tracks, groups,
                            call.backend->diagnose(run, found, Verifying::Nothing, call.job->quiet()));
    return Exit::Done;
}

}  // namespace ckptscope::cli
