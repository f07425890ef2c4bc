#include "core/formats/pytorch/megatron/megatron_format.h"

#include "core/formats/pytorch/megatron/buckets.h"
#include "core/formats/pytorch/megatron/rank_folders.h"
#include "core/formats/pytorch/megatron/torch_dist_writer.h"

namespace ckptscope::pytorch::megatron {

std::optional<std::string> MegatronFormat::locate(const Storage& storage, const std::string& path) const {
    const std::string_view name = base_name(path);
    if (!storage.is_folder(path)) {
        const bool is_a_part =
            (name == kDcpMetadataName || name == kBackendName || name.ends_with(kDcpDataSuffix)) &&
            storage.is_file(path);
        return is_a_part && is_torch_dist(storage, parent_path(path)) ? std::optional(parent_path(path))
                                                                      : std::nullopt;
    }
    const std::string folder = name.starts_with("mp_rank_") ? parent_path(path) : path;
    return has_rank_folders(storage, folder) || is_torch_dist(storage, folder) ? std::optional(folder)
                                                                               : std::nullopt;
}

Checkpoint MegatronFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    checkpoint.resuming_without_masters =
        "Without its optimizer state, Megatron resumes only with --no-load-optim, and starts the moments "
        "afresh.";
    RankSave save(storage, checkpoint, job);
    has_rank_folders(storage, path) ? read_rank_folders(save) : read_torch_dist(save);
    return checkpoint;
}

CheckpointPtr MegatronFormat::with_state_placed(const Checkpoint& save, const Checkpoint& guide,
                                                JobContext& job) const {
    return with_buckets_split(save, guide, job);
}

void MegatronFormat::rewrite(RankEdit& edit, OutputFiles& output) const {
    const auto* origin = dynamic_cast<const TorchDistOrigin*>(edit.resolved().base->origin.get());
    origin != nullptr ? rewrite_torch_dist(edit, *origin, output.files) : edit.apply_to(output.files);
}

}  // namespace ckptscope::pytorch::megatron
