#pragma once

#include "core/codec/sorted_table.h"
#include "core/model/source.h"

namespace ckptscope::tensorflow {

/// The source of a V1 slice, whose `count` elements are the value field of the Tensor message at `tensor`,
/// inside `block`. Reads at most the field's header.
SourcePtr v1_source(OpenFiles& files, const TableBlock& block, const Extent& tensor, DType dtype,
                    std::uint64_t count);

}  // namespace ckptscope::tensorflow
