#pragma once

#include <map>

#include "core/formats/format_writer.h"

namespace ckptscope::pytorch {

/// For each item of a revision that is still one tensor with an earlier one, the first of those.
using TiedItems = std::map<const ResolvedEdit::Item*, const ResolvedEdit::Item*>;

/// What was tied in the base stays so if its values are still equal, which may take reading them. Names the
/// tied weights, and those that come apart are a hazard.
TiedItems tied_items(const ResolvedEdit& resolved, bool shares_bytes, OutputFiles& output, JobContext& job);

}  // namespace ckptscope::pytorch
