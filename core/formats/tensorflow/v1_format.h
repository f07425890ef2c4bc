#pragma once

#include "core/formats/format.h"

namespace ckptscope::tensorflow {

/// What the Save and SaveSlices ops write: one table `P`, or the tables `P-00000-of-0000N`. The path of a
/// sharded save is its filespec, `P-?????-of-0000N`.
class V1Format final : public Format {
public:
    FormatInfo info() const override {
        return {.id = "tf-v1", .title = "TensorFlow V1", .has_checksums = true};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, Progress& progress) const override;
};

}  // namespace ckptscope::tensorflow
