#pragma once

#include "core/codec/sorted_table.h"
#include "core/codec/wire.h"
#include "core/model/source/source.h"

namespace ckptscope::tensorflow {

/// Where a Tensor message keeps values of one dtype, and how one number is written there.
struct ValueField {
    std::uint64_t number = 0;
    WireType type = WireType::Varint;

    bool is_raw() const { return type == WireType::Fixed32 || type == WireType::Fixed64; }
};

ValueField value_field_of(DType dtype);

/// The source of a V1 slice, whose `count` elements are the value field of the Tensor message at `tensor`,
/// inside `block`. Reads at most the field's header.
SourcePtr v1_source(OpenFiles& files, const TableBlock& block, const Extent& tensor, DType dtype,
                    std::uint64_t count);

}  // namespace ckptscope::tensorflow
