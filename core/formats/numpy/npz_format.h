#pragma once

#include "core/formats/format.h"
#include "core/formats/format_writer.h"

namespace ckptscope::numpy {

inline constexpr FormatInfo kNpzInfo{.id = "npz",
                                     .title = "NumPy archive",
                                     .scope_separator = '.',
                                     .shard_noun = "file",
                                     .framework = "NumPy"};

/// Writes a zip of arrays, or bare arrays if the name ends in `.npy` or such a file is being replaced.
class NpzWriter final : public FormatWriter {
public:
    bool writes_a_folder() const override { return false; }
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

/// What `numpy.savez` and `numpy.save` write.
class NpzFormat final : public Format {
public:
    FormatInfo info() const override { return kNpzInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    const FormatWriter* writer() const override { return &writer_; }

private:
    NpzWriter writer_;
};

}  // namespace ckptscope::numpy
