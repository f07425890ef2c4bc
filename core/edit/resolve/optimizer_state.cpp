#include "core/edit/resolve/optimizer_state.h"

#include <ranges>

#include "core/analysis/compare/nan_matching.h"
#include "core/analysis/compare/state_matching.h"
#include "core/edit/resolve/restoring.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope {
namespace {

/// For each weight of the base that is restored, its source, if it has one.
using Sources = std::map<std::size_t, std::optional<std::size_t>>;

bool has_any_of(const Checkpoint& save, const std::function<bool(std::size_t)>& is_meant) {
    return std::ranges::any_of(
        save.pools, [&](const StatePool& pool) { return std::ranges::any_of(pool.weights, is_meant); });
}

/// The names of a pool's variables, which are equal for two saves of one program.
std::vector<std::string_view> names_in(const Checkpoint& save, const StatePool& pool) {
    std::vector<std::string_view> names;
    names.reserve(pool.weights.size() + pool.states.size());
    for (const std::size_t weight : pool.weights) {
        names.emplace_back(save.variables[weight].name);
    }
    for (const StatePool::State& state : pool.states) {
        for (const Group::Member& slot : state.slots) {
            names.emplace_back(save.variables[slot.variable].name);
        }
    }
    return names;
}

bool are_pooled_alike(const Checkpoint& a, const Checkpoint& b) {
    return std::ranges::equal(a.pools, b.pools, {}, std::bind_front(names_in, std::cref(a)),
                              std::bind_front(names_in, std::cref(b)));
}

/// Copies the state matches of `model` to `save`. The two must have had the same pools.
void adopt_matches(Checkpoint& save, const Checkpoint& model) {
    const auto own = [&](std::size_t index) { return save.index_of(model.variables[index].name); };
    const std::set<std::size_t> pooled = pooled_slots(save);
    for (const Group& group : model.groups) {
        for (Group::Member slot : group.members) {
            if (const std::optional<std::size_t> index = own(slot.variable);
                index && pooled.contains(*index)) {
                slot.variable = *index;
                add_to_group(save, own(group.head).value(), {slot});
            }
        }
    }
    save.pools = model.pools;
    for (StatePool& pool : save.pools) {
        std::ranges::for_each(pool.weights, [&](std::size_t& weight) { weight = own(weight).value(); });
        for (StatePool::State& state : pool.states) {
            state.likely = state.likely ? own(*state.likely) : std::nullopt;
            std::ranges::for_each(state.slots,
                                  [&](Group::Member& slot) { slot.variable = own(slot.variable).value(); });
        }
    }
}

/// Where all weights of a pool go together, it does not matter which state is listed under which.
void assign_in_order(Checkpoint& save, const StatePool& pool) {
    for (std::size_t place = 0; place < pool.states.size(); ++place) {
        std::vector<Group::Member> slots = pool.states[place].slots;
        for (Group::Member& slot : slots) {
            slot.label.insert(0, place < pool.weights.size() ? "" : pool.states[place].key + ".");
        }
        add_to_group(save, pool.weights[std::min(place, pool.weights.size() - 1)], slots);
    }
}

/// Matches the optimizer state of the weights that one restoration restores.
class StateMatcher {
public:
    StateMatcher(Checkpoint& base, OpenRestoration& restoration, Sources sources)
        : base_(&base),
          source_(without_likely_slots(*restoration.source)),
          restoration_(&restoration),
          sources_(std::move(sources)) {}

    void follow(const NeighbourOf& neighbour_of, JobContext& job) && {
        if (restoration_->slots == Slots::Keep) {
            keep_pooled_slots();
            return;
        }
        take_whole_pools();
        const bool are_alike = are_pooled_alike(*base_, source_);
        // The base may be all NaN. Then only the source and the save before it give any evidence.
        const std::array<std::function<void()>, 4> attempts = {
            [&] { are_alike ? match_state_by_values(*base_, *base_, source_, job) : void(); },
            [&] { match_by_neighbour(are_alike ? *base_ : source_, source_, neighbour_of, job); },
            [&] { match_by_neighbour(*base_, *base_, neighbour_of, job); },
            [&] {
                restoration_->rows.kind == RowChoice::Kind::NotFinite
                    ? match_state_by_faulty_rows(*base_, job.quiet())
                    : void();
            }};
        for (const std::function<void()>& attempt : attempts) {
            if (is_open()) {
                attempt();
                if (are_alike) {
                    adopt_matches(source_, *base_);
                }
                take_whole_pools();
            }
        }
        restoration_->source = std::make_shared<const Checkpoint>(std::move(source_));
    }

private:
    static void match_by_neighbour(Checkpoint& save, const Checkpoint& one, const NeighbourOf& neighbour_of,
                                   JobContext& job) {
        if (const CheckpointPtr other = save.pools.empty() ? nullptr : neighbour_of(one)) {
            match_state_by_values(save, one, *other, job);
        }
    }

    bool is_restored(std::size_t weight) const { return sources_.contains(weight); }

