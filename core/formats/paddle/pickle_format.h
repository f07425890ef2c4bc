#pragma once

#include "core/formats/format.h"
#include "core/formats/paddle/pickle_writer.h"

namespace ckptscope::paddle {

/// What `paddle.save` writes, under any name: one pickle with NumPy arrays in it.
class PickleFormat final : public Format {
public:
    FormatInfo info() const override { return kPickleInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    Checkpoint with_parts(const Storage& storage, Checkpoint main, JobContext& job) const override;
    const FormatWriter* writer() const override { return &writer_; }

private:
    PickleWriter writer_;
};

}  // namespace ckptscope::paddle
