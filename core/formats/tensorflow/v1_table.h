#pragma once

#include <vector>

#include "core/codec/sorted_table.h"
#include "core/codec/wire.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::tensorflow {

/// What one V1 file holds. A partitioned variable has only the pieces that are in this file.
struct V1Table {
    std::vector<Variable> variables;
    std::vector<Checksum> checksums;
    Slicings slicings;
    Findings findings;
};

/// Whether the file starts as a V1 table does, though its end may be lost.
bool is_v1_table(const FilePtr& file);

/// Walks the entries and skips the values. Throws if even the list of tensors cannot be read.
V1Table read_v1_table(const FilePtr& file, JobContext& job);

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
