#pragma once

#include "core/formats/tensorflow/file_names.h"
#include "core/formats/writable_format.h"

namespace ckptscope::tensorflow {

/// What the Save and SaveSlices ops write: one table `P`, or the tables `P-00000-of-0000N`. The path of a
/// sharded save is its filespec, `P-?????-of-0000N`.
class V1Format final : public WritableFormat {
public:
    FormatInfo info() const override {
        return {.id = kV1Id,
                .title = "TensorFlow V1",
                .has_checksums = true,
                .framework = kFramework,
                .partitions_tables = true,
                .has_outputs_last = true,
                .is_shardable = true};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    /// Writes one table, or a table for each shard. A slice is one table value, and so is held in memory.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

/// The tensor bundle: `P.index` and `P.data-00000-of-0000N`, alone or inside a SavedModel.
class V2Format : public WritableFormat {
public:
    FormatInfo info() const override {
        return {.id = "tf-v2",
                .title = "TensorFlow V2",
                .has_checksums = true,
                .framework = kFramework,
                .partitions_tables = true,
                .has_outputs_last = true,
                .is_shardable = true};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    /// Writes a little-endian bundle: the data files, then the index.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::tensorflow
