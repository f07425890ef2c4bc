#pragma once

#include <vector>

#include "core/formats/tensorflow/slicings.h"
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

}  // namespace ckptscope::tensorflow
