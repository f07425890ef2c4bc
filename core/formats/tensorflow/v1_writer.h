#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::tensorflow {

/// Writes one table, or a table for each shard. A slice is one value of its table, and so is held in memory.
class V1Writer final : public FormatWriter {
public:
    bool writes_a_folder() const override { return false; }
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::tensorflow
