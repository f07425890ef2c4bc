#include "core/edit/retention/series.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "core/analysis/history/trajectory.h"
#include "core/model/run/loss_curve.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {
namespace {

/// A save that could not be read joins the series of the save before it.
std::vector<SaveSeries> split_by_weights(const std::vector<Save>& saves) {
    std::multiset<std::string> sizes;
    for (const Save& save : saves) {
        if (!save.weight_sizes.empty()) {
            sizes.insert(save.weight_sizes);
        }
    }
    // If sizes never repeat, a tensor grows with training (a loss history), unless names are like `lstm_64`.
    const Save& last = saves.back();
    const bool never_repeat = sizes.size() > 2 && std::ranges::adjacent_find(sizes) == sizes.end() &&
                              (NumberedName(last.name).is_labelled() || last.is_rotated ||
                               (last.stored_step && last.stored_step == last.step));
    const auto weights_of = never_repeat ? &Save::weight_names : &Save::weight_sizes;
    const auto first_read =
        std::ranges::find_if(saves, [](const Save& save) { return !save.weight_names.empty(); });
    std::string weights = first_read != saves.end() ? (*first_read).*weights_of : "";
    std::map<std::string, SaveSeries> by_weights;
    for (const Save& save : saves) {
        weights = save.weight_names.empty() ? weights : save.*weights_of;
        by_weights[weights].push_back(save);
    }
    const auto all = by_weights | std::views::values;
    return {all.begin(), all.end()};
}

/// For each save, how many times training had restarted from an earlier step before it was written. The time
/// of a save that ckptscope wrote is no evidence, so such a save counts as one more restart.
std::vector<std::size_t> restarts_before(const SaveSeries& saves,
                                         const std::map<std::string, Time>& written) {
    constexpr std::chrono::seconds kSlack{2};
    constexpr std::chrono::minutes kWritingTime{10};
    constexpr std::size_t kMostRestarts = 3;
    const auto is_ours = [&](const Save& save) {
        const auto change = written.find(save.name);
        return !save.time || (change != written.end() && save.time <= change->second + kWritingTime);
    };
    std::vector<std::size_t> by_time;
    for (std::size_t index = 0; index < saves.size(); ++index) {
        if (saves[index].may_be_complete() && !is_ours(saves[index])) {
            by_time.push_back(index);
        }
    }
    std::ranges::stable_sort(by_time, {}, [&saves](std::size_t index) { return saves[index].time; });
    std::vector<std::optional<std::size_t>> counts(saves.size());
    std::size_t restarts = 0;
    for (std::optional<std::size_t> previous; const std::size_t index : by_time) {
        restarts += previous > index && *saves[index].time > *saves[*previous].time + kSlack ? 1U : 0U;
        counts[index] = restarts;
        previous = index;
    }
    std::vector<std::size_t> result(saves.size());
    // A copy gives its files new times, in any order.
    const bool is_shuffled = restarts > kMostRestarts && 3 * restarts > saves.size();
    for (std::size_t index = 0; restarts > 0 && !is_shuffled && index < saves.size(); ++index) {
        const std::size_t before = index > 0 ? result[index - 1] : 0;
        result[index] = counts[index].value_or(saves[index].may_be_complete() ? restarts + 1 : before);
    }
    return result;
}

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

std::vector<SaveSeries> series_among(const EditTarget& target, const std::vector<Save>& saves) {
    std::map<std::string_view, std::vector<Save>> by_pattern;
    for (const Save& save : saves) {
        if (!save.pattern.empty() && save.state != SaveState::Missing) {
            by_pattern[save.pattern].push_back(save);
        }
    }
    const std::map<std::string, Time> written = target.ledger.saves_touched(&Step::writes);
    std::vector<SaveSeries> all;
    for (const std::vector<Save>& named_alike : by_pattern | std::views::values) {
        for (const SaveSeries& of_a_model : split_by_weights(named_alike)) {
            const std::vector<std::size_t> restarts = restarts_before(of_a_model, written);
            const std::size_t first = all.size();
            all.resize(first + std::ranges::max(restarts) + 1);
            for (std::size_t index = 0; index < of_a_model.size(); ++index) {
                all[first + restarts[index]].push_back(of_a_model[index]);
            }
        }
    }
    return all;
}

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
