#pragma once

#include "core/formats/writable_format.h"

namespace ckptscope::numpy {

inline constexpr FormatInfo kNpzInfo{.id = "npz",
                                     .title = "NumPy archive",
                                     .scope_separator = '.',
                                     .shard_noun = "file",
                                     .framework = "NumPy"};

/// What `numpy.savez` and `numpy.save` write.
class NpzFormat final : public WritableFormat {
public:
    FormatInfo info() const override { return kNpzInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    /// Writes a zip of arrays, or bare arrays if the name ends in `.npy` or such a file is being replaced.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::numpy
