#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::paddle {

inline constexpr FormatInfo kFluidInfo{.id = "paddle-fluid",
                                       .title = "Paddle Fluid",
                                       .scope_separator = '.',
                                       .shard_noun = "file",
                                       .framework = "Paddle Fluid"};

/// Fluid's tensors, one per file or all in one file, with or without a program. The path is a folder, a tar
/// of a folder, or an export's `.pdiparams`.
class FluidFormat final : public FormatWriter {
public:
    FormatInfo info() const override { return kFluidInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    bool writes_a_folder() const override { return true; }
    /// Writes a Fluid model in its existing layout, with new values and an unchanged program. The output is a
    /// folder, unless the path ends in `.pdiparams` or is the file that is being replaced.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::paddle
