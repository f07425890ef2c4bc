#include "core/analysis/compare/state_matching.h"

#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "core/analysis/compare/state_samples.h"
#include "core/base/natural_order.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope {
namespace {

/// In standard errors: how far a correlation must be from 0, and from the next best.
constexpr double kBeyondChance = 4.5;
constexpr double kBeyondRival = 3;
/// How far a pair may score below a rival and still be accepted on other evidence.
constexpr double kWithinRival = 2;
/// Weights of one layer share their inputs, so a rival's correlation need not be chance.
constexpr double kTimesTheRival = 1.5;

bool stands_out(double own, double rival, double error) {
    return own >= kBeyondChance * error && own - rival >= kBeyondRival * error &&
           own >= kTimesTheRival * rival;
}

/// The standard error of a correlation. Whole rows or columns may agree by one chance, so it is the largest
/// of the errors that treat elements, rows or columns as independent.
double error_of_correlation(const StateSample& direction, const StateSample& change, std::size_t width) {
    const std::size_t count = direction.values.size();
    std::vector<double> rows(count / width);
    std::vector<double> columns(width);
    for (std::size_t index = 0; index < count; ++index) {
        const double product = direction.values[index] * change.values[index];
        rows[index / width] += product;
        columns[index % width] += product;
    }
    double variance = 1 / static_cast<double>(count);
    for (const std::vector<double>* sums : {&rows, &columns}) {
        const double total = std::accumulate(sums->begin(), sums->end(), 0.0);
        const double squares = std::inner_product(sums->begin(), sums->end(), sums->begin(), 0.0);
        variance = std::max(variance, squares - (total * total / static_cast<double>(sums->size())));
    }
    return std::sqrt(variance);
}

/// How well the values support the module order from which the likely pairs were guessed.
struct OrderSupport {
    /// How far a likely pair correlates beyond the other pairs of its state.
    struct Lead {
        double size = 0;
        double noise = 0;
        std::size_t values = 0;
    };

    std::vector<Lead> leads;
    bool is_contradicted = false;
    bool is_stored = true;

    /// Unless the file stores the order, agreeing on average is not enough: the evidence must be so strong
    /// that a wrong order would have shown.
    bool confirms() const {
        constexpr double kTellingErrors = 2;
        constexpr double kTellingLead = 0.3;
        double errors = 0;
        double weighted_errors = 0;
        double weighted_size = 0;
        double values = 0;
        for (const Lead& lead : leads) {
            const auto weight = static_cast<double>(lead.values);
            errors += lead.size / lead.noise;
            weighted_errors += weight * lead.size / lead.noise;
            weighted_size += weight * lead.size;
            values += weight;
        }
        const bool is_telling =
            errors >= kBeyondChance * std::sqrt(static_cast<double>(leads.size())) &&
            (weighted_errors >= kTellingErrors * values || weighted_size >= kTellingLead * values);
        return !is_contradicted && errors > 0 && (is_stored || is_telling);
    }
};

/// The evidence for one pool, and the matches so far. States and weights are indexed by position in the pool.
class PoolMatcher {
public:
    PoolMatcher(const Checkpoint& save, StatePool pool, const PoolSamples& samples)
        : pool_(std::move(pool)),
          values_(samples.changes.front().values.size()),
          scores_(pool_.states.size(), std::vector<float>(pool_.weights.size())),
          weight_of_(pool_.states.size()),
          is_taken_(pool_.weights.size()) {
        note_nan(samples);
        score(samples);
        measure_noise();
        for (const StatePool::State& state : pool_.states) {
            const auto found = std::ranges::find(pool_.weights, state.likely);
            likely_.push_back(found != pool_.weights.end()
                                  ? std::optional<std::size_t>(found - pool_.weights.begin())
                                  : std::nullopt);
        }
        while (match_singly(samples)) {
        }
        match_by_layers(save);
    }

    /// Adds what the values say of the likely pairs.
    void weigh_order(OrderSupport& support) const {
        for (std::size_t state = 0; state < scores_.size(); ++state) {
            const std::optional<std::size_t> likely = likely_[state];
            if (!likely) {
                continue;
            }
            const bool fits = weight_of_[state] ? weight_of_[state] == likely : is_open(state, *likely);
            support.is_contradicted = support.is_contradicted || !fits;
            support.is_stored = support.is_stored && pool_.states[state].is_order_stored;
            if (const std::vector<float>& row = scores_[state]; std::ranges::any_of(row, std::identity())) {
                const double others = (std::accumulate(row.begin(), row.end(), 0.0) - row[*likely]) /
                                      static_cast<double>(row.size() - 1);
                support.leads.push_back({.size = row[*likely] - others, .noise = noise_, .values = values_});
            }
        }
    }

