#include <re2/re2.h>

#include <map>
#include <ranges>

#include "core/formats/paddle/formats.h"
#include "core/model/checkpoint/grouping.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope::paddle {
namespace {

std::string_view internal_name(const Checkpoint& checkpoint, const Variable& variable) {
    return variable.program_name.empty() || variable.part != 0 ? name_in_part(checkpoint, variable)
                                                               : variable.program_name;
}

/// A slot, and the name that the program gave its weight.
struct NamedSlot {
    std::string weight;
    Group::Member member;
};

std::optional<NamedSlot> slot_at(const Checkpoint& checkpoint, std::size_t index) {
    static const RE2 slot_name(
        "(.+?)_((?:fp32_master_[0-9]+_)?(?:moment[12]?|moment2_max|beta[12]_pow_acc|velocity|inf_norm|"
        "momentum|"
        "mean_square|mean_grad|_avg_squared_grad|_avg_squared_update)|fp32_master)_[0-9]+",
        RE2::Latin1);
    constexpr std::string_view kMasters = "master_weights.";
    const std::string_view name = internal_name(checkpoint, checkpoint.variables[index]);
    NamedSlot slot{.member = {.variable = index, .label = "fp32_master"}};
    if (name.starts_with(kMasters)) {
        slot.weight = name.substr(kMasters.size());
    } else if (!RE2::FullMatch(name, slot_name, &slot.weight, &slot.member.label)) {
        return std::nullopt;
    }
    slot.member.kind = slot.member.label == "fp32_master" ? Group::Kind::Copy : Group::Kind::OptimizerState;
    return slot;
}

void group_averages(Checkpoint& checkpoint) {
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& variable = checkpoint.variables[index];
        if (role_of_part(checkpoint, variable) == SavePart::Role::Average) {
            if (const std::optional<std::size_t> head =
                    checkpoint.index_of(name_in_part(checkpoint, variable))) {
                add_to_group(checkpoint, *head,
                             {{.variable = index, .label = "ema", .kind = Group::Kind::Average}});
            }
        }
    }
}

}  // namespace

void mark_optimizer_state(Checkpoint& checkpoint) {
    static const RE2 schedule_name("learning_rate_[0-9]+|@LR_DECAY_COUNTER@", RE2::Latin1);
    std::map<std::string_view, std::size_t> heads;
    std::map<std::string, std::vector<Group::Member>> slots;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        Variable& variable = checkpoint.variables[index];
        if (std::optional<NamedSlot> slot = slot_at(checkpoint, index)) {
            variable.role = Role::OptimizerState;
            slots[slot->weight].push_back(std::move(slot->member));
        } else if (RE2::FullMatch(internal_name(checkpoint, variable), schedule_name)) {
            variable.role = Role::OptimizerState;
        } else if (variable.part == 0) {
            heads.emplace(internal_name(checkpoint, variable), index);
        }
    }
    // Without its table of names, a `.pdparams` does not say which weight each optimizer variable belongs to.
    std::vector<UnnamedState> unnamed;
    for (auto& [name, members] : slots) {
        if (const auto head = heads.find(name); head != heads.end()) {
            add_to_group(checkpoint, head->second, members);
            heads.erase(head);
        } else {
            const auto size_of = [&](const Group::Member& slot) {
                return checkpoint.variables[slot.variable].count();
            };
            Shape shape = checkpoint.variables[std::ranges::max(members, {}, size_of).variable].shape;
            unnamed.push_back(
                {.state = {.key = name, .slots = std::move(members)}, .shape = std::move(shape)});
        }
    }
    std::vector<std::size_t> weights;
    std::ranges::copy_if(heads | std::views::values, std::back_inserter(weights), [&](std::size_t index) {
        return checkpoint.variables[index].program_name.empty() && is_parameter(checkpoint.variables[index]);
    });
    if (!checkpoint.parts.empty()) {
        group_by_shape(checkpoint, std::move(unnamed), weights);
        group_averages(checkpoint);
    }
}

}  // namespace ckptscope::paddle
