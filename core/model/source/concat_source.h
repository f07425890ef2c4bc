#pragma once

#include "core/model/source/source.h"

namespace ckptscope {

struct ConcatPart {
    SourcePtr source;
    /// The size of its values. Only a `PlainSource` may start or end inside an element.
    std::uint64_t bytes = 0;
};

/// The fixed-width elements of several sources, one after the other. There must be at least one.
/// `slices` is the number that the framework would count.
SourcePtr concat_source(std::vector<ConcatPart> parts, std::size_t slices = 1);

}  // namespace ckptscope
