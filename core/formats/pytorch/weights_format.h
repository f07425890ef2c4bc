#pragma once

#include "core/formats/format.h"
#include "core/formats/pytorch/weights_writer.h"

namespace ckptscope::pytorch {

/// Files of safetensors, or of `torch.save`: alone, as the shards of an index, or in a model's folder.
class WeightsFormat final : public Format {
public:
    explicit WeightsFormat(Encoding encoding) : encoding_(encoding), writer_(encoding) {}

    FormatInfo info() const override { return info_of(encoding_); }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    Checkpoint with_parts(const Storage& storage, Checkpoint main, JobContext& job) const override;
    const FormatWriter* writer() const override { return &writer_; }

private:
    Encoding encoding_;
    WeightsWriter writer_;
};

/// Prefers a file's contents to its name. For a failed download, only the name is available.
std::optional<Encoding> encoding_of(const Storage& storage, const std::string& path);

/// Whether a file of either encoding, identified by its name, is truncated. Reads no more than a header.
bool is_cut_short(const FilePtr& file);

}  // namespace ckptscope::pytorch
