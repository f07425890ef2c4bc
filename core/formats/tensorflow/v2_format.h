#pragma once

#include "core/formats/format.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/v2_writer.h"

namespace ckptscope::tensorflow {

/// The tensor bundle: `P.index` and `P.data-00000-of-0000N`, alone or inside a SavedModel.
class V2Format : public Format {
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
    const FormatWriter* writer() const override { return &writer_; }

private:
    V2Writer writer_;
};

}  // namespace ckptscope::tensorflow
