#include "core/edit/retention/series.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "core/analysis/history/trajectory.h"
#include "core/model/run/loss_curve.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {
namespace {

/// As when `model_3.pt` stores the epoch 3 or 4, or the step 300.
bool stored_counts_keep_pace(const SaveSeries& saves) {
    const auto stored = [](const Save& save) {
        return static_cast<double>(std::max(save.stored_step, save.stored_epoch).value_or(0));
    };
    const auto named = [](const Save& save) { return static_cast<double>(save.step.value_or(0)); };
    const Save& first = saves.front();
    const double pace = (stored(saves.back()) - stored(first)) / (named(saves.back()) - named(first));
    const double offset = std::round((stored(first) / pace) - named(first));
    return pace > 0 && std::abs(offset) <= 1 && std::ranges::all_of(saves, [&](const Save& save) {
               return std::abs((stored(save) / pace) - offset - named(save)) < 0.1;
           });
}

/// Folds are numbered consecutively, and seeds mostly at will.
bool has_a_fixed_interval(const SaveSeries& saves) {
    constexpr std::uint64_t kLeastInterval = 5;
    const std::uint64_t last = saves.back().step.value();
    std::uint64_t interval = 0;
    for (const Save& save : saves) {
        interval = std::gcd(interval, last - save.step.value_or(0));
    }
    // Two saves alone do not show regularity.
    return interval >= kLeastInterval &&
           (saves.size() > 2 || interval % 10 == 0 || (last > interval && last % interval == 0));
}

SaveSeries sound_saves_of(const SaveSeries& series) {
    SaveSeries sound;
    std::ranges::copy_if(series, std::back_inserter(sound),
                         [](const Save& save) { return is_sound(save) && save.time; });
    return sound;
}

Trajectory trajectory_of(const EditTarget& target, const SaveSeries& saves, JobContext& job) {
    return {saves.size(), [&](std::size_t index) { return target.open(saves[index].path, job); }, job};
}

/// Whether a copy of the run could have written the two saves at these times.
bool may_have_lost_times(const Save& one, const Save& next) {
    constexpr std::uint64_t kSlowestBytesASecond = 10'000'000;
    return *next.time - *one.time < kCopyingTime + std::chrono::seconds(next.bytes / kSlowestBytesASecond);
}

}  // namespace

bool may_be_separate_models(const EditTarget& target, const SaveSeries& series, JobContext& job) {
    const SaveSeries sound = sound_saves_of(series);
    if (sound.size() < 2 || sound.back().is_rotated || !sound.back().step ||
        NumberedName(sound.back().name).is_labelled()) {
        return false;
    }
    const bool rises = std::ranges::adjacent_find(sound, std::greater_equal(), &Save::step) == sound.end();
    if (rises && stored_counts_keep_pace(sound)) {
        return false;
    }
    Trajectory weights = trajectory_of(target, sound, job.quiet());
    // The last saves show relatedness best, because training moves the weights most at its start.
    const bool counts_steps = rises && has_a_fixed_interval(sound) &&
                              !weights.is_unrelated_to_next(sound.size() - 2) &&
                              !weights.starts_equidistant();
    return !counts_steps && !weights.is_steady();
}

std::vector<Save> saves_before_jumps(const EditTarget& target, const SaveSeries& series, JobContext& job) {
    // In ordinary training, no squared distance was over twice that of its neighbours.
    constexpr double kJump = 3;
    const SaveSeries sound = sound_saves_of(series);
    if (sound.size() < 3 || std::ranges::adjacent_find(sound, may_have_lost_times) == sound.end()) {
        return {};
    }
    Trajectory weights = trajectory_of(target, sound, job.quiet());
    std::vector<double> distances(sound.size() - 1);
    std::set<std::size_t> unrelated;
    for (std::size_t index = 0; index < distances.size(); ++index) {
        if (weights.is_unrelated_to_next(index)) {
            unrelated.insert(index);
        }
        distances[index] = weights.advance(index);
    }
    const auto steps = [&sound](std::size_t index) {
        return std::max(1.0, static_cast<double>(sound[index + 1].step.value_or(0)) -
                                 static_cast<double>(sound[index].step.value_or(0)));
    };
    const auto exceeds = [&](std::size_t index, std::size_t other) {
        const double longer = std::max(1.0, steps(index) / steps(other));
        return distances[other] > 0 && distances[index] > kJump * longer * longer * distances[other];
    };
    std::vector<Save> found;
    for (std::size_t index = 0; index < distances.size(); ++index) {
        const bool starts_afresh = unrelated.contains(index) && unrelated.size() < distances.size();
        // The first distance is large in any training.
        const bool jumps = index > 0 && exceeds(index, index - 1) &&
                           (index + 1 == distances.size() || exceeds(index, index + 1));
        if ((starts_afresh || jumps) && may_have_lost_times(sound[index], sound[index + 1])) {
            found.push_back(sound[index]);
        }
    }
    return found;
}

}  // namespace ckptscope