    bool is_open() const {
        const auto taken = sources_ | std::views::values;
        const std::set<std::optional<std::size_t>> read(taken.begin(), taken.end());
        return has_any_of(*base_, std::bind_front(&StateMatcher::is_restored, this)) ||
               (restoration_->slots == Slots::With &&
                has_any_of(source_, [&read](std::size_t weight) { return read.contains(weight); }));
    }

    /// A pattern that selects the weights may also have selected their state by name.
    void keep_pooled_slots() {
        for (const StatePool& pool : base_->pools) {
            if (std::ranges::any_of(pool.weights, std::bind_front(&StateMatcher::is_restored, this))) {
                for (const std::string_view slot :
                     names_in(*base_, pool) | std::views::drop(pool.weights.size())) {
                    restoration_->targets.erase(std::string(slot));
                }
            }
        }
    }

    /// The source's pool of the same weights in the same order, with state at the same positions.
    std::vector<StatePool>::iterator counterpart_of(const StatePool& pool) {
        return std::ranges::find_if(source_.pools, [&](const StatePool& other) {
            return std::ranges::equal(pool.weights, other.weights, {},
                                      [this](std::size_t weight) {
                                          return is_restored(weight)
                                                     ? sources_.at(weight)
                                                     : source_.index_of(base_->variables[weight].name);
                                      }) &&
                   std::ranges::equal(pool.states, other.states, {}, &StatePool::State::key,
                                      &StatePool::State::key);
        });
    }

    void take_whole_pools() {
        if (restoration_->rows.kind == RowChoice::Kind::NotFinite) {
            return;  // Each weight has its own rows, so it does matter whose state is whose.
        }
        std::erase_if(base_->pools, [this](const StatePool& pool) {
            const bool is_whole =
                std::ranges::all_of(pool.weights, std::bind_front(&StateMatcher::is_restored, this));
            const auto other = counterpart_of(pool);
            const bool has_other = other != source_.pools.end();
            if (is_whole && (has_other || source_.pools.empty() || restoration_->slots == Slots::Zero) &&
                has_no_matched_source(pool)) {
                assign_in_order(*base_, pool);
                if (has_other) {
                    assign_in_order(source_, *other);
                }
            } else if (!has_other || restoration_->slots != Slots::With || !is_all_named(pool)) {
                return false;
            }
            if (has_other) {
                source_.pools.erase(other);
            }
            return true;
        });
    }

    /// State that the source has matched must not be paired with state that `assign_in_order` assigned
    /// arbitrarily.
    bool has_no_matched_source(const StatePool& pool) const {
        return restoration_->slots == Slots::Zero ||
               std::ranges::none_of(pool.weights, [this](std::size_t weight) {
                   const auto group =
                       std::ranges::lower_bound(source_.groups, sources_.at(weight), {}, &Group::head);
                   return group != source_.groups.end() && group->head == sources_.at(weight) &&
                          std::ranges::count(group->members, Group::Kind::OptimizerState,
                                             &Group::Member::kind) > 0;
               });
    }

    /// The user has asked for all of the pool's state by its own names.
    bool is_all_named(const StatePool& pool) const {
        return std::ranges::all_of(
            names_in(*base_, pool) | std::views::drop(pool.weights.size()),
            [this](std::string_view slot) { return restoration_->targets.contains(std::string(slot)); });
    }

    Checkpoint* base_;
    Checkpoint source_;
    OpenRestoration* restoration_;
    Sources sources_;
};

void follow_dropped(Checkpoint& base, const OpenDraft& draft, const NeighbourOf& neighbour_of,
                    JobContext& job) {
    const auto is_dropped = [&](std::size_t weight) {
        return draft.dropped.contains(base.variables[weight].name);
    };
    const auto take_whole_pools = [&] {
        std::erase_if(base.pools, [&](const StatePool& pool) {
            const bool is_whole = std::ranges::all_of(pool.weights, is_dropped);
            if (is_whole) {
                assign_in_order(base, pool);
            }
            return is_whole;
        });
    };
    take_whole_pools();
    if (const CheckpointPtr other =
            !draft.strips_optimizer && has_any_of(base, is_dropped) ? neighbour_of(base) : nullptr) {
        match_state_by_values(base, base, *other, job);
        take_whole_pools();
    }
}

}  // namespace

OpenDraft with_state_matched(OpenDraft draft, const NeighbourOf& neighbour_of, JobContext& job) {
    const auto has_pools = [](const OpenRestoration& restoration) {
        return !restoration.source->pools.empty();
    };
    if (draft.base->pools.empty() && std::ranges::none_of(draft.restorations, has_pools)) {
        return draft;
    }
    Checkpoint base = without_likely_slots(*draft.base);
    std::vector<Sources> sources(draft.restorations.size());
    for (const Match& match : match_restorations(draft)) {
        if (match.slot.empty()) {
            sources[match.restoration].emplace(match.target, match.source);
        }
    }
    for (std::size_t number = 0; number < sources.size(); ++number) {
        StateMatcher(base, draft.restorations[number], std::move(sources[number])).follow(neighbour_of, job);
    }
    follow_dropped(base, draft, neighbour_of, job);
    draft.base = std::make_shared<const Checkpoint>(std::move(base));
    return draft;
}

}  // namespace ckptscope
