#include "core/analysis/health/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ckptscope {

namespace {

/// Whether a changed variable has the values of a save before column `limit` again. Only a copy gives the
/// same norm to ten digits.
bool is_put_back(const Drift::Track& track, std::size_t column, std::size_t limit) {
    const Drift::Cell& cell = track.cells[column];
    return cell.state == Drift::Cell::State::Changed &&
           std::ranges::any_of(std::span(track.cells).first(std::min(limit, column - cell.distance)),
                               [&cell](const Drift::Cell& earlier) {
                                   return std::abs(earlier.norm - cell.norm) < 1e-10 * cell.norm;
                               });
}

/// In such a save all that has changed is put back, so a few of those weights are enough to tell.
bool is_made_by_restoring(const std::vector<const Drift::Track*>& weights, std::size_t column) {
    constexpr int kSample = 3;
    int seen = 0;
    for (const Drift::Track* weight : weights) {
        if (Evidence::is_telling(*weight) && weight->cells[column].state == Drift::Cell::State::Changed) {
            if (!is_put_back(*weight, column, column)) {
                return false;
            }
            if (++seen == kSample) {
                break;
            }
        }
    }
    return seen > 0;
}

bool has_unrelated_weights(const std::vector<const Drift::Track*>& weights, std::size_t column) {
    std::vector<double> cosines;
    std::vector<double> growths;
    for (const Drift::Track* weight : weights) {
        const Drift::Cell& cell = weight->cells[column];
        if (Evidence::is_telling(*weight) && cell.change > 0 && std::isfinite(cell.change) && cell.norm > 0) {
            const double growth = cell.norm * cell.change / cell.l2;
            growths.push_back(growth);
            cosines.push_back((1 + (growth * growth) - (cell.change * cell.change)) / (2 * growth));
        }
    }
    // Weights that blow up are unrelated too, but they are also much larger.
    return median_of(std::move(cosines)) < 0.1 && median_of(std::move(growths)) < 2;
}

/// Whether the saves from here on are of an attempt with the same seed and another learning rate. The step to
/// them then spans all that the attempts differ by, whereas a raised rate keeps the weights moving as fast.
bool has_switched_attempts(const Drift& drift, const std::vector<const Drift::Track*>& weights,
                           std::size_t column) {
    const auto rate_in = [&drift](std::size_t each) { return drift.columns[each].optimizer.learning_rate; };
    const bool has_other_rate =
        rate_in(column) > 1.5 * rate_in(column - 1) || rate_in(column - 1) > 1.5 * rate_in(column);
    if (!has_other_rate || rate_in(column - 1) <= 0 || column + 1 == drift.columns.size() ||
        rate_in(column + 1) != rate_in(column)) {
        return false;
    }
    std::vector<double> leaps;
    std::vector<double> slowdowns;
    std::vector<double> growths;
    for (const Drift::Track* weight : weights) {
        const Drift::Cell& cell = weight->cells[column];
        if (Evidence::is_telling(*weight) && cell.change > 0 && weight->cells[column - 1].l2 > 0 &&
            weight->cells[column + 1].l2 > 0) {
            leaps.push_back(cell.l2 / weight->cells[column - 1].l2);
            slowdowns.push_back(cell.l2 / weight->cells[column + 1].l2);
            growths.push_back(cell.norm * cell.change / cell.l2);
        }
    }
    return median_of(std::move(slowdowns)) > 3 && median_of(std::move(leaps)) > 3 &&
           median_of(std::move(growths)) < 2;
}

std::vector<std::string> display_names_of(const std::vector<const Drift::Track*>& tracks) {
    std::vector<std::string> names;
    std::ranges::transform(tracks, std::back_inserter(names), &Drift::Track::display_name);
    return names;
}

}  // namespace

Evidence::Evidence(const Run& run, const Drift& drift)
    : drift_(&drift),
      spacing_(run, drift),
      weights_(drift.parameters()),
      layers_(display_names_of(weights_)) {
    for (std::size_t column = 0; column < drift.columns.size(); ++column) {
        const bool is_new = column == 0 || spacing_.is_left_over(column) ||
                            has_unrelated_weights(weights_, column) ||
                            has_switched_attempts(drift, weights_, column);
        starts_.push_back(is_new ? column : starts_.back());
        is_restored_.push_back(is_made_by_restoring(weights_, column));
    }
}

bool Evidence::is_telling(const Drift::Track& weight) {
    constexpr std::uint64_t kFewestValues = 64;
    return weight.is_parameter && weight.is_matrix && weight.count >= kFewestValues;
}

