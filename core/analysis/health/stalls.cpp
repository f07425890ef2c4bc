#include "core/analysis/health/stalls.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ckptscope {

namespace {

/// The relative change, orthogonal to a weight, that rounding can cause while the weight only decays.
double rounding_noise(DType dtype) {
    switch (dtype) {
        case DType::Float64:
        case DType::Float32: return 2e-5;
        case DType::Float16: return 4e-4;
        default: return 3e-3;
    }
}

bool is_still(const Movement& movement, DType dtype) {
    return movement.orthogonal_l2 <= rounding_noise(dtype) * movement.norm_before;
}

/// The whole weight, then each matrix if it is a stack.
std::vector<std::optional<std::size_t>> parts_of_weight(const Drift::Track& weight) {
    std::vector<std::optional<std::size_t>> parts = {std::nullopt};
    for (std::size_t slice = 0; !weight.slices.empty() && slice < weight.slices.begin()->second.size();
         ++slice) {
        parts.emplace_back(slice);
    }
    return parts;
}

struct Stall {
    const Drift::Track* weight = nullptr;
    std::optional<std::size_t> slice;
    /// The interval in which it stopped.
    Interval interval;
    /// The relative change per interval that it had before.
    double lost_change = 0;
};

class StallFinder {
public:
    explicit StallFinder(const Evidence& evidence) : evidence_(&evidence), start_(evidence.last_start()) {
        // The pace of the model as a whole, which follows the schedule and the length of the intervals.
        std::map<std::size_t, std::vector<double>> changes;
        for (const Drift::Track* weight : evidence.weights()) {
            const std::vector<Movement> movements =
                Evidence::is_telling(*weight) ? evidence.movements_of(*weight) : std::vector<Movement>();
            if (movements.empty() ||
                movements.back().orthogonal_l2 <= rounding_noise(DType::Float32) * movements.back().norm) {
                continue;
            }
            for (const Movement& movement : movements) {
                if (movement.orthogonal_l2 > 0) {
                    changes[movement.interval.to].push_back(movement.orthogonal_l2 / movements.back().norm);
                }
            }
        }
        for (auto& [column, all] : changes) {
            std::ranges::sort(all);
            model_pace_[column] = all[all.size() * 3 / 4];
        }
    }

    std::optional<Stall> stall_of(const Drift::Track& weight, std::optional<std::size_t> slice) const {
        std::vector<Movement> movements = evidence_->movements_of(weight, start_, slice);
        std::erase_if(movements,
                      [this](const Movement& each) { return !model_pace_.contains(each.interval.to); });
        const auto pace = [&](std::size_t index) {
            return movements[index].orthogonal_l2 / model_pace_.at(movements[index].interval.to);
        };
        const auto usual_before = [&](std::size_t index) {
            std::vector<double> paces;
            for (std::size_t earlier = index - std::min<std::size_t>(index, 3); earlier < index; ++earlier) {
                paces.push_back(pace(earlier));
            }
            return median_of(std::move(paces));
        };
        const auto stays_below = [&](std::size_t index, double limit) {
            for (; index < movements.size() && pace(index) < limit; ++index) {
            }
            return index == movements.size();
        };
        // Momentum keeps a weight moving for a while, so look for the drop, and for stillness only at the
        // end.
        std::size_t drop = 2;
        while (drop + 1 < movements.size() && !stays_below(drop, usual_before(drop) / 3)) {
            ++drop;
        }
        if (drop + 1 >= movements.size()) {
            return std::nullopt;
        }
        const Movement& last = movements.back();
        const double expected = usual_before(drop) * model_pace_.at(last.interval.to);
        if (!is_conclusive(weight, movements[drop], last, expected) ||
            has_paused_as_long(weight, movements, drop)) {
            return std::nullopt;
        }
        const bool was_slowing = pace(drop - 1) < 0.7 * usual_before(drop - 1);
        const bool coasts = !is_still(movements[drop], weight.dtype) && pace(drop) < usual_before(drop) / 6;
        return Stall{.weight = &weight,
                     .slice = slice,
                     .interval = movements[was_slowing && coasts ? drop - 1 : drop].interval,
                     .lost_change = expected / movements[drop].norm_before};
    }

private:
    /// A weight is still as well if its updates are too small for its dtype, so the expected ones must not
    /// be.
    static bool is_conclusive(const Drift::Track& weight, const Movement& first, const Movement& last,
                              double expected) {
        const double least = rounding_noise(weight.dtype) * last.norm_before / (last.l2 == 0 ? 4 : 1);
        const bool is_coasting_out =
            expected > 40 * last.orthogonal_l2 && first.orthogonal_l2 > 4 * last.orthogonal_l2;
        return (is_still(last, weight.dtype) || is_coasting_out) && expected > 10 * last.orthogonal_l2 &&
               expected > least;
    }

