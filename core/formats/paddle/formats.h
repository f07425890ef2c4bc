#pragma once

#include <map>

#include "core/codec/tar.h"
#include "core/formats/paddle/pass_name.h"
#include "core/formats/writable_format.h"

namespace ckptscope::paddle {

/// A folder that the Paddle trainer saved: one file for each parameter, `done`, `path.txt` and configs.
class PassFormat final : public WritableFormat {
public:
    FormatInfo info() const override {
        return {.id = kPassId,
                .title = "Paddle pass",
                .scope_separator = '.',
                .shard_noun = "file",
                .framework = kFramework};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    bool writes_a_folder() const override { return true; }
    /// Writes the parameters, any server files, the base's companion files, and `done` last. A parameter
    /// whose values come from a stored file is a byte-for-byte copy of that file.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

inline constexpr FormatInfo kTarInfo{.id = "paddle-tar",
                                     .title = "Paddle v2 tar",
                                     .scope_separator = '.',
                                     .shard_noun = "file",
                                     .framework = "Paddle v2"};

struct TarOrigin final : Origin {
    /// The file on the disk, which may be gzipped.
    FilePtr stored;
    /// Each variable's stored config, by name, with unread fields such as learning rates. Empty if corrupt.
    std::map<std::string, std::string> configs;
    /// Each variable's tar header block, by name. It has the member's mode, owner and time.
    std::map<std::string, Extent> headers;
    /// Members that do not belong to any parameter.
    std::vector<TarEntry> others;
};

/// What the v2 API saves: for each parameter a parameter file `NAME`, and its config as `NAME.protobuf`.
class TarFormat final : public WritableFormat {
public:
    FormatInfo info() const override { return kTarInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    /// The tar is gzipped if its name or the file that it replaces is.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

inline constexpr FormatInfo kFluidInfo{.id = "paddle-fluid",
                                       .title = "Paddle Fluid",
                                       .scope_separator = '.',
                                       .shard_noun = "file",
                                       .framework = "Paddle Fluid"};

/// Fluid's tensors, one per file or all in one file, with or without a program. The path is a folder, a tar
/// of a folder, or an export's `.pdiparams`.
class FluidFormat final : public WritableFormat {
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

inline constexpr FormatInfo kPickleInfo{.id = "paddle-pickle",
                                        .title = "Paddle pickle",
                                        .scope_separator = '.',
                                        .shard_noun = "file",
                                        .framework = "Paddle pickle"};

/// What `paddle.save` writes, under any name: one pickle with NumPy arrays in it.
class PickleFormat final : public WritableFormat {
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

/// Gives variables their roles and groups by the names that Paddle's optimizers make, such as
/// `fc_0.w_0_moment1_0` for `fc_0.w_0`. The variables must be in their final order.
void mark_optimizer_state(Checkpoint& checkpoint);

}  // namespace ckptscope::paddle
