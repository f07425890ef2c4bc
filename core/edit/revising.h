#pragma once

#include "core/edit/restoring.h"

namespace ckptscope {

/// Works out a draft's edits for a writer of `format`. It reads no values, and throws on an edit that cannot
/// be made or that would pass damage on. `matches` are those of the draft's restorations.
/// The draft is `folded`, and `stored` is its base as it lies in the files.
Revision revise(const Draft& draft, const CheckpointPtr& stored, const std::vector<Match>& matches,
                const FormatInfo& format, bool force, Remarks& remarks, Progress& progress);

}  // namespace ckptscope
