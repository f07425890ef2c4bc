#include "core/formats/pytorch/tied_items.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/model/checkpoint/tied_weights.h"
#include "core/model/checkpoint/trainer_metrics.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::pytorch {
namespace {

using Item = ResolvedEdit::Item;

bool are_equal(const Variable& a, const Variable& b, JobContext& job) {
    if (a.dtype != b.dtype || a.shape != b.shape) {
        return false;
    }
    const bool have_one_source = std::ranges::equal(a.pieces, b.pieces, {}, &Piece::source, &Piece::source);
    if (have_one_source || !is_numeric(a.dtype)) {
        return have_one_source;
    }
    ReadContext context(job);
    const Box whole = Box::whole(a.shape);
    VariableReader first(a, whole, context);
    VariableReader second(b, whole, context);
    Values of_first(a.dtype);
    Values of_second(a.dtype);
    const Chunks chunks(whole, limits::kMiB / width_of(a.dtype));
    for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
        first.read(chunks[chunk], of_first);
        second.read(chunks[chunk], of_second);
        if (chars_of(of_first.bytes()) != chars_of(of_second.bytes())) {
            return false;
        }
    }
    return true;
}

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
            const auto leader = std::ranges::find_if(
                leaders, [&](const Item* other) { return are_equal(other->variable, item->variable, job); });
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
