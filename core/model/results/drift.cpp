#include "core/model/results/drift.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/base/text.h"

namespace ckptscope {

namespace {

template <typename Items, typename Test>
std::optional<std::size_t> index_where(const Items& items, const Test& test) {
    const auto found = std::ranges::find_if(items, test);
    return found == items.end() ? std::nullopt : std::optional<std::size_t>(found - items.begin());
}

}  // namespace

bool Drift::Track::is_frozen() const {
    const auto count = [this](Cell::State state) { return std::ranges::count(cells, state, &Cell::state); };
    return count(Cell::State::Same) > 0 && count(Cell::State::Changed) == 0 && count(Cell::State::First) == 1;
}

std::optional<std::size_t> Drift::Track::first_not_finite() const {
    return index_where(cells, [](const Cell& cell) { return cell.not_finite > 0; });
}

bool Drift::Track::is_reshaped_in(std::size_t column) const {
    return cells[column].state == Cell::State::First &&
           std::ranges::any_of(std::span(cells).first(column), &Cell::is_read);
}

bool Drift::is_all_read() const {
    return std::ranges::all_of(columns, [](const Column& column) { return column.failures.empty(); });
}

bool Drift::is_any_read() const {
    return std::ranges::any_of(tracks, [](const Track& track) {
        return track.role == Role::Weight && std::ranges::any_of(track.cells, [](const Cell& cell) {
                   return cell.is_read() && cell.is_decoded;
               });
    });
}

const Drift::Track* Drift::track(std::string_view name) const {
    const auto found = std::ranges::lower_bound(tracks, name, {}, &Track::name);
    return found != tracks.end() && found->name == name ? &*found : nullptr;
}

std::optional<std::size_t> Drift::column_of(std::string_view save) const {
    return index_where(columns, [save](const Column& column) { return column.save == save; });
}

std::optional<std::size_t> Drift::first_not_finite() const {
    return index_where(columns, &Column::has_not_finite);
}

std::optional<std::size_t> Drift::last_clean(bool must_resume) const {
    for (std::size_t column = first_not_finite().value_or(columns.size()); column-- > 0;) {
        if (columns[column].failures.empty() && !columns[column].is_of_another_training &&
            (columns[column].can_resume || !must_resume)) {
            return column;
        }
    }
    return std::nullopt;
}

DriftVerdict verdict_on(const Drift& drift) {
    const std::optional<std::size_t> broken = drift.first_not_finite();
    // Values that have been huge from the start, as in a mask, are no sign of divergence.
    const auto grew_huge = [](const Drift::Track& track, std::size_t column) {
        return track.cells[column].is_huge && !track.is_frozen();
    };
    std::optional<std::size_t> swollen;
    for (std::size_t column = broken.value_or(drift.columns.size()); column-- > 0;) {
        if (std::ranges::none_of(drift.tracks,
                                 [&](const Drift::Track& track) { return grew_huge(track, column); })) {
            break;
        }
        swollen = column;
    }
    if (!broken && !swollen && !drift.is_all_read() && !drift.is_any_read()) {
        return {.headline = "None of the weights could be read, so nothing is known of their values."};
    }
    if (!broken && !swollen) {
        return {.headline = fmt::format("No NaN or Inf was found in {}the {}.",
                                        drift.is_all_read() ? "" : "what could be read of ",
                                        count_of(drift.columns.size(), "complete save"))};
    }
    DriftVerdict verdict{.column = broken ? *broken : *swollen};
    std::vector<const Drift::Track*> hit;
    for (const Drift::Track& track : drift.tracks) {
        if (broken ? track.cells[verdict.column].not_finite > 0 : grew_huge(track, verdict.column)) {
            hit.push_back(&track);
        }
    }
    std::ranges::stable_sort(hit, {}, &Drift::Track::role);
    verdict.culprit = hit.front();
    std::vector<std::string> names;
    std::ranges::transform(hit, std::back_inserter(names), &Drift::Track::display_name);
    const std::string& save = drift.columns[verdict.column].save;
    if (!broken) {
        verdict.headline = fmt::format("Absurdly large values appear in {},", save);
        verdict.detail = fmt::format("in {}. They often come just before a NaN.", listed(names, 2));
        return verdict;
    }
    const std::optional<std::size_t> clean = drift.last_clean();
    verdict.headline = fmt::format("NaN or Inf first appears in {},", save);
    verdict.detail = fmt::format("in {}. {}", listed(names, 2),
                                 clean ? "The last clean save is " + drift.columns[*clean].save + "."
                                       : "No intact save comes before it.");
    if (const std::optional<std::size_t> resumable = drift.last_clean(true);
        resumable && resumable != clean) {
        verdict.detail += fmt::format(" Training can resume from {}.", drift.columns[*resumable].save);
    }
    if (swollen) {
        verdict.detail += fmt::format(" Values are absurdly large from {} on.", drift.columns[*swollen].save);
    }
    return verdict;
}

}  // namespace ckptscope
