#pragma once

#include "core/edit/restoring.h"

namespace ckptscope {

/// Works out a draft's edits for a writer of `format`. It reads no values, and throws on an edit that cannot
/// be made or that would pass damage on. `matches` are those of the draft's restorations.
Revision revise(const Draft& draft, const std::vector<Match>& matches, const FormatInfo& format, bool force,
                Remarks& remarks);

}  // namespace ckptscope