    void follow_order() {
        std::vector<std::size_t> undisputed;
        for (std::size_t state = 0; state < scores_.size(); ++state) {
            if (likely_[state] && is_open(state, *likely_[state]) && !is_better_swapped(state)) {
                undisputed.push_back(state);
            }
        }
        std::ranges::for_each(undisputed, [this](std::size_t state) { match(state, *likely_[state]); });
    }

    void finish(Checkpoint& save) && {
        std::map<unsigned, StatePool> rest;
        for (std::size_t state = 0; state < scores_.size(); ++state) {
            if (weight_of_[state]) {
                add_to_group(save, pool_.weights[*weight_of_[state]], pool_.states[state].slots);
            } else {
                rest[state_nan_[state]].states.push_back(std::move(pool_.states[state]));
            }
        }
        for (std::size_t weight = 0; weight < is_taken_.size(); ++weight) {
            if (!is_taken_[weight] && rest.contains(weight_nan_[weight])) {
                rest[weight_nan_[weight]].weights.push_back(pool_.weights[weight]);
            }
        }
        for (StatePool& pool : rest | std::views::values) {
            if (pool.states.size() == 1 && pool.weights.size() == 1) {
                add_to_group(save, pool.weights[0], pool.states[0].slots);
            } else if (!pool.weights.empty()) {
                save.pools.push_back(std::move(pool));
            }
        }
    }

private:
    /// A NaN moment makes its weight NaN in the same step, so these pair up if their counts are equal.
    void note_nan(const PoolSamples& samples) {
        unsigned telling = 0;
        for (const unsigned side : {1U, 2U}) {
            const auto has_nan = [side](const StateSample& sample) { return (sample.nan_in & side) != 0; };
            telling |= std::ranges::count_if(samples.directions, has_nan) ==
                               std::ranges::count_if(samples.changes, has_nan)
                           ? side
                           : 0U;
        }
        const auto nan_of = [telling](const StateSample& sample) { return sample.nan_in & telling; };
        std::ranges::transform(samples.directions, std::back_inserter(state_nan_), nan_of);
        std::ranges::transform(samples.changes, std::back_inserter(weight_nan_), nan_of);
    }

    void score(const PoolSamples& samples) {
        parallel_for(scores_.size(), [&](std::size_t state, std::size_t /*worker*/) {
            const std::vector<float>& direction = samples.directions[state].values;
            std::ranges::transform(samples.changes, scores_[state].begin(),
                                   [&direction](const StateSample& change) {
                                       return std::transform_reduce(direction.begin(), direction.end(),
                                                                    change.values.begin(), 0.0F);
                                   });
        });
        if (!samples.is_order_known) {
            guess_sign();
        }
    }

    /// The true pairs usually dominate the sum. But a key projection's state may correlate negatively with
    /// its query's change, so the scores are zeroed unless one sign clearly wins.
    void guess_sign() {
        constexpr double kClearMajority = 4;
        double up = 0;
        double down = 0;
        for (const double value : scores_ | std::views::join) {
            (value > 0 ? up : down) += std::pow(std::abs(value), 3);
        }
        const float sign =
            static_cast<float>(up > kClearMajority * down) - static_cast<float>(down > kClearMajority * up);
        for (float& value : scores_ | std::views::join) {
            value *= sign;
        }
    }

    /// Uses all scores but each state's best. In a small model they are well above those of random values.
    void measure_noise() {
        double squares = 0;
        for (const std::vector<float>& row : scores_) {
            squares += std::inner_product(row.begin(), row.end(), row.begin(), 0.0) -
                       std::pow(std::ranges::max(row), 2);
        }
        noise_ = std::sqrt(std::max(1 / static_cast<double>(values_),
                                    squares / static_cast<double>(scores_.size() * (is_taken_.size() - 1))));
    }

    /// Whether the state and another would both fit better with each other's likely weights.
    bool is_better_swapped(std::size_t state) const {
        const std::size_t own = *likely_[state];
        for (std::size_t other = 0; other < scores_.size(); ++other) {
            if (const std::optional<std::size_t> theirs = likely_[other];
                theirs && is_open(other, own) &&
                scores_[state][*theirs] + scores_[other][own] - scores_[state][own] -
                        scores_[other][*theirs] >
                    kBeyondRival * noise_) {
                return true;
            }
        }
        return false;
    }

    bool is_open(std::size_t state, std::size_t weight) const {
        return !weight_of_[state] && !is_taken_[weight] && state_nan_[state] == weight_nan_[weight];
    }

    /// The best score of an open pair that this one would rule out.
    double rival_of(std::size_t state, std::size_t weight) const {
        float rival = 0;
        for (std::size_t other = 0; other < is_taken_.size(); ++other) {
            rival = other != weight && is_open(state, other) ? std::max(rival, scores_[state][other]) : rival;
        }
        for (std::size_t other = 0; other < scores_.size(); ++other) {
            rival =
                other != state && is_open(other, weight) ? std::max(rival, scores_[other][weight]) : rival;
        }
        return rival;
    }

