#include "core/model/edit/cast_preview.h"

#include "core/model/tensor/float_rounding.h"

namespace ckptscope {

std::vector<std::size_t> variables_to_cast(const OpenDraft& draft) {
    std::set<std::size_t> left_alone;
    for (const Group& group : draft.base->groups) {
        for (const Group::Member& member : group.members) {
            if (member.kind == Group::Kind::Scale ||
                draft.dropped.contains(draft.base->variables[group.head].name)) {
                left_alone.insert(member.variable);
            }
        }
    }
    std::vector<std::size_t> variables;
    for (std::size_t index = 0; draft.cast && index < draft.base->variables.size(); ++index) {
        const Variable& variable = draft.base->variables[index];
        const bool is_cast_state = variable.role == Role::OptimizerState && variable.count() > 1 &&
                                   !draft.strips_optimizer && !has_narrow_range(*draft.cast);
        const bool is_written = !draft.dropped.contains(variable.name) &&
                                (!draft.selected || draft.selected->contains(variable.name));
        if ((variable.role == Role::Weight || is_cast_state) && is_written && !variable.table &&
            !variable.is_packed && !variable.has_fixed_dtype && !left_alone.contains(index)) {
            variables.push_back(index);
        }
    }
    return variables;
}

}  // namespace ckptscope
