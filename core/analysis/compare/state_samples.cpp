#include "core/analysis/compare/state_samples.h"

#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/model/source/variable_reader.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope {
namespace {

constexpr auto kFirstMoments = std::to_array<std::string_view>(
    {"exp_avg", "momentum_buffer", "moment1", "velocity", "momentum", "m", "mu", "trace"});
constexpr auto kSecondMoments =
    std::to_array<std::string_view>({"exp_avg_sq", "moment2", "sum", "square_avg", "moment"});
/// These are second moments only beside a first one. Alone, Paddle's `velocity` is a first moment.
constexpr auto kSecondOfTwo = std::to_array<std::string_view>({"velocity", "v", "nu"});
/// Adafactor keeps one second moment for each row.
constexpr auto kRowMoments = std::to_array<std::string_view>({"row_var", "exp_avg_sq_row"});

/// The block to sample, like `w[:64, :256]`. It spans many rows, because one gradient row says little.
Box sample_box_of(const Shape& shape, std::uint64_t most) {
    constexpr std::uint64_t kMostRows = 64;
    Box box = Box::whole(shape);
    const std::uint64_t rows = shape.size() > 1 ? std::min(shape[0], kMostRows) : 1;
    std::uint64_t left = std::max<std::uint64_t>(most / rows, 1);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        box.shape[axis] = axis == 0 && shape.size() > 1 ? std::min(shape[0], kMostRows * left)
                                                        : std::min(shape[axis], left);
        left = std::max<std::uint64_t>(left / box.shape[axis], 1);
    }
    return box;
}

void standardise(std::vector<double>& values) {
    const auto is_finite = [](double value) { return std::isfinite(value); };
    const auto count =
        static_cast<double>(std::max<std::ptrdiff_t>(std::ranges::count_if(values, is_finite), 1));
    double mean = 0;
    double size = 0;
    for (const double value : values) {
        mean += is_finite(value) ? value / count : 0;
        size += is_finite(value) ? value * value : 0;
    }
    std::ranges::transform(values, values.begin(),
                           [&](double value) { return is_finite(value) ? value - mean : 0; });
    const double norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    // If all values are equal, only the rounding error of their mean is left.
    const bool varies = std::isfinite(norm) && norm > 1e-5 * std::sqrt(size);
    std::ranges::transform(values, values.begin(), [&](double value) { return varies ? value / norm : 0; });
}

/// The training step of `from`: the optimizer's `step` slot, or else the trainer's step or epoch counter.
std::optional<double> steps_taken(const Checkpoint& from, const Checkpoint& save,
                                  const StatePool::State& state, JobContext& job) {
    const auto slot = std::ranges::find(state.slots, "step", &Group::Member::label);
    const std::optional<std::size_t> index =
        slot != state.slots.end() ? from.index_of(save.variables[slot->variable].name) : std::nullopt;
    if (index && from.variables[*index].count() == 1 && is_numeric(from.variables[*index].dtype)) {
        try {
            ReadContext context(job);
            return read_box(from.variables[*index], Box::whole(from.variables[*index].shape), context)
                .number(0);
        } catch (const Error&) {
            return std::nullopt;
        }
    }
    return from.plain_counter ? std::optional(static_cast<double>(from.plain_counter->value)) : std::nullopt;
}

/// Samples the same block of weights and optimizer state. In `saves`, the later save comes first.
class SampleReader {
public:
    SampleReader(const Checkpoint& save, Shape shape, Box corner, JobContext& job)
        : save_(&save),
          shape_(std::move(shape)),
          corner_(std::move(corner)),
          context_(job, Checksums::Ignore) {}

    StateSample change_of(std::size_t weight, const std::array<const Checkpoint*, 2>& saves, bool has_sign) {
        const std::array values = {read(*saves[0], weight), read(*saves[1], weight)};
        std::vector<double> change(corner_.count());
        if (!values[0].empty() && !values[1].empty()) {
            std::ranges::transform(values[0], values[1], change.begin(),
                                   [has_sign](double later, double earlier) {
                                       return has_sign ? later - earlier : std::abs(later - earlier);
                                   });
        }
        return sample_of(std::move(change), values);
    }

    /// Estimates the update direction between the saves from their moments: `-m / sqrt(v)` for Adam. The
    /// later save has twice the weight of the earlier one.
    StateSample direction_of(const StatePool::State& state, const std::array<const Checkpoint*, 2>& saves) {
        std::vector<double> sum(corner_.count());
        std::array<std::vector<double>, 2> moments;
        for (std::size_t side = 0; side < saves.size(); ++side) {
            std::vector<double> direction = moments.at(side) =
                read_slot(*saves.at(side), state, kFirstMoments);
            const bool has_two =
                state.slots.size() > 1 && std::ranges::count(kSecondOfTwo, state.slots[1].label) > 0;
            if (const std::vector<double> squares = has_two
                                                        ? read(*saves.at(side), state.slots[1].variable)
                                                        : read_slot(*saves.at(side), state, kSecondMoments);
                squares.size() == direction.size()) {
                std::ranges::transform(
                    direction, squares, direction.begin(),
                    [](double moment, double square) { return moment / std::sqrt(square); });
            }
            standardise(direction);
            std::ranges::transform(direction, sum, sum.begin(), [side](double own, double so_far) {
                return so_far - (side == 0 ? own : own / 2);
            });
        }
        return sample_of(std::move(sum), moments);
    }

