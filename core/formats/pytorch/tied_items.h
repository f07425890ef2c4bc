#pragma once

#include <map>

#include "core/formats/format_writer.h"

namespace ckptscope::pytorch {

/// For each item of a revision that is still one tensor with an earlier one, the first of those.
using TiedItems = std::map<const Revision::Item*, const Revision::Item*>;

/// What was tied in the base stays so if its values are still equal, which may take reading them. Names the
/// tied weights, and those that come apart are a hazard.
TiedItems tied_items(const Revision& revision, bool shares_bytes, Writing& writing, JobContext& job);

}  // namespace ckptscope::pytorch
