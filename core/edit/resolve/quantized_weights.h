#pragma once

#include "core/model/edit/draft.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

// A quantized weight is written as it is stored, or dequantized by a cast. ckptscope never quantizes.
namespace ckptscope {

/// The refusal of an edit that gives a quantized weight new values.
Error cannot_quantize(const Variable& weight);

/// Call this once the items have their values. Throws if a quantized weight cannot be written in `format`, or
/// if the result would be dequantized only in part.
void resolve_quantized(const OpenDraft& draft, const FormatInfo& format, ResolvedEdit& resolved,
                       Remarks& remarks);

/// Makes `Checkpoint::stored` the base, and gives each block and scale its own item. So a writer sees only
/// ordinary tensors. Call this after `split_into_parts`.
void store_quantized_as_tensors(ResolvedEdit& resolved, bool keeps_shards);

}  // namespace ckptscope
