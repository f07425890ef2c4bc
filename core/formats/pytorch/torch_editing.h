#pragma once

#include "core/formats/format_writer.h"
#include "core/formats/pytorch/tied_items.h"

namespace ckptscope::pytorch {

/// The base, which is one torch file, with the edits applied and everything else unchanged: the nesting,
/// plain values, unknown objects. `name` is the new save's name. Nothing if the structure is damaged, or does
/// not suit the new names.
std::optional<NewFile> edited_torch_file(const ResolvedEdit& resolved, const TiedItems& tied,
                                         std::string_view name, OutputFiles& output, JobContext& job);

/// A flat state dict of these items.
NewFile state_dict_of(const std::vector<const ResolvedEdit::Item*>& items, const TiedItems& tied);

}  // namespace ckptscope::pytorch
