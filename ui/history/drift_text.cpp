#include "ui/history/drift_text.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ui/plots/scale.h"
#include "ui/session/save_status.h"
#include "ui/style/text.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {
namespace {

QString why_unreadable(const Drift::Column& column, const std::string& variable) {
    const auto own = std::ranges::find(column.failures, variable, &Finding::variable);
    return qstr((own != column.failures.end() ? *own : column.failures.front()).summary());
}

QString drift_change_text(const DriftGrid& grid, const DriftRow& row, std::size_t column) {
    using State = Drift::Cell::State;
    const TrackSpan tracks = grid.tracks_of(row);
    const State state = row.cells[column].state;
    if (state == State::Absent) {
        return "It is not in this save";
    }
    if (state == State::Unreadable) {
        return why_unreadable(grid.drift().columns[column], tracks.front()->name);
    }
    if (state == State::First) {
        return tracks.front()->is_reshaped_in(column) ? "Its shape has changed"
                                                      : "Nothing earlier to compare it with";
    }
    const double change = figure_of(DriftFigure::Change, tracks, column, grid.drift(), grid.spacing());
    const double usual = usual_change(tracks, column, grid.spacing());
    if (state == State::Same) {
        return usual > 0 ? qformat("Unchanged, but usually changes by %1", percent_text(usual)) : "Unchanged";
    }
    if (!std::isfinite(change) || (change == 0 && row.cells[column].not_finite > 0)) {
        return "Changed";
    }
    return qformat("Changed by %1", percent_text(change)) +
           (usual > 0 ? qformat(", usually by %1", percent_text(usual)) : QString());
}

}  // namespace

RowMark RowMark::of(const DriftGrid& grid, const DriftRow& row) {
    if (row.fault == nullptr) {
        return {.text = row.is_group && row.frozen > 0 && row.frozen < row.count &&
                                grid.track_of(row).is_parameter
                            ? qformat("%1 frozen", row.frozen)
                            : QString()};
    }
    const SaveStatus status = SaveStatus::of(*row.fault, true);
    RowMark mark{.text = status.word,
                 .icon = status.icon,
                 .tone = row.fault->is_resolved() ? Tone::Muted : status.tone};
    const std::optional<std::size_t> column = grid.fault_column(row);
    if (row.fault->kind == Fault::Kind::Stalled) {
        mark.text = row.culprits < row.count ? qformat("%1 stalled", row.culprits) : "stalled";
    } else if (const double times = column ? row.cells[*column].times_usual : 0;
               row.fault->kind == Fault::Kind::Divergence && times >= 1.5 && times < 1e9) {
        mark.text = qformat("%1× usual", tick_text(times < 10 ? times : std::round(times), 2));
    }
    return mark;
}

QString figure_title(DriftFigure figure) {
    constexpr std::array kTitles = {"Change", "Weight norm", "Update size", "Adam second moment"};
    return kTitles.at(static_cast<std::size_t>(figure));
}

QString figure_text(DriftFigure figure, double value) {
    if (std::isnan(value)) {
        return {};
    }
    if (figure == DriftFigure::Change) {
        return qstr_number(percent_text(value));
    }
    const QString text =
        value > 0 && value < 0.001 ? QString::number(value, 'e', 2) : QString::number(value, 'g', 3);
    return QString(text).replace("e-0", "e-").replace("e+0", "e");
}

QString row_title(const DriftGrid& grid, const DriftRow& row) {
    return qstr(row.is_group ? row.title : grid.track_of(row).display_name);
}

QString interval_text(const DriftGrid& grid, const DriftRow& row, std::size_t column) {
    const Save& from = grid.spacing().save(grid.column_before(row, column));
    const Save& to = grid.spacing().save(column);
    const auto is_a_step = [&grid](const Save& save) {
        return grid.run().unit == "step" && save.step && save.position == static_cast<double>(*save.step);
    };
    if (&from == &to) {
        return qformat(is_a_step(to) ? "step %1" : "save %1", to.label);
    }
    return qformat(is_a_step(from) && is_a_step(to) ? "steps %1 to %2" : "saves %1 to %2", from.label,
                   to.label);
}

QStringList describe_cell(const DriftGrid& grid, const DriftRow& row, std::size_t column) {
    const DriftRow::Cell& cell = row.cells[column];
    QStringList lines = {drift_change_text(grid, row, column)};
    if (grid.figure() != DriftFigure::Change && !std::isnan(cell.value)) {
        lines << figure_title(grid.figure()) + " " + figure_text(grid.figure(), cell.value);
    } else if (grid.figure() == DriftFigure::SecondMoment) {
        lines << "No second moment was found for it";
    }
    const Drift::Track& track = grid.track_of(row);
    if (const auto keys = track.keys.find(column);
        row.count == 1 && keys != track.keys.end() && !keys->second.is_same()) {
        lines << qstr(keys->second.text());
    }
    if (cell.not_finite > 0) {
        lines << qformat("%1 NaN or Inf", cell.not_finite);
    }
    if (cell.is_huge) {
        lines << "Huge values";
    }
    return lines;
}

QString drift_summary(const Drift& drift) {
    if (!drift.is_complete) {
        return {};
    }
    if (!drift.is_all_read() && !drift.is_any_read()) {
        return "No weight could be read";
    }
    const auto frozen = std::ranges::count_if(drift.tracks, [](const Drift::Track& track) {
        return track.role == Role::Weight && track.is_frozen();
    });
    return frozen > 0 ? qformat("%1 frozen", static_cast<std::uint64_t>(frozen)) : QString();
}

ExportedTable drift_table(const DriftGrid& grid, std::span<const DriftRow* const> variables) {
    const Drift& drift = grid.drift();
    ExportedTable table{.titles = {"Variable", "Frozen", "First NaN"}};
    for (const Drift::Column& column : drift.columns) {
        table.titles << qstr(column.save);
    }
    for (const DriftRow* variable : variables) {
        const Drift::Track& track = grid.track_of(*variable);
        const std::optional<std::size_t> broken = track.first_not_finite();
        std::vector<Exported>& row = table.rows.emplace_back(std::vector{
            Exported::of_text(qstr(track.name)), Exported::of_literal(track.is_frozen() ? "true" : "false"),
            broken ? Exported::of_text(qstr(drift.columns[*broken].save)) : Exported::absent()});
        for (std::size_t column = 0; column < track.cells.size(); ++column) {
            const bool is_since_previous_save =
                grid.figure() != DriftFigure::Change || track.cells[column].distance == 1;
            row.push_back(is_since_previous_save
                              ? Exported::of_literal(Cell::of_figure(variable->cells[column].value).exact)
                              : Exported::absent());
        }
    }
    return table;
}

}  // namespace ckptscope::ui
