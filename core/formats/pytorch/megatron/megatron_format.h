#pragma once

#include "core/formats/pytorch/ranks/rank_format.h"

namespace ckptscope::pytorch::megatron {

inline constexpr FormatInfo kMegatronInfo{.id = "megatron",
                                          .title = "Megatron",
                                          .scope_separator = '.',
                                          .has_checksums = true,
                                          .shard_noun = "file",
                                          .framework = "Megatron",
                                          .has_fixed_layout = true};

/// A save of Megatron-LM: a file for each tensor rank and stage, or `torch_dist`. A weight's float32 master
/// is its slot `fp32_param`.
class MegatronFormat final : public RankFormat {
public:
    FormatInfo info() const override { return kMegatronInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    CheckpointPtr with_state_placed(const Checkpoint& save, const Checkpoint& guide,
                                    JobContext& job) const override;

protected:
    void rewrite(RankEdit& edit, OutputFiles& output) const override;
};

}  // namespace ckptscope::pytorch::megatron
