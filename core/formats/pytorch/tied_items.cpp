#include "core/formats/pytorch/tied_items.h"

#include <fmt/format.h>

#include "core/model/checkpoint/tied_weights.h"
#include "core/model/checkpoint/trainer_metrics.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::pytorch {
namespace {

using Item = ResolvedEdit::Item;

}  // namespace

TiedItems tied_items(const ResolvedEdit& resolved, bool shares_bytes, OutputFiles& output, JobContext& job) {
    const Ties ties = ties_in(*resolved.base);
    std::map<std::size_t, std::vector<const Item*>> once_tied;
    for (const Item& item : resolved.items) {
        if (const auto tie = ties.find(item.origin); tie != ties.end()) {
            once_tied[tie->second->front()].push_back(&item);
        }
    }
    TiedItems tied;
    std::vector<std::string> kept;
    for (const auto& [first, items] : once_tied) {
        std::vector<const Item*> leaders;
        std::vector<std::string> names;
        for (const Item* item : items) {
            names.push_back(item->variable.name);
            const auto leader = std::ranges::find_if(leaders, [&](const Item* other) {
                return have_equal_values(other->variable, item->variable, Checksums::Check, job);
            });
            if (leader != leaders.end()) {
                tied.emplace(item, *leader);
            } else {
                leaders.push_back(item);
            }
        }
        // Lightning's callbacks store one score under several names, and no model ties those.
        if (leaders.size() > 1 && !is_trainer_metric(items[0]->variable)) {
            output.hazards.push_back(
                {.file = resolved.base->path,
                 .cause =
                     fmt::format("{} are tied, and would get different values. A model that ties them keeps "
                                 "whichever it loads last",
                                 listed(names))});
        } else if (items.size() > 1 && items[0]->variable.role == Role::Weight) {
            kept.push_back(fmt::to_string(fmt::join(names, " = ")));
        }
    }
    if (!kept.empty()) {
        output.notes.push_back(
            fmt::format(shares_bytes ? fmt::runtime("Tied weights stay one tensor: {}.")
                                     : fmt::runtime("Tied weights are stored once for each name: {}."),
                        listed(kept, 10)));
    }
    return shares_bytes ? tied : TiedItems();
}

}  // namespace ckptscope::pytorch
