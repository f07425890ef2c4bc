#pragma once

#include "core/formats/format.h"

namespace ckptscope::tensorflow {

/// The tensor bundle: `P.index` and `P.data-00000-of-0000N`, alone or inside a SavedModel.
class V2Format final : public Format {
public:
    FormatInfo info() const override {
        return {.id = "tf-v2", .title = "TensorFlow V2", .has_checksums = true};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, Progress& progress) const override;
};

}  // namespace ckptscope::tensorflow
