#pragma once

#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/roles.h"
#include "core/formats/pytorch/safetensors_file.h"
#include "core/formats/writable_format.h"

namespace ckptscope::pytorch {

enum class Encoding : std::uint8_t { Safetensors, Torch };

/// Whether this is the name of a weights file (in either encoding) or of an index, and not of a folder.
bool has_weights_suffix(std::string_view name);

struct WeightsOrigin : Origin {
    /// The path of the file, or of the index.
    std::string weights;
    std::optional<ShardIndex> index;
    SafetensorsFile::Metadata metadata;
    StateLayout layout;
    bool has_trainer_state = false;
};

/// Files of safetensors, or of `torch.save`: alone, as the shards of an index, or in a model's folder.
class WeightsFormat final : public WritableFormat {
public:
    explicit WeightsFormat(Encoding encoding) : encoding_(encoding) {}

    FormatInfo info() const override;
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    Checkpoint decoded(const Storage& storage, Checkpoint stored, JobContext& job) const override;
    Checkpoint with_parts(const Storage& storage, Checkpoint main, JobContext& job) const override;
    bool writes_a_folder() const override { return encoding_ == Encoding::Safetensors; }
    bool copies_parts(const Checkpoint& base, const std::string& path) const override;
    /// Writes one file, or shards and their index. Under a name without a suffix they go into a folder,
    /// together with what lies beside the base's weights.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;

private:
    Encoding encoding_;
};

/// Prefers a file's contents to its name. For a failed download, only the name is available.
std::optional<Encoding> encoding_of(const Storage& storage, const std::string& path);

/// Whether a file of either encoding, identified by its name, is truncated. Reads no more than a header.
bool is_cut_short(const FilePtr& file);

}  // namespace ckptscope::pytorch
