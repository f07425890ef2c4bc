#include "ui/history/drift_text.h"

#include <algorithm>
#include <cmath>

#include "ui/style/text.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {
namespace {

using State = Drift::Cell::State;

QString why_unreadable(const Drift::Column& column, const std::string& variable) {
    const auto own = std::ranges::find(column.failures, variable, &Finding::variable);
    return qstr((own != column.failures.end() ? *own : column.failures.front()).summary());
}

}  // namespace

QString describe_cell(const Drift& drift, const Drift::Track& track, std::size_t column) {
    const Drift::Cell& cell = track.cells[column];
    const QString save = qstr(drift.columns[column].save);
    const QString pair = qformat("%1 to %2", drift.columns[column - cell.distance].save, save);
    QStringList lines;
    switch (cell.state) {
        case State::Absent: return qformat("It is not in %1.", save);
        case State::Unreadable: return why_unreadable(drift.columns[column], track.name);
        case State::First:
            lines << qformat(track.is_reshaped_in(column) ? "%1: its shape has changed"
                                                          : "%1: nothing earlier to compare it with",
                             save);
            break;
        case State::Same: lines << qformat("%1: the same", pair); break;
        case State::Changed:
            lines << (std::isfinite(cell.change)
                          ? qformat("%1: changed by %2", pair, percent_text(cell.change))
                          : qformat("%1: changed", pair));
    }
    if (const auto keys = track.keys.find(column); keys != track.keys.end() && !keys->second.is_same()) {
        lines << qstr(keys->second.text());
    }
    if (cell.not_finite > 0) {
        lines << qformat("%1 NaN or Inf", cell.not_finite);
    }
    if (cell.is_huge) {
        lines << "huge values";
    }
    if (column > 0) {
        lines << "Click to compare the pair.";
    }
    return lines.join('\n');
}

QString drift_summary(const Drift& drift) {
    QStringList parts = {"change since the save before, relative L2"};
    const auto frozen = std::ranges::count_if(drift.tracks, [](const Drift::Track& track) {
        return track.role == Role::Weight && track.is_frozen();
    });
    if (!drift.is_complete) {
        parts << qformat("%1 read so far", count_of(drift.columns.size(), "save"));
        return parts.join("  ·  ");
    }
    parts << (frozen > 0 ? qformat("%1 frozen", static_cast<std::uint64_t>(frozen)) : "none frozen");
    if (!drift.is_all_read() && !drift.is_any_read()) {
        parts << "no weight could be read";
    } else if (!drift.first_not_finite()) {
        parts << (drift.is_all_read() ? "no NaN or Inf" : "no NaN or Inf in what could be read");
    }
    return parts.join("  ·  ");
}

std::vector<QStringList> drift_table(const Drift& drift) {
    std::vector<QStringList> rows = {{"Variable", "Frozen", "First NaN"}};
    for (const Drift::Column& column : drift.columns) {
        rows.front() << qstr(column.save);
    }
    for (const Drift::Track& track : drift.tracks) {
        const std::optional<std::size_t> broken = track.first_not_finite();
        QStringList& row = rows.emplace_back();
        row << qstr(track.name) << (track.is_frozen() ? "true" : "false")
            << (broken ? qstr(drift.columns[*broken].save) : QString());
        for (const Drift::Cell& cell : track.cells) {
            row << (cell.distance == 1 ? Cell::of_figure(cell.change).exact : QString());
        }
    }
    return rows;
}

}  // namespace ckptscope::ui
