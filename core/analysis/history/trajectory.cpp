#include "core/analysis/history/trajectory.h"

#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "core/model/source/variable_reader.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope {
namespace {

/// By the weight's name.
using WeightSamples = std::map<std::string, std::vector<double>>;

/// The first values of every weight, since most of the weights may be frozen.
WeightSamples sample_weights(const Checkpoint& save, JobContext& job) {
    constexpr std::uint64_t kValuesEach = 256;
    ReadContext context(job, Checksums::Ignore);
    WeightSamples samples;
    for (const Variable& weight : save.variables) {
        if (weight.role != Role::Weight || kind_of(weight.dtype) != DTypeKind::Float || weight.count() == 0) {
            continue;
        }
        Box first = Box::whole(weight.shape);
        for (std::uint64_t left = kValuesEach; std::uint64_t& length : first.shape | std::views::reverse) {
            length = std::min(length, left);
            left /= length;
        }
        std::vector<double>& values = samples[weight.name] = std::vector<double>(first.count());
        accumulate(read_box(weight, first, context), 1, values);
    }
    return samples;
}

/// The squared distance from `earlier` to `later` is twice the sum of the two squared legs for a straight
/// path, equal to it for a random walk, and half of it for independent trainings. Nothing if no value is
/// finite.
std::optional<bool> lies_between(const WeightSamples& middle, const WeightSamples& earlier,
                                 const WeightSamples& later) {
    double direct = 0;
    std::array<double, 2> legs{};
    bool has_values = false;
    for (const auto& [name, values] : middle) {
        const auto from = earlier.find(name);
        const auto to = later.find(name);
        if (from == earlier.end() || to == later.end()) {
            continue;
        }
        for (std::size_t at = 0; at < std::min({values.size(), from->second.size(), to->second.size()});
             ++at) {
            const double first = values[at] - from->second[at];
            const double second = to->second[at] - values[at];
            if (std::isfinite(first + second)) {
                direct += (first + second) * (first + second);
                legs[0] += first * first;
                legs[1] += second * second;
                has_values = true;
            }
        }
    }
    return has_values ? std::optional(direct >= std::max({legs[0], legs[1], 0.75 * (legs[0] + legs[1])}))
                      : std::nullopt;
}

/// The mean over their weights, by the number of values. Nothing if few values vary.
std::optional<double> correlation_of(const WeightSamples& one, const WeightSamples& other) {
    constexpr double kLeastValues = 48;
    double sum = 0;
    double count = 0;
    for (const auto& [name, a] : one) {
        const auto found = other.find(name);
        if (found == other.end() || found->second.size() != a.size()) {
            continue;
        }
        const std::vector<double>& b = found->second;
        const auto size = static_cast<double>(a.size());
        const auto covariance = [size](const std::vector<double>& x, const std::vector<double>& y) {
            return std::inner_product(x.begin(), x.end(), y.begin(), 0.0) -
                   (std::reduce(x.begin(), x.end()) * std::reduce(y.begin(), y.end()) / size);
        };
        const bool varies =
            std::ranges::min(a) < std::ranges::max(a) && std::ranges::min(b) < std::ranges::max(b);
        if (const double own = covariance(a, b) / std::sqrt(covariance(a, a) * covariance(b, b));
            varies && std::isfinite(own)) {
            sum += own * size;
            count += size;
        }
    }
    return count >= kLeastValues ? std::optional(sum / count) : std::nullopt;
}

}  // namespace

bool form_a_trajectory(std::size_t count, const std::function<Checkpoint(std::size_t)>& open,
                       JobContext& job) {
    constexpr std::size_t kMostAsked = 7;
    if (count < 3) {
        return false;
    }
    std::map<std::size_t, WeightSamples> known;
    const auto samples = [&](std::size_t index) -> const WeightSamples& {
        const auto [found, is_new] = known.try_emplace(index);
        try {
            if (is_new) {
                found->second = sample_weights(open(index), job);
            }
        } catch (const Error&) {
            // Ignored: a save that cannot be read is no evidence either way.
        }
        return found->second;
    };
    int in_line = 0;
    int out_of_line = 0;
    const std::size_t asked = std::min(count - 2, kMostAsked);
    for (std::size_t number = 0; number < asked; ++number) {
        const std::size_t index = 1 + (number * (count - 2) / asked);
        // Noise hides the direction between neighbours, and long training hides it between the ends.
        const std::optional<bool> is_between =
            std::max(lies_between(samples(index), samples(index - 1), samples(index + 1)),
                     lies_between(samples(index), samples(0), samples(count - 1)));
        if (is_between) {
            ++(*is_between ? in_line : out_of_line);
        }
    }
    // Folds that stopped early lie on one line too, but in no order. A long run may have one spike.
    return in_line > 5 * out_of_line;
}

bool are_unrelated(std::size_t count, const std::function<Checkpoint(std::size_t)>& open, JobContext& job) {
    // The last ones, because training moves the weights most at its start.
    try {
        const std::optional<double> correlation =
            correlation_of(sample_weights(open(count - 2), job), sample_weights(open(count - 1), job));
        return correlation && *correlation < 0.4;
    } catch (const Error&) {
        return false;
    }
}

}  // namespace ckptscope