    /// A target network, or a head that few batches use, rests now and then.
    static bool has_paused_as_long(const Drift::Track& weight, std::span<const Movement> movements,
                                   std::size_t drop) {
        double longest = 0;
        double pause = 0;
        std::size_t moving = 0;
        // A pause may hide within a long interval.
        double longest_interval = 0;
        for (const Movement& movement : movements.first(drop)) {
            const bool rests =
                movement.orthogonal_l2 <= rounding_noise(weight.dtype) * movement.norm_before / 100;
            pause = rests && moving > 0 ? pause + movement.interval.length : 0;
            longest = std::max(longest, pause);
            moving += rests ? 0U : 1U;
            longest_interval = std::max(longest_interval, movement.interval.length);
        }
        const double stalled = movements.back().interval.start + movements.back().interval.length -
                               movements[drop].interval.start;
        return moving < 2 || stalled <= 3 * longest || stalled <= longest_interval;
    }

    const Evidence* evidence_;
    std::size_t start_;
    std::map<std::size_t, double> model_pace_;
};

std::string subject_of_stalls(const Evidence& evidence, const std::vector<Stall>& stalls,
                              const std::vector<const Drift::Track*>& culprits) {
    if (!stalls.front().slice) {
        return evidence.subject_for(culprits);
    }
    std::vector<std::string> slices;
    for (const Stall& stall : stalls) {
        if (stall.weight == stalls.front().weight && stall.slice) {
            slices.push_back(std::to_string(*stall.slice));
        }
    }
    return fmt::format("{} {} of {}{}", slices.size() == 1 ? "Slice" : "Slices", listed(slices),
                       stalls.front().weight->display_name,
                       culprits.size() > 1
                           ? fmt::format(", and parts of {},", count_of(culprits.size() - 1, "other weight"))
                           : "");
}

}  // namespace

std::optional<Onset> find_stalled_weights(const Evidence& evidence) {
    const StallFinder finder(evidence);
    std::vector<Stall> stalls;
    for (const Drift::Track* weight : evidence.weights()) {
        for (const std::optional<std::size_t> slice : parts_of_weight(*weight)) {
            if (const std::optional<Stall> stall = finder.stall_of(*weight, slice)) {
                stalls.push_back(*stall);
                if (!slice) {
                    break;
                }
            }
        }
    }
    std::ranges::stable_sort(stalls, std::greater(), [](const Stall& stall) {
        return std::pair(Evidence::is_telling(*stall.weight), stall.lost_change);
    });
    Onset onset{.fault = {.kind = Fault::Kind::Stalled, .label = "weights stalled"}};
    std::vector<const Drift::Track*> culprits;
    std::vector<const Drift::Track*> matrices;
    std::vector<Interval> intervals;
    std::set<const Drift::Track*> seen;
    for (const Stall& stall : stalls) {
        const bool is_new = seen.insert(stall.weight).second;
        if (is_new) {
            culprits.push_back(stall.weight);
        }
        if (Evidence::is_telling(*stall.weight)) {
            intervals.push_back(stall.interval);
            matrices.resize(matrices.size() + (is_new ? 1 : 0), stall.weight);
        }
    }
    if (intervals.empty()) {
        return std::nullopt;
    }
    // One weight's dip may be noise, so take the median onset.
    std::ranges::sort(intervals, {}, &Interval::to);
    const Interval& interval = intervals[(intervals.size() - 1) / 2];
    onset.fault.variables = evidence.names_of(culprits);
    onset.column = interval.to;
    onset.before = interval.from;
    onset.fault.message =
        fmt::format("{} stopped learning {}, while the other weights moved on.",
                    subject_of_stalls(evidence, stalls, matrices), evidence.spacing().text_of(interval));
    return onset;
}

bool is_still_since(const Evidence& evidence, const Drift::Track& weight, std::size_t first) {
    return std::ranges::any_of(parts_of_weight(weight), [&](std::optional<std::size_t> slice) {
        const std::vector<Movement> movements = evidence.movements_of(weight, first, slice);
        return movements.empty() || is_still(movements.back(), weight.dtype);
    });
}

}  // namespace ckptscope
