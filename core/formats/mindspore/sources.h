#pragma once

#include "core/model/source/source.h"

namespace ckptscope::mindspore {

/// Elements of fixed width, in runs that may end inside one.
SourcePtr runs_source(const std::vector<Extent>& runs);
/// Strings of `width` bytes each, in UTF-32 and padded with zeros.
SourcePtr text_source(const std::vector<Extent>& runs, std::uint64_t width);

}  // namespace ckptscope::mindspore
