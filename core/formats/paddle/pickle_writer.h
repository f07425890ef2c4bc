#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::paddle {

inline constexpr FormatInfo kPickleInfo{.id = "paddle-pickle",
                                        .title = "Paddle pickle",
                                        .scope_separator = '.',
                                        .shard_noun = "file",
                                        .framework = "Paddle pickle"};

/// Rewrites a pickle base with its edits, and writes any other base as a flat state dict. The `.pdopt` and
/// other companion files of a `.pdparams` are copied.
class PickleWriter final : public FormatWriter {
public:
    bool writes_a_folder() const override { return false; }
    bool copies_parts(const Checkpoint& base, const std::string& /*path*/) const override {
        return base.format.id == kPickleInfo.id;
    }
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::paddle