    /// Whether the pair is plausible by its own values. Other evidence must then decide.
    bool may_be(std::size_t state, std::size_t weight) const {
        return is_open(state, weight) &&
               rival_of(state, weight) - scores_[state][weight] < kWithinRival * noise_;
    }

    void match(std::size_t state, std::size_t weight) {
        weight_of_[state] = weight;
        is_taken_[weight] = true;
    }

    /// Returns whether it matched any pair. Each match removes rivals of the other pairs.
    bool match_singly(const PoolSamples& samples) {
        bool has_matched = false;
        for (std::size_t state = 0; state < scores_.size(); ++state) {
            const auto best =
                static_cast<std::size_t>(std::ranges::max_element(scores_[state]) - scores_[state].begin());
            if (is_open(state, best) &&
                stands_out(
                    scores_[state][best], rival_of(state, best),
                    error_of_correlation(samples.directions[state], samples.changes[best], samples.width))) {
                match(state, best);
                has_matched = true;
            }
        }
        return has_matched;
    }

    /// All layers have the same parameter order, so one module's states are evenly spaced and share evidence.
    void match_by_layers(const Checkpoint& save) {
        std::map<std::string, std::vector<std::size_t>> by_module;
        for (std::size_t weight = 0; weight < pool_.weights.size(); ++weight) {
            std::string module;
            for (const std::string_view part : split(save.variables[pool_.weights[weight]].name, '.')) {
                module.append(parse_number<std::uint64_t>(part) ? "#" : part).append(".");
            }
            by_module[module].push_back(weight);
        }
        for (std::vector<std::size_t>& layers : by_module | std::views::values) {
            std::ranges::sort(layers, natural_less, [&](std::size_t weight) -> std::string_view {
                return save.variables[pool_.weights[weight]].name;
            });
            if (layers.size() > 1 &&
                !std::ranges::all_of(layers, [this](std::size_t weight) { return is_taken_[weight]; })) {
                match_module(layers);
            }
        }
    }

    void match_module(const std::vector<std::size_t>& layers) {
        const auto count = static_cast<double>(layers.size());
        std::vector<std::tuple<double, std::size_t, std::size_t>> spacings;
        for (std::size_t stride = 1; stride * (layers.size() - 1) < scores_.size(); ++stride) {
            for (std::size_t first = 0; first + (stride * (layers.size() - 1)) < scores_.size(); ++first) {
                double sum = 0;
                for (std::size_t layer = 0; layer < layers.size(); ++layer) {
                    sum += scores_[first + (stride * layer)][layers[layer]];
                }
                spacings.emplace_back(sum / count, first, stride);
            }
        }
        if (spacings.size() < 2) {
            return;
        }
        std::ranges::sort(spacings, std::greater());
        const auto [own, first, stride] = spacings[0];
        bool holds = stands_out(own, std::max(std::get<0>(spacings[1]), 0.0), noise_ / std::sqrt(count));
        for (std::size_t layer = 0; layer < layers.size(); ++layer) {
            const std::size_t state = first + (stride * layer);
            holds = holds && (weight_of_[state] == layers[layer] || may_be(state, layers[layer]));
        }
        for (std::size_t layer = 0; holds && layer < layers.size(); ++layer) {
            match(first + (stride * layer), layers[layer]);
        }
    }

    StatePool pool_;
    /// The length of a sample.
    std::size_t values_;
    /// The standard error of the correlation of a state with another's weight.
    double noise_ = 0;
    /// For each state, its correlation with each weight.
    std::vector<std::vector<float>> scores_;
    std::vector<std::optional<std::size_t>> likely_;
    std::vector<unsigned> state_nan_;
    std::vector<unsigned> weight_nan_;
    std::vector<std::optional<std::size_t>> weight_of_;
    std::vector<bool> is_taken_;
};

}  // namespace

void match_state_by_values(Checkpoint& save, const Checkpoint& a, const Checkpoint& b, JobContext& job) {
    std::vector<PoolMatcher> matchers;
    for (StatePool& pool : std::exchange(save.pools, {})) {
        // More states than weights means that a weight has two optimizers, or is not saved.
        if (const std::optional<PoolSamples> samples =
                pool.states.size() <= pool.weights.size() && pool.weights.size() > 1
                    ? PoolSamples::read(save, pool, a, b, job)
                    : std::nullopt) {
            matchers.emplace_back(save, std::move(pool), *samples);
        } else {
            save.pools.push_back(std::move(pool));
        }
    }
    OrderSupport support;
    std::ranges::for_each(matchers, [&support](const PoolMatcher& matcher) { matcher.weigh_order(support); });
    const bool is_in_order = support.confirms();
    for (PoolMatcher& matcher : matchers) {
        if (is_in_order) {
            matcher.follow_order();
        }
        std::move(matcher).finish(save);
    }
}

}  // namespace ckptscope
