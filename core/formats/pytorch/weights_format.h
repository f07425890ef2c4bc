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

/// A file's contents say more than its name, which is all that a failed download has.
std::optional<Encoding> encoding_of(const Storage& storage, const std::string& path);

/// Whether a file of either encoding, told by its name, ends before it should. It reads no more than a
/// header.
bool is_cut_short(const FilePtr& file);

}  // namespace ckptscope::pytorch
