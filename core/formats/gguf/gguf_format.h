#pragma once

#include "core/formats/gguf/gguf_file.h"
#include "core/formats/writable_format.h"

namespace ckptscope::gguf {

inline constexpr FormatInfo kGgufInfo{.id = "gguf",
                                      .title = "GGUF",
                                      .scope_separator = '.',
                                      .shard_noun = "file",
                                      .framework = "llama.cpp",
                                      .is_shardable = true};

struct GgufOrigin : Origin {
    /// The first file's, without its tensors. The other files of a split model have no metadata of their own.
    GgufFile header;

    std::shared_ptr<const Checkpoint> laid_out_like(const Checkpoint& own,
                                                    const Checkpoint& source) const override;
};

/// The name of one file of a split model: `STEM-00002-of-00003.gguf`.
struct SplitName {
    std::string stem;
    std::uint64_t count = 0;

    static std::optional<SplitName> parse(std::string_view path);
    /// `number` counts from 0.
    std::string file(std::uint64_t number) const;
};

/// llama.cpp's models, as one file or split into several.
class GgufFormat final : public WritableFormat {
public:
    FormatInfo info() const override { return kGgufInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    Checkpoint decoded(const Storage& storage, Checkpoint stored, JobContext& job) const override;
    /// The result is split if its name is that of a split file, or if the user has asked for shards.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::gguf
