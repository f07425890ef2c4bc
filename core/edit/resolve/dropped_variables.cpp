#include "core/edit/resolve/dropped_variables.h"

#include <fmt/format.h>

#include "core/model/checkpoint/parts.h"

namespace ckptscope {
namespace {

/// Throws if something that is written may still hold a dropped weight, or its state.
void require_no_remains(const OpenDraft& draft) {
    const Checkpoint& base = *draft.base;
    const auto is_dropped = [&](std::size_t index) {
        return draft.dropped.contains(base.variables[index].name);
    };
    const auto refusal = [&](const Variable& weight, const std::string& cause) {
        return Error(Error::Kind::BadRequest,
                     {.file = base.path,
                      .variable = weight.name,
                      .cause = cause,
                      .hint = Hint(Remedy::StripOptimizer, "leaves all of the optimizer's state out")});
    };
    for (const StatePool& pool : base.pools) {
        const auto stays = [&](const StatePool::State& state) {
            return !std::ranges::all_of(state.slots, is_dropped, &Group::Member::variable);
        };
        if (const auto weight = std::ranges::find_if(pool.weights, is_dropped);
            weight != pool.weights.end() && std::ranges::any_of(pool.states, stays)) {
            throw refusal(base.variables[*weight],
                          "its optimizer state is keyed by position and cannot be distinguished from that of "
                          "other weights, so it would stay");
        }
    }
    const auto weight = std::ranges::find_if(base.variables, [&draft](const Variable& variable) {
        return is_parameter(variable) && draft.dropped.contains(variable.name);
    });
    for (const std::string& master :
         weight != base.variables.end() ? base.unplaced_masters : std::vector<std::string>()) {
        if (base.index_of(master) && !draft.dropped.contains(master)) {
            throw refusal(*weight, fmt::format("{} holds a copy of it that cannot be taken out", master));
        }
    }
}

}  // namespace

OpenDraft with_all_dropped(OpenDraft draft) {
    const Checkpoint& base = *draft.base;
    const auto name_at = [&base](std::size_t index) -> const std::string& {
        return base.variables[index].name;
    };
    for (const Group& group : base.groups) {
        for (const Group::Member& member : group.members) {
            if (draft.dropped.contains(name_at(group.head))) {
                draft.dropped.insert(name_at(member.variable));
            } else if (member.kind == Group::Kind::Scale &&
                       (!draft.selected || draft.selected->contains(name_at(group.head)))) {
                if (draft.dropped.contains(name_at(member.variable))) {
                    throw bad_request(fmt::format("it is quantized, and means nothing without {}",
                                                  name_at(member.variable)),
                                      "Leave out both, or neither.")
                        .in_variable(name_at(group.head));
                }
                if (draft.selected) {
                    draft.selected->insert(name_at(member.variable));
                }
            }
        }
    }
    // A weight that is only unselected may keep its moving average, which is the point of `--match 'ema.*'`.
    OpenDraft excluded = draft;
    for (const Variable& variable : base.variables) {
        if (draft.selected && !draft.selected->contains(variable.name) &&
            role_of_part(base, variable) != SavePart::Role::TrainerState) {
            draft.dropped.insert(variable.name);
            if (variable.role != Role::Weight) {
                excluded.dropped.insert(variable.name);
            }
        }
    }
    if (!draft.strips_optimizer) {
        require_no_remains(excluded);
    }
    return draft;
}

}  // namespace ckptscope
