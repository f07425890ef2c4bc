#include "core/formats/save_order.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "core/base/natural_order.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {
namespace {

/// The stored epoch and step. Either is left out unless all saves have it.
using StoredPlace = std::pair<std::optional<std::uint64_t>, std::optional<std::uint64_t>>;

template <typename Key>
void sort_by(std::vector<Save>& saves, const std::vector<Key>& keys) {
    std::vector<std::size_t> order(saves.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::stable_sort(order, {}, [&keys](std::size_t index) -> const Key& { return keys[index]; });
    std::vector<Save> sorted;
    sorted.reserve(saves.size());
    for (const std::size_t index : order) {
        sorted.push_back(std::move(saves[index]));
    }
    saves = std::move(sorted);
}

/// Merges by step. Name patterns that count something else are ordered by when they were last written.
void merge_patterns(std::vector<Save>& numbered) {
    std::map<std::string, std::optional<std::uint64_t>> reached;
    std::map<std::string, Time> times;
    std::vector<std::optional<std::uint64_t>> steps;
    for (const Save& save : numbered) {
        steps.push_back(reached[save.pattern] = std::max(reached[save.pattern], save.step));
        times[save.pattern] = std::max(times[save.pattern], save.time.value_or(Time()));
    }
    if (std::ranges::all_of(reached, [](const auto& pattern) { return pattern.second.has_value(); })) {
        sort_by(numbered, steps);
    } else {
        std::ranges::stable_sort(numbered, {}, [&times](const Save& save) {
            return std::tie(times.at(save.pattern), save.pattern);
        });
    }
}

class StoredOrder {
public:
    explicit StoredOrder(const std::vector<Save>& numbered)
        : has_epochs_(all_have(numbered, &Save::stored_epoch)),
          has_steps_(all_have(numbered, &Save::stored_step)) {}

    std::optional<StoredPlace> place_of(const Save& save) const {
        if ((!has_epochs_ && !has_steps_) || (has_epochs_ && !save.stored_epoch) ||
            (has_steps_ && !save.stored_step)) {
            return std::nullopt;
        }
        return StoredPlace(has_epochs_ ? save.stored_epoch : std::nullopt,
                           has_steps_ ? save.stored_step : std::nullopt);
    }

    /// An incomplete save stays right after the save that precedes it by name.
    void sort(std::vector<Save>& numbered) const {
        std::map<std::string, std::optional<StoredPlace>> reached;
        std::vector<std::optional<StoredPlace>> places;
        for (const Save& save : numbered) {
            std::optional<StoredPlace>& place = reached[save.pattern];
            places.push_back(place = place_of(save) ? place_of(save) : place);
        }
        sort_by(numbered, places);
    }

private:
    static bool all_have(const std::vector<Save>& saves, std::optional<std::uint64_t> Save::* counter) {
        const auto has_it = [counter](const Save& save) { return (save.*counter).has_value(); };
        return std::ranges::any_of(saves, has_it) && std::ranges::all_of(saves, [&](const Save& save) {
                   return has_it(save) || save.state != SaveState::Complete;
               });
    }

    bool has_epochs_;
    bool has_steps_;
};

/// 0 for `best` and the like, 2 for a final save, 3 for `last`. Numbered saves of the same step have 1.
int rank_of_unnumbered(const Save& save) {
    if (is_named_latest(save.name)) {
        return 3;
    }
    return is_named_final(save.name) ? 2 : 0;
}

/// How many of the numbered saves come before it.
std::size_t place_among(const std::vector<Save>& numbered, const Save& save, const StoredOrder& stored) {
    const auto is_much_later = [&](const Save& other) { return other.time > *save.time + kCopyingTime; };
    // Such as the pretrained model that training began with.
    if (save.time && !is_named_latest(save.name) && std::ranges::all_of(numbered, is_much_later)) {
        return 0;
    }
    const int rank = rank_of_unnumbered(save);
    const std::optional<StoredPlace> place = stored.place_of(save);
    if (!place) {
        return rank > 0 ? numbered.size() : 0;
    }
    const auto later = std::ranges::find_if(numbered, [&](const Save& other) {
        return std::pair(stored.place_of(other), 1) > std::pair(place, rank) ||
               (!stored.place_of(other) && other.step > place->second && place->second);
    });
    return static_cast<std::size_t>(later - numbered.begin());
}

}  // namespace

void read_names(Run& run) {
    std::vector<std::string> texts;
    std::ranges::transform(run.saves, std::back_inserter(texts), &Save::name);
    const std::vector<NumberedName> names = NumberedName::of_all(texts);
    std::map<std::string_view, std::size_t> units = {{"step", 0}};
    for (const NumberedName& name : names) {
        units[name.unit()] += name.count() ? 1U : 0U;
    }
    run.unit = std::ranges::max_element(units | std::views::reverse, {}, [](const auto& unit) {
                   return unit.second;
               })->first;

    std::vector<std::vector<std::uint64_t>> orders;
    for (std::size_t index = 0; index < names.size(); ++index) {
        Save& save = run.saves[index];
        const NumberedName& name = names[index];
        const bool is_one_of_the_best = !name.is_ordered() && name.has_metric() && save.stored_step;
        save.pattern = name.is_ordered() || is_one_of_the_best ? name.pattern() : "";
        save.step = name.unit() == run.unit ? name.count() : std::nullopt;
        orders.push_back(is_one_of_the_best ? std::vector{*save.stored_step} : name.order());
    }
    sort_by(run.saves, orders);
}

void put_in_order(Run& run, bool was_changed) {
    const auto others =
        std::ranges::stable_partition(run.saves, [](const Save& save) { return !save.pattern.empty(); });
    std::vector<Save> unnumbered(std::make_move_iterator(others.begin()),
                                 std::make_move_iterator(others.end()));
    run.saves.erase(others.begin(), others.end());
    merge_patterns(run.saves);

    // A save added by ckptscope keeps the epoch of its base, but is still the newest.
    const StoredOrder stored(run.saves);
    if (!was_changed || !std::ranges::is_sorted(run.saves, {}, &Save::time)) {
        stored.sort(run.saves);
    }

    std::ranges::sort(unnumbered, natural_less, &Save::name);
    std::vector<std::tuple<std::size_t, int, std::optional<std::uint64_t>>> places;
    places.reserve(run.saves.size() + unnumbered.size());
    for (std::size_t index = 0; index < run.saves.size(); ++index) {
        places.emplace_back(index + 1, -1, std::nullopt);
    }
    for (const Save& save : unnumbered) {
        places.emplace_back(place_among(run.saves, save, stored), rank_of_unnumbered(save), save.stored_step);
    }
    std::ranges::move(unnumbered, std::back_inserter(run.saves));
    sort_by(run.saves, places);
}

std::string name_after(const Run& run, const std::string& model, std::uint64_t step) {
    const Save* listed = run.find(model);
    std::vector<std::string> names = {model};
    for (const Save& save : run.saves) {
        if (listed != nullptr && &save != listed && save.pattern == listed->pattern) {
            names.push_back(save.name);
        }
    }
    return NumberedName::of_all(names).front().with_count(step, std::chrono::system_clock::now());
}

void label_saves(Run& run) {
    std::set<std::string_view> patterns;
    std::multiset<std::uint64_t> steps;
    for (const Save& save : run.saves) {
        if (save.step && !save.pattern.empty()) {
            patterns.insert(save.pattern);
            steps.insert(*save.step);
        }
    }
    for (Save& save : run.saves) {
        const bool is_told_by_step =
            save.step && !save.pattern.empty() && patterns.size() == 1 && steps.count(*save.step) == 1;
        save.label = is_told_by_step ? std::to_string(*save.step) : save.name;
        save.label = save.label.empty() ? "(no name)" : save.label;
        const std::optional<std::uint64_t> stored = run.unit == "step" ? save.stored_step : save.stored_epoch;
        save.position = save.step ? save.step : stored;
    }
}

}  // namespace ckptscope
