#pragma once

#include "core/model/source/source.h"

namespace ckptscope::mindspore {

/// Fixed-width elements, stored in runs. A run may end in the middle of an element.
SourcePtr runs_source(const std::vector<Extent>& runs);
/// Strings of `width` bytes each, in UTF-32 and padded with zeros.
SourcePtr text_source(const std::vector<Extent>& runs, std::uint64_t width);

}  // namespace ckptscope::mindspore
