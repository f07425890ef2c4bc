#include "core/model/results/drift.h"

#include <algorithm>
#include <ranges>
#include <span>

namespace ckptscope {

namespace {

template <typename Items, typename Test>
std::optional<std::size_t> index_where(const Items& items, const Test& test) {
    const auto found = std::ranges::find_if(items, test);
    return found == items.end() ? std::nullopt : std::optional<std::size_t>(found - items.begin());
}

}  // namespace

bool Drift::Track::is_frozen() const {
    const auto cells_in = [this](Cell::State state) {
        return std::ranges::count(cells, state, &Cell::state);
    };
    return cells_in(Cell::State::Same) > 0 && cells_in(Cell::State::Changed) == 0 &&
           cells_in(Cell::State::First) == 1;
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

std::vector<const Drift::Track*> Drift::parameters() const {
    std::vector<const Track*> found;
    for (const Track& track : tracks) {
        if (track.is_parameter) {
            found.push_back(&track);
        }
    }
    return found;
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

std::optional<std::size_t> Drift::last_clean() const {
    for (std::size_t column = first_not_finite().value_or(columns.size()); column-- > 0;) {
        if (columns[column].failures.empty() && !columns[column].is_of_another_training) {
            return column;
        }
    }
    return std::nullopt;
}

}  // namespace ckptscope