    /// Adagrad, RMSprop and Adafactor store no direction. But a value moves in proportion to the root of the
    /// share of its second moment that is new.
    StateSample distance_of(const StatePool::State& state, const std::array<const Checkpoint*, 2>& saves) {
        const std::array moments = {second_moments(*saves[0], state), second_moments(*saves[1], state)};
        const auto& [later, earlier] = moments;
        std::vector<double> distances(corner_.count());
        if (!later.empty() && !earlier.empty()) {
            double decay = 1;
            for (std::size_t index = 0; index < later.size(); ++index) {
                decay = std::fmin(decay, earlier[index] > 0 ? later[index] / earlier[index] : 1);
            }
            std::ranges::transform(later, earlier, distances.begin(), [decay](double now, double before) {
                return now > 0 ? std::sqrt(std::max(1 - (decay * before / now), 0.0)) : 0;
            });
        }
        return sample_of(std::move(distances), moments);
    }

private:
    static StateSample sample_of(std::vector<double> values,
                                 const std::array<std::vector<double>, 2>& stored) {
        standardise(values);
        StateSample sample;
        std::ranges::transform(values, std::back_inserter(sample.values),
                               [](double value) { return static_cast<float>(value); });
        for (unsigned side = 0; side < stored.size(); ++side) {
            sample.nan_in |=
                std::ranges::any_of(stored.at(side), [](double value) { return std::isnan(value); })
                    ? 1U << side
                    : 0U;
        }
        return sample;
    }

    std::vector<double> second_moments(const Checkpoint& from, const StatePool::State& state) {
        const auto slot = std::ranges::find_first_of(state.slots, kRowMoments, {}, &Group::Member::label);
        if (slot == state.slots.end() || shape_.size() != 2) {
            return read_slot(from, state, kSecondMoments);
        }
        const Shape& stored = save_->variables[slot->variable].shape;
        if (stored.empty() || stored[0] != shape_[0] || element_count(stored) != shape_[0]) {
            return {};
        }
        Box rows = Box::whole(stored);
        rows.shape[0] = corner_.shape[0];
        std::vector<double> values;
        for (const double value :
             SampleReader(*save_, stored, rows, context_.job()).read(from, slot->variable)) {
            values.insert(values.end(), corner_.shape[1], value);
        }
        return values;
    }

    std::vector<double> read_slot(const Checkpoint& from, const StatePool::State& state,
                                  std::span<const std::string_view> labels) {
        const auto slot = std::ranges::find_first_of(state.slots, labels, {}, &Group::Member::label);
        return slot != state.slots.end() ? read(from, slot->variable) : std::vector<double>();
    }

    /// Empty if `from` has no float variable of this name and shape, or if it cannot be read.
    std::vector<double> read(const Checkpoint& from, std::size_t variable) {
        const std::optional<std::size_t> index = from.index_of(save_->variables[variable].name);
        if (!index || from.variables[*index].shape != shape_ ||
            kind_of(from.variables[*index].dtype) != DTypeKind::Float) {
            return {};
        }
        try {
            std::vector<double> values(corner_.count());
            accumulate(read_box(from.variables[*index], corner_, context_), 1, values);
            return values;
        } catch (const Error&) {
            return {};
        }
    }

    const Checkpoint* save_;
    Shape shape_;
    Box corner_;
    ReadContext context_;
};

}  // namespace

std::optional<PoolSamples> PoolSamples::read(const Checkpoint& save, const StatePool& pool,
                                             const Checkpoint& a, const Checkpoint& b, JobContext& job) {
    // Every state is compared with every weight.
    constexpr std::uint64_t kMostProducts = std::uint64_t{1} << 33U;
    constexpr std::uint64_t kMostValues = 16'384;
    constexpr std::uint64_t kFewestValues = 256;
    const Shape& shape = save.variables[pool.weights.front()].shape;
    const std::uint64_t affordable = kMostProducts / (pool.states.size() * pool.weights.size());
    if (affordable < kFewestValues || element_count(shape) == 0 ||
        std::ranges::any_of(
            pool.weights, [&](std::size_t weight) { return save.variables[weight].shape != shape; })) {
        return std::nullopt;
    }
    const Box corner = sample_box_of(shape, std::min(affordable, kMostValues));
    PoolSamples samples{.width = shape.size() > 1 ? corner.count() / corner.shape[0] : 1,
                        .directions = std::vector<StateSample>(pool.states.size()),
                        .changes = std::vector<StateSample>(pool.weights.size())};
    const std::array steps = {steps_taken(a, save, pool.states.front(), job.quiet()),
                              steps_taken(b, save, pool.states.front(), job.quiet())};
    samples.is_order_known = steps[0] && steps[1] && steps[0] != steps[1];
    const std::array saves =
        samples.is_order_known && steps[0] < steps[1] ? std::array{&b, &a} : std::array{&a, &b};
    const std::vector<Group::Member>& slots = pool.states.front().slots;
    const bool has_sign =
        !samples.is_order_known ||
        std::ranges::find_first_of(slots, kFirstMoments, {}, &Group::Member::label) != slots.end();
    parallel_for(pool.states.size() + pool.weights.size(), [&](std::size_t number, std::size_t /*worker*/) {
        SampleReader reader(save, shape, corner, job.quiet());
        if (number < pool.states.size()) {
            samples.directions[number] = has_sign ? reader.direction_of(pool.states[number], saves)
                                                  : reader.distance_of(pool.states[number], saves);
        } else {
            const std::size_t place = number - pool.states.size();
            samples.changes[place] = reader.change_of(pool.weights[place], saves, has_sign);
        }
    });
    return samples;
}

}  // namespace ckptscope
