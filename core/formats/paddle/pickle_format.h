#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::paddle {

inline constexpr FormatInfo kPickleInfo{.id = "paddle-pickle",
                                        .title = "Paddle pickle",
                                        .scope_separator = '.',
                                        .shard_noun = "file",
                                        .framework = "Paddle pickle"};

/// What `paddle.save` writes, under any name: one pickle with NumPy arrays in it.
class PickleFormat final : public FormatWriter {
public:
    FormatInfo info() const override { return kPickleInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    Checkpoint with_parts(const Storage& storage, Checkpoint main, JobContext& job) const override;
    bool copies_parts(const Checkpoint& base, const std::string& /*path*/) const override {
        return base.format.id == kPickleInfo.id;
    }
    /// Rewrites a pickle base with its edits, and writes any other base as a flat state dict. The `.pdopt`
    /// and other companion files of a `.pdparams` are copied.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::paddle
