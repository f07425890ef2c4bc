#pragma once

#include "core/formats/format_writer.h"
#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/roles.h"
#include "core/formats/pytorch/safetensors_file.h"

namespace ckptscope::pytorch {

enum class Encoding : std::uint8_t { Safetensors, Torch };

FormatInfo info_of(Encoding encoding);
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

/// Writes one file, or shards and their index. Under a name without a suffix they go into a folder, together
/// with what lies beside the base's weights.
class WeightsWriter final : public FormatWriter {
public:
    explicit WeightsWriter(Encoding encoding) : encoding_(encoding) {}

    bool writes_a_folder() const override { return encoding_ == Encoding::Safetensors; }
    bool copies_parts(const Checkpoint& base, const std::string& path) const override;
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;

private:
    Encoding encoding_;
};

}  // namespace ckptscope::pytorch
