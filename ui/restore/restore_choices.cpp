#include "ui/restore/restore_choices.h"

#include <ranges>

#include "core/base/path.h"

namespace ckptscope::ui {
namespace {

RestoreChoices::Pick with_source(RestoreChoices::Pick pick, const CheckpointName& source) {
    // A run's saves may share a vocabulary, but that of any other checkpoint must be asked for again.
    const bool shares_it = parent_path(pick.source.path) == parent_path(source.path) &&
                           !is_within(pick.rows.vocabulary_from, pick.source.path);
    if (pick.source.path != source.path && !pick.source.path.empty() && !shares_it) {
        pick.rows.vocabulary_from.clear();
    }
    pick.source = source;
    return pick;
}

}  // namespace

void RestoreChoices::set_variables(RestorablesPtr variables) {
    variables_ = std::move(variables);
    states_.resize(variables_->size());
    for (Restoration restoration : draft_->restorations) {
        for (const std::string& name : std::exchange(restoration.rows.unrelated, {})) {
            unrelated_[name] = restoration.source;
        }
        const bool has_a_list = restoration.rows.kind == RowChoice::Kind::Listed;
        const std::size_t number =
            number_of({restoration.source, restoration.rows, has_a_list ? ids() : std::nullopt,
                       restoration.slots != slots_ ? std::optional(restoration.slots) : std::nullopt});
        Items items;
        for (const std::string& name : restoration.targets) {
            if (const std::optional<Item> item = variables_->item_for(name)) {
                items.push_back(*item);
            }
        }
        for (const Item item : variables_->with_linked(std::move(items))) {
            assign(item, number);
        }
        usual_source_ = restoration.source.path.empty() ? usual_source_ : restoration.source;
    }
    announce_edit();
}

bool RestoreChoices::is_undecided(Item item) const {
    return !matches(item).empty() && matches(item)[0].fit == Match::Fit::Undecided;
}

std::span<const Match> RestoreChoices::matches(Item item) const {
    return std::span(matches_).subspan(states_[item].first_match, states_[item].match_count);
}

Items RestoreChoices::picked() const {
    Items items;
    for (Item item = 0; item < states_.size(); ++item) {
        if (pick(item) != nullptr) {
            items.push_back(item);
        }
    }
    return items;
}

std::vector<CheckpointName> RestoreChoices::sources() const {
    std::vector<CheckpointName> sources;
    for (const std::size_t number : picks_in_use()) {
        const CheckpointName& source = picks_[number].source;
        if (!source.path.empty() && std::ranges::count(sources, source.path, &CheckpointName::path) == 0) {
            sources.push_back(source);
        }
    }
    return sources;
}

CheckpointName RestoreChoices::common_source() const {
    const std::vector<std::size_t> numbers = picks_in_use();
    const CheckpointName& first = numbers.empty() ? usual_source_ : picks_[numbers[0]].source;
    const auto has_it = [&](std::size_t number) { return picks_[number].source.path == first.path; };
    return std::ranges::all_of(numbers, has_it) ? first : CheckpointName();
}

std::size_t RestoreChoices::number_of(const Pick& pick) {
    const auto number = static_cast<std::size_t>(std::ranges::find(picks_, pick) - picks_.begin());
    if (number == picks_.size()) {
        picks_.push_back(pick);
    }
    return number;
}

std::vector<std::size_t> RestoreChoices::picks_in_use() const {
    std::set<std::size_t> numbers;
    for (const State& state : states_) {
        if (state.own) {
            numbers.insert(*state.own);
        }
    }
    return {numbers.begin(), numbers.end()};
}

void RestoreChoices::assign(Item item, std::optional<std::size_t> pick) {
    states_[item] = {.own = pick, .has_not_finite = states_[item].has_not_finite};
}

bool RestoreChoices::goes_by_vocabulary(Item item) const {
    return pick(item) != nullptr && pick(item)->rows.kind == RowChoice::Kind::ByVocabulary;
}

void RestoreChoices::announce_edit() {
    const auto is_by_vocabulary = [this](std::size_t number) {
        return picks_[number].rows.kind == RowChoice::Kind::ByVocabulary;
    };
    if (std::ranges::none_of(picks_in_use(), is_by_vocabulary)) {
        unrelated_.clear();
    }
    is_judged_ = false;
    Q_EMIT changed();
    Q_EMIT edited();
}

void RestoreChoices::tick(const Items& items) {
    const std::size_t usual = number_of({.source = usual_source_});
    for (const Item item : variables_->with_linked(items)) {
        if (is_ticked(item)) {
            continue;
        }
        if (is_undecided(item)) {
            assign(item, states_[item].matched);
        } else if (const auto left = unrelated_.extract(variables_->variable(item).name)) {
            assign(item, number_of({.source = left.mapped()}));  // From that source, it follows again.
        } else {
            assign(item, usual);
        }
    }
    announce_edit();
}

void RestoreChoices::untick(const Items& items) {
    for (const Item item : variables_->with_linked(items)) {
        if (goes_by_vocabulary(item)) {
            unrelated_[variables_->variable(item).name] = pick(item)->source;
        }
        assign(item, std::nullopt);
    }
    announce_edit();
}

void RestoreChoices::set_source(const Items& items, const CheckpointName& source) {
    usual_source_ = source;
    std::map<std::size_t, std::size_t> replacements;
    for (const std::size_t number : picks_in_use()) {
        replacements[number] = number_of(with_source(picks_[number], source));
    }
    for (const Item item : variables_->with_linked(items)) {
        if (const std::optional<std::size_t> own = states_[item].own) {
            assign(item, replacements.at(*own));
        }
    }
    announce_edit();
}

void RestoreChoices::set_rows(const Items& items, const RowChoice& rows) {
    const bool has_a_list = rows.kind == RowChoice::Kind::Listed;
    for (const Item item : variables_->with_linked(items)) {
        if (pick(item) == nullptr) {
            continue;
        }
        const Pick chosen{pick(item)->source, rows, has_a_list ? ids() : std::nullopt, pick(item)->slots};
        if (goes_by_vocabulary(item) && rows.kind == RowChoice::Kind::All) {
            unrelated_[variables_->variable(item).name] = chosen.source;
        }
        assign(item, number_of(chosen));
    }
    announce_edit();
}

void RestoreChoices::set_slots(Slots slots) {
    slots_ = slots;
    for (Pick& each : picks_) {
        each.slots.reset();
    }
    announce_edit();
}

void RestoreChoices::follow_vocabulary(const Items& items) {
    for (const Item item : variables_->with_linked(items)) {
        if (is_undecided(item)) {
            assign(item, states_[item].matched);
        }
    }
    announce_edit();
}

std::vector<Restoration> RestoreChoices::restorations() const {
    std::map<std::size_t, Restoration> by_pick;
    for (Item item = 0; item < states_.size(); ++item) {
        const Pick* own = own_pick(item);
        if (own == nullptr) {
            continue;
        }
        const std::string& name = variables_->variable(item).name;
        if (own->rows.kind == RowChoice::Kind::Listed && variables_->is_partitioned(item) &&
            (own->ids == Ids::Mod) != (ids() == Ids::Mod)) {
            throw bad_request("its list was given for another partition strategy",
                              "Choose “Listed ids” again, and say what the numbers are.")
                .in_variable(name);
        }
        by_pick[*states_[item].own].targets.insert(name);
    }
    std::vector<Restoration> restorations;
    restorations.reserve(by_pick.size());
    for (auto& [number, restoration] : by_pick) {
        restoration.source = picks_[number].source;
        restoration.rows = picks_[number].rows;
        restoration.slots = picks_[number].slots.value_or(slots_);
        for (const std::string& name : unrelated_ | std::views::keys) {
            if (restoration.rows.kind == RowChoice::Kind::ByVocabulary &&
                !restoration.targets.contains(name)) {
                restoration.rows.unrelated.insert(name);
            }
        }
        restorations.push_back(std::move(restoration));
    }
    return restorations;
}

void RestoreChoices::take_preview(const Preview& preview) {
    const std::vector<std::size_t> numbers = picks_in_use();
    matches_ = preview.matches;
    is_judged_ = !matches_.empty();
    for (Item item = 0; item < states_.size(); ++item) {
        assign(item, states_[item].own);
    }
    for (std::size_t first = 0, end = 1; first < matches_.size(); first = end++) {
        while (end < matches_.size() && !matches_[end].slot.empty()) {
            ++end;
        }
        const std::string& name = preview.draft.base->variables[matches_[first].target].name;
        const std::optional<Item> item = variables_->item_for(name);
        if (item && variables_->variable(*item).name == name) {
            State& state = states_[*item];
            state.matched = numbers.at(matches_[first].restoration);
            state.first_match = first;
            state.match_count = end - first;
            state.follows = state.matched != state.own;
        }
    }
    Q_EMIT changed();
}

void RestoreChoices::mark_not_finite(const std::vector<std::string>& names) {
    bool is_news = false;
    for (const std::string& name : names) {
        if (const std::optional<Item> item = variables_->item_for(name)) {
            is_news = !std::exchange(states_[*item].has_not_finite, true) || is_news;
        }
    }
    if (is_news) {
        Q_EMIT changed();
    }
}

}  // namespace ckptscope::ui
