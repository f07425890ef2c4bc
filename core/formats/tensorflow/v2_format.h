#pragma once

#include "core/formats/format_writer.h"
#include "core/formats/tensorflow/file_names.h"

namespace ckptscope::tensorflow {

/// The tensor bundle: `P.index` and `P.data-00000-of-0000N`, alone or inside a SavedModel.
class V2Format : public FormatWriter {
public:
    FormatInfo info() const override {
        return {.id = "tf-v2",
                .title = "TensorFlow V2",
                .has_checksums = true,
                .framework = kFramework,
                .partitions_tables = true};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    /// Writes a little-endian bundle: the data files, then the index.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::tensorflow
