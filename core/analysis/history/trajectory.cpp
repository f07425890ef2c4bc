#include "core/analysis/history/trajectory.h"

#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/model/source/variable_reader.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope {
namespace {

using Sample = Trajectory::Sample;

/// The first values of every weight, since most of the weights may be frozen.
Sample sample_weights(const Checkpoint& save, JobContext& job) {
    constexpr std::uint64_t kValuesEach = 256;
    ReadContext context(job, Checksums::Ignore);
    Sample samples;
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

/// Squared, and scaled to one value. NaN if the saves have no finite value in common.
double distance_of(const Sample& one, const Sample& other) {
    double sum = 0;
    double count = 0;
    for (const auto& [name, values] : one) {
        const auto found = other.find(name);
        for (std::size_t at = 0; found != other.end() && at < std::min(values.size(), found->second.size());
             ++at) {
            if (const double difference = values[at] - found->second[at]; std::isfinite(difference)) {
                sum += difference * difference;
                ++count;
            }
        }
    }
    return count > 0 ? sum / count : NAN;
}

/// Whether the path turns at `middle` by an angle whose cosine is at least `least`. That cosine is 1 on a
/// straight path, 0 in a random walk, and -0.5 among independent trainings.
bool goes_on(const Sample& earlier, const Sample& middle, const Sample& later, double least) {
    const double first = distance_of(earlier, middle);
    const double second = distance_of(middle, later);
    return distance_of(earlier, later) - first - second >= 2 * least * std::sqrt(first * second);
}

/// The mean over their weights, by the number of values. Nothing if few values vary.
std::optional<double> correlation_of(const Sample& one, const Sample& other) {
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

const Sample& Trajectory::sample(std::size_t index) {
    const auto [found, is_new] = samples_.try_emplace(index);
    try {
        if (is_new) {
            found->second = sample_weights(open_(index), *job_);
        }
    } catch (const Error&) {
        // Ignored: the sample stays empty.
    }
    return found->second;
}

bool Trajectory::is_steady_over(std::vector<std::size_t> saves) {
    std::erase_if(saves,
                  [this](std::size_t save) { return std::isnan(distance_of(sample(save), sample(save))); });
    // Folds that stopped at different epochs lie near one line too, and a few are in order by chance. So the
    // fewer the saves, the straighter the path must be. docs/runs.md has the trial behind these cosines.
    constexpr std::array kLeastCosine = {0.8, 0.55, -0.2, -0.4};
    if (saves.size() < 3) {
        return false;
    }
    const double least = kLeastCosine.at(std::min(saves.size() - 3, kLeastCosine.size() - 1));
    const auto at = [&](std::size_t place) -> const Sample& { return sample(saves[place]); };
    for (std::size_t last = 2; last < saves.size(); ++last) {
        if (!goes_on(at(last - 2), at(last - 1), at(last), least)) {
            return false;
        }
        for (std::size_t first = 0; first + 1 < last; ++first) {
            if (distance_of(at(first), at(last)) <
                std::max(distance_of(at(first + 1), at(last)), distance_of(at(first), at(last - 1)))) {
                return false;
            }
        }
    }
    return true;
}

bool Trajectory::is_steady() {
    const std::size_t size = std::min<std::size_t>(count_, 7);
    const auto is_steady_from = [&](std::size_t first, std::size_t last) {
        std::vector<std::size_t> saves(size);
        for (std::size_t place = 0; place < size; ++place) {
            saves[place] = first + (place * (last - first) / (size - 1));
        }
        return is_steady_over(std::move(saves));
    };
    // A plateau hides the direction at the end of a run, and a spike may hide it anywhere.
    return size > 2 && (is_steady_from(0, size - 1) || is_steady_from(0, count_ - 1) ||
                        is_steady_from(count_ - size, count_ - 1));
}

bool Trajectory::starts_equidistant() {
    // With fewer values, a random walk often looks the same.
    constexpr std::size_t kLeastValues = 128;
    std::size_t values = 0;
    for (const std::vector<double>& weight : sample(0) | std::views::values) {
        values += weight.size();
    }
    return count_ > 2 && values >= kLeastValues && std::isfinite(distance_of(sample(1), sample(2))) &&
           !goes_on(sample(0), sample(1), sample(2), -0.35);
}

bool Trajectory::is_unrelated_to_next(std::size_t index) {
    return correlation_of(sample(index), sample(index + 1)).value_or(1) < 0.4;
}

double Trajectory::advance(std::size_t index) {
    const double distance = distance_of(sample(index), sample(index + 1));
    samples_.erase(samples_.begin(), samples_.upper_bound(index));
    return distance;
}

}  // namespace ckptscope