std::vector<Movement> Evidence::movements_of(const Drift::Track& track, std::size_t first,
                                             std::optional<std::size_t> slice) const {
    std::vector<Movement> movements;
    for (std::size_t column = first + 1; column < track.cells.size(); ++column) {
        const std::optional<Interval> interval = spacing_.of(track, column);
        if (!interval || interval->from < first || starts_a_training(column) || is_restored_[column]) {
            continue;
        }
        const Drift::Cell& cell = track.cells[column];
        const auto slices = track.slices.find(column);
        if (!slice) {
            movements.push_back({.interval = *interval,
                                 .l2 = cell.l2,
                                 .orthogonal_l2 = cell.orthogonal_l2,
                                 .norm_before = track.cells[interval->from].norm,
                                 .norm = cell.norm});
        } else if (slices != track.slices.end() && *slice < slices->second.size()) {
            const SliceChange& own = slices->second[*slice];
            movements.push_back({.interval = *interval,
                                 .l2 = own.l2,
                                 .orthogonal_l2 = own.orthogonal_l2,
                                 .norm_before = own.norm_a,
                                 .norm = kUndefined});
        }
    }
    return movements;
}

std::optional<std::size_t> Evidence::repair_of(const std::vector<std::string>& variables,
                                               std::size_t onset) const {
    std::optional<std::size_t> last;
    for (const std::string& name : variables) {
        const Drift::Track* track = drift_->track(name);
        if (track == nullptr || !is_telling(*track)) {
            continue;
        }
        std::size_t column = onset;
        while (column < track->cells.size() && !is_put_back(*track, column, onset)) {
            ++column;
        }
        if (column == track->cells.size()) {
            return std::nullopt;
        }
        last = std::max(last.value_or(0), column);
    }
    return last;
}

const Layers::Placement& Evidence::place_of(const Drift::Track& weight) const {
    return layers_[static_cast<std::size_t>(std::ranges::lower_bound(weights_, &weight) - weights_.begin())];
}

std::vector<std::string> Evidence::names_of(const std::vector<const Drift::Track*>& culprits) const {
    std::set<std::string> hit_layers;
    for (const Drift::Track* culprit : culprits) {
        if (is_telling(*culprit)) {
            hit_layers.insert(place_of(*culprit).layer());
        }
    }
    std::vector<std::string> names;
    for (const Drift::Track* culprit : culprits) {
        if (hit_layers.contains(place_of(*culprit).layer())) {
            names.push_back(culprit->name);
        }
    }
    return names;
}

std::string Evidence::subject_for(const std::vector<const Drift::Track*>& culprits) const {
    const std::set<const Drift::Track*> hit(culprits.begin(), culprits.end());
    std::vector<std::size_t> indexes;
    for (std::size_t index = 0; index < weights_.size(); ++index) {
        if (hit.contains(weights_[index])) {
            indexes.push_back(index);
        }
    }
    std::set<std::string> hit_layers;
    std::set<std::pair<std::string, std::optional<std::uint64_t>>> experts;
    for (const std::size_t index : indexes) {
        hit_layers.insert(layers_[index].layer());
        experts.emplace(layers_[index].layer(), layers_[index].expert);
    }
    std::size_t telling = 0;
    std::size_t in_hit_layers = 0;
    for (std::size_t index = 0; index < weights_.size(); ++index) {
        telling += is_telling(*weights_[index]) ? 1U : 0U;
        in_hit_layers +=
            is_telling(*weights_[index]) && hit_layers.contains(layers_[index].layer()) ? 1U : 0U;
    }
    const std::string place = layers_.text_of(indexes);
    if (!place.empty() &&
        std::ranges::all_of(experts, [](const auto& expert) { return expert.second.has_value(); })) {
        return fmt::format("{} in {}", count_of(experts.size(), "expert"), place);
    }
    if (hit.size() > 2 && 4 * hit.size() > 3 * telling) {
        return "Most weights";
    }
    if (hit.size() > 2 && !place.empty()) {
        return 2 * hit.size() > in_hit_layers
                   ? "L" + place.substr(1)
                   : fmt::format("{} in {}", count_of(hit.size(), "weight"), place);
    }
    return listed(display_names_of(culprits), 2);
}

std::string approximately(double number) {
    const double unit = std::pow(10, std::floor(std::log10(number)) - 1);
    return number < 10 || number >= 1e9
               ? fmt::format("{:.2g}", number)
               : grouped(static_cast<std::uint64_t>(std::round(number / unit) * unit));
}

}  // namespace ckptscope
