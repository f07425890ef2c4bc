#include "core/model/run/save_series.h"

#include <algorithm>
#include <ranges>
#include <set>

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

}  // namespace

std::vector<SaveSeries> series_among(const std::vector<Save>& saves,
                                     const std::map<std::string, Time>& written) {
    std::map<std::string_view, std::vector<Save>> by_pattern;
    for (const Save& save : saves) {
        if (!save.pattern.empty() && save.state != SaveState::Missing) {
            by_pattern[save.pattern].push_back(save);
        }
    }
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

}  // namespace ckptscope
