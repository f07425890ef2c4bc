#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::paddle {

inline constexpr FormatInfo kFluidInfo{.id = "paddle-fluid",
                                       .title = "Paddle Fluid",
                                       .scope_separator = '.',
                                       .shard_noun = "file",
                                       .framework = "Paddle Fluid"};

/// Writes a Fluid model in its existing layout, with new values and an unchanged program. The output is a
/// folder, unless the path ends in `.pdiparams` or is the file that is being replaced.
class FluidWriter final : public FormatWriter {
public:
    bool writes_a_folder() const override { return true; }
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::paddle
