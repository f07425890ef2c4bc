#pragma once

#include "core/formats/pytorch/tied_items.h"
#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/writable_format.h"

namespace ckptscope::pytorch {

/// The base, which is one torch file, with the edits applied and everything else unchanged: the nesting,
/// plain values, unknown objects. `name` is the new save's name. Nullopt if the structure is damaged, or does
/// not suit the new names.
std::optional<NewFile> edited_torch_file(const ResolvedEdit& resolved, const TiedItems& tied,
                                         std::string_view name, OutputFiles& output, JobContext& job);

/// A flat state dict of these items.
NewFile state_dict_of(const std::vector<const ResolvedEdit::Item*>& items, const TiedItems& tied);

// The code of a TorchScript file is never edited, so its tensors can only take new values.

/// Throws if a variable is renamed or left out.
void require_names_of_script(const ResolvedEdit& resolved);

/// The members of the zip that hold constants, by their names.
std::map<std::string, Extent> constant_members(const TorchFile& file);

/// Writes the item's values over the storage of its constant. Throws unless they fill it exactly, and every
/// other constant that uses the storage is tied to this one.
void replace_constant(TorchBuilder& builder, const std::map<std::string, Extent>& members,
                      const ResolvedEdit& resolved, const ResolvedEdit::Item& item);

}  // namespace ckptscope::pytorch
