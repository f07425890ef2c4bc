#pragma once

#include <map>

#include "core/codec/tar.h"
#include "core/formats/format_writer.h"

namespace ckptscope::paddle {

inline constexpr FormatInfo kTarInfo{.id = "paddle-tar",
                                     .title = "Paddle v2 tar",
                                     .scope_separator = '.',
                                     .shard_noun = "file",
                                     .framework = "Paddle v2"};

struct TarOrigin final : Origin {
    /// The file on the disk, which may be gzipped.
    FilePtr stored;
    /// By the variable's name, with the learning rates and all else that we do not read. Empty if corrupt.
    std::map<std::string, std::string> configs;
    /// By the variable's name, the header block of its values, which has their mode, owner and time.
    std::map<std::string, Extent> headers;
    /// Members that do not belong to any parameter.
    std::vector<TarEntry> others;
};

/// What the v2 API saves: for each parameter a parameter file `NAME`, and its config as `NAME.protobuf`.
class TarFormat final : public FormatWriter {
public:
    FormatInfo info() const override { return kTarInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    /// The tar is gzipped if its name or the file that it replaces is.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::paddle
