#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/pytorch/torch_editing.h"
#include "core/formats/storing.h"
#include "core/formats/view_source.h"

namespace ckptscope::pytorch {
namespace {

Hint script_hint() {
    return Hint(Remedy::Format, "writes the tensors without the code", "safetensors") +
           "Or export the model again.";
}

const View* stored_view(const Variable& variable) {
    const auto* source = dynamic_cast<const ViewSource*>(variable.pieces[0].source.get());
    return source != nullptr ? &source->view() : nullptr;
}

bool fills_its_storage(const View& view, const Arrangement& arrangement) {
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
        if (view.shape[axis] > 1 && view.strides[axis] != arrangement.strides[axis]) {
            return false;
        }
    }
    return !view.is_conjugated && !view.is_negated &&
           element_count(view.shape) * width_of(view.dtype) == view.blob.bytes.length;
}

}  // namespace

void require_names_of_script(const ResolvedEdit& resolved) {
    const std::vector<std::optional<std::string>> names = resolved.new_names();
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (const Variable& variable = resolved.base->variables[index]; names[index] != variable.name) {
            throw cannot_store(variable, "the TorchScript code needs it under this name", script_hint());
        }
    }
}

std::map<std::string, Extent> constant_members(const TorchFile& file) {
    std::map<std::string, Extent> members;
    for (const ZipMember& member : file.others) {
        if (member.name.starts_with(kConstantsFolder)) {
            members.emplace(member.name, member.data.packed.value_or(member.data.bytes));
        }
    }
    return members;
}

void replace_constant(TorchBuilder& builder, const std::map<std::string, Extent>& members,
                      const ResolvedEdit& resolved, const ResolvedEdit::Item& item) {
    const Variable& old = resolved.base->variables[item.origin];
    if (item.variable.dtype != old.dtype) {
        throw cannot_store(old, "it is a constant of the TorchScript code, and keeps its dtype",
                           script_hint());
    }
    const View* view = stored_view(old);
    const Arrangement arrangement = arranged_like(old, item.variable);
    const auto shares_its_storage = [&](const Variable& other) {
        const View* others = stored_view(other);
        return others != nullptr && others != view && others->blob.bytes == view->blob.bytes;
    };
    if (view != nullptr && fills_its_storage(*view, arrangement) &&
        std::ranges::none_of(resolved.base->variables, shares_its_storage)) {
        // The file was reopened after the base was opened, so only the offsets can be compared.
        const Extent stored = view->blob.packed.value_or(view->blob.bytes);
        for (const auto& [name, member] : members) {
            if (member.offset == stored.offset && member.length == stored.length &&
                builder.replace_member(name, arrangement.stored)) {
                return;
            }
        }
    }
    throw cannot_store(
        old, "it is a constant of the TorchScript code, and its storage cannot be replaced by itself",
        script_hint());
}

}  // namespace ckptscope::pytorch
