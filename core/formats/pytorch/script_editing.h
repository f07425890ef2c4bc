#pragma once

#include "core/formats/pytorch/torch_builder.h"
#include "core/model/edit/resolved_edit.h"

// The code of a TorchScript file is never edited, so its tensors can only take new values.
namespace ckptscope::pytorch {

/// Throws if a variable is renamed or left out.
void require_names_of_script(const ResolvedEdit& resolved);

/// The members of the zip that hold constants, by their names.
std::map<std::string, Extent> constant_members(const TorchFile& file);

/// Writes the item's values over the storage of its constant. Throws unless they fill it exactly, and every
/// other constant that uses the storage is tied to this one.
void replace_constant(TorchBuilder& builder, const std::map<std::string, Extent>& members,
                      const ResolvedEdit& resolved, const ResolvedEdit::Item& item);

}  // namespace ckptscope::pytorch
