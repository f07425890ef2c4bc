#include "core/edit/resolve/quantized_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/model/source/computed_sources.h"

namespace ckptscope {
namespace {

/// The scales of activations, which only a quantized model has.
void drop_scales_of(const std::set<std::size_t>& weights, ResolvedEdit& resolved) {
    std::set<std::size_t> scales;
    for (const Group& group : resolved.base->groups) {
        for (const Group::Member& member : group.members) {
            if (member.kind == Group::Kind::Scale && weights.contains(group.head)) {
                scales.insert(member.variable);
            }
        }
    }
    std::erase_if(resolved.items,
                  [&scales](const ResolvedEdit::Item& item) { return scales.contains(item.origin); });
}

/// The name of one of `weight`'s tensors, once the weight is called `name`.
std::string name_of_tensor(const Variable& weight, const Variable& tensor, const std::string& name) {
    const auto [own, other] = std::ranges::mismatch(weight.name, tensor.name);
    const std::string_view ending(own, weight.name.end());
    if (!name.ends_with(ending)) {
        throw bad_request(
            fmt::format("it is stored as {}, so its new name must end in \"{}\"", tensor.name, ending))
            .in_variable(weight.name);
    }
    return name.substr(0, name.size() - ending.size()).append(other, tensor.name.end());
}

}  // namespace

Error cannot_quantize(const Variable& weight) {
    return bad_request(fmt::format("it is stored as {}, and ckptscope does not quantize new values",
                                   weight.stored_type()),
                       Hint(Remedy::Cast, "dequantizes the whole model"))
        .in_variable(weight.name);
}

void resolve_quantized(const OpenDraft& draft, const FormatInfo& format, ResolvedEdit& resolved,
                       Remarks& remarks) {
    std::set<std::size_t> dequantized;
    for (ResolvedEdit::Item& item : resolved.items) {
        const Variable& was = draft.base->variables[item.origin];
        const StoredEncoding* encoding = item.variable.encoding();
        if (was.encoding() == nullptr && encoding != nullptr) {  // A plain weight takes the real values.
            const auto real = std::make_shared<const Blend>(1, item.variable);
            item.variable.pieces[0].source = blend_source(real, Box::whole(was.shape));
            item.stored = nullptr;
        } else if (was.encoding() != nullptr && encoding == nullptr) {
            dequantized.insert(draft.cast ? item.origin : throw cannot_quantize(was));
        } else if (encoding != nullptr && !encoding->format.empty() && encoding->format != format.id) {
            throw unsupported(draft.base->path,
                              fmt::format("{} cannot hold {} blocks", format.title, encoding->name),
                              was.dtype == DType::Opaque ? Hint(Remedy::Exclude, "leaves it out")
                                                         : Hint(Remedy::Cast, "dequantizes the model"))
                .in_variable(was.name);
        }
    }
    if (dequantized.empty()) {
        const auto packed = std::ranges::count_if(
            resolved.items, [](const ResolvedEdit::Item& item) { return item.variable.is_packed; });
        if (draft.cast && packed > 0) {
            remarks.warnings.push_back(
                fmt::format("The model stays quantized, since ckptscope cannot decode {}.",
                            count_of(static_cast<std::size_t>(packed), "weight")));
        }
        return;
    }
    for (const ResolvedEdit::Item& item : resolved.items) {
        if (item.variable.is_packed || item.variable.encoding() != nullptr) {
            throw unsupported(
                draft.base->path,
                "it is quantized in a way that ckptscope cannot decode, so the model cannot be dequantized",
                Hint(Remedy::Exclude, "leaves it out"))
                .in_variable(item.variable.name);
        }
    }
    drop_scales_of(dequantized, resolved);
    resolved.dequantized_to = draft.cast;
    remarks.notes.push_back(
        fmt::format("Dequantized: {}. What quantizing has rounded away does not come back.",
                    count_of(dequantized.size(), "weight")));
}

void store_quantized_as_tensors(ResolvedEdit& resolved, bool keeps_shards) {
    const CheckpointPtr model = resolved.base;
    if (!model->stored) {
        return;
    }
    const Checkpoint& stored = *(resolved.base = model->stored);
    const ShardPositions positions(stored);
    for (ResolvedEdit::Item& item : std::exchange(resolved.items, {})) {
        const Variable& was = model->variables[item.origin];
        const bool is_unchanged = item.stored == &was;
        const auto add = [&](Variable variable, const Variable& old) {
            const std::size_t origin = stored.index_of(old.name).value();
            std::vector<ResolvedEdit::ShardPosition> places = item.places;
            if (keeps_shards && was.encoding() != nullptr) {
                places = {positions.of(old.pieces[0])};
            }
            resolved.items.push_back({.variable = std::move(variable),
                                      .origin = origin,
                                      .stored = is_unchanged ? &stored.variables[origin] : nullptr,
                                      .stored_in = resolved.base,
                                      .places = std::move(places)});
        };
        const StoredEncoding* encoding = item.variable.encoding();
        if (encoding == nullptr) {
            add(std::move(item.variable), was.encoding() != nullptr ? was.encoding()->tensors[0] : was);
            continue;
        }
        for (std::size_t index = 0; Variable tensor : encoding->tensors) {
            const Variable& old = was.encoding()->tensors.at(index++);
            tensor.name = name_of_tensor(was, old, item.variable.name);
            add(std::move(tensor), old);
        }
    }
}

}  // namespace ckptscope
