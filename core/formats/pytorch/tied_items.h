#pragma once

#include <map>

#include "core/formats/writable_format.h"

namespace ckptscope::pytorch {

/// Maps each item of an edit that is still tied to an earlier item to the first item of its group.
using TiedItems = std::map<const ResolvedEdit::Item*, const ResolvedEdit::Item*>;

/// Weights that were tied in the base stay tied if their values are still equal, which may require reading
/// them. Adds a remark that names the tied weights, and a hazard for those that become untied.
TiedItems tied_items(const ResolvedEdit& resolved, bool shares_bytes, OutputFiles& output, JobContext& job);

}  // namespace ckptscope::pytorch
