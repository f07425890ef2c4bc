#include "core/formats/paddle/optimizer_state.h"

#include <re2/re2.h>

#include <map>

namespace ckptscope::paddle {
namespace {

const std::string& internal_name(const Variable& variable) {
    return variable.program_name.empty() ? variable.name : variable.program_name;
}

}  // namespace

void mark_optimizer_state(Checkpoint& checkpoint) {
    const RE2 slot_name(
        "(.+?)_((?:fp32_master_[0-9]+_)?(?:moment[12]?|moment2_max|beta[12]_pow_acc|velocity|inf_norm|"
        "momentum|"
        "mean_square|mean_grad|_avg_squared_grad|_avg_squared_update)|fp32_master)_[0-9]+",
        RE2::Latin1);
    const RE2 schedule_name("learning_rate_[0-9]+|@LR_DECAY_COUNTER@", RE2::Latin1);

    std::map<std::string_view, std::size_t> heads;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        heads.emplace(internal_name(checkpoint.variables[index]), index);
    }
    std::map<std::size_t, std::vector<Group::Member>> slots;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        Variable& variable = checkpoint.variables[index];
        std::string head;
        std::string label;
        const bool is_slot = RE2::FullMatch(internal_name(variable), slot_name, &head, &label);
        if (is_slot || RE2::FullMatch(internal_name(variable), schedule_name)) {
            variable.role = Role::OptimizerState;
        }
        const auto found = is_slot ? heads.find(head) : heads.end();
        if (found != heads.end() && !RE2::FullMatch(head, slot_name)) {
            slots[found->second].push_back({.variable = index, .label = std::move(label)});
        }
    }
    for (auto& [head, members] : slots) {
        checkpoint.groups.push_back({.head = head, .members = std::move(members)});
    }
}

}  // namespace ckptscope::paddle
