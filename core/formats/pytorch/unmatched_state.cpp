#include "core/formats/pytorch/unmatched_state.h"

#include <fmt/format.h>

#include <set>

#include "core/base/text.h"

namespace ckptscope::pytorch {

bool is_restored(const Revision& revision, const Revision::Item& item) {
    return item.stored_in && item.stored_in->path != revision.base->path;
}

void warn_of_unmatched_state(const Revision& revision, Remarks& remarks) {
    std::set<std::size_t> grouped;
    for (const Group& group : revision.base->groups) {
        grouped.insert(group.head);
        std::ranges::transform(group.members, std::inserter(grouped, grouped.end()),
                               &Group::Member::variable);
    }
    std::vector<std::string> weights;
    bool has_unmatched = false;
    for (const Revision::Item& item : revision.items) {
        if (!grouped.contains(item.origin)) {
            has_unmatched |= item.variable.role == Role::OptimizerState && !is_restored(revision, item);
            if (item.variable.role == Role::Weight && is_restored(revision, item)) {
                weights.push_back(item.variable.name);
            }
        }
    }
    if (has_unmatched && !weights.empty()) {
        remarks.warnings.push_back(
            fmt::format("The optimizer state is keyed by position and cannot be matched to {}, so it was "
                        "left alone. It can be restored by its own names.",
                        listed(weights)));
    }
}

}  // namespace ckptscope::pytorch
