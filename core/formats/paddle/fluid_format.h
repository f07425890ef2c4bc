#pragma once

#include "core/formats/format.h"
#include "core/formats/paddle/fluid_writer.h"

namespace ckptscope::paddle {

/// Fluid's tensors, one per file or all in one file, with or without a program. The path is a folder, a tar
/// of a folder, or an export's `.pdiparams`.
class FluidFormat final : public Format {
public:
    FormatInfo info() const override { return kFluidInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    const FormatWriter* writer() const override { return &writer_; }

private:
    FluidWriter writer_;
};

}  // namespace ckptscope::paddle
