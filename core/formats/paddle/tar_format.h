#pragma once

#include "core/formats/format.h"
#include "core/formats/paddle/tar_writer.h"

namespace ckptscope::paddle {

/// What the v2 API saves: for each parameter a parameter file `NAME`, and its config as `NAME.protobuf`.
class TarFormat final : public Format {
public:
    FormatInfo info() const override { return kTarInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    const FormatWriter* writer() const override { return &writer_; }

private:
    TarWriter writer_;
};

}  // namespace ckptscope::paddle
