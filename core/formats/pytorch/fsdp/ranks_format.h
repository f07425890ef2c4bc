#pragma once

#include "core/formats/pytorch/ranks/rank_format.h"

namespace ckptscope::pytorch::fsdp {

inline constexpr FormatInfo kRanksInfo{.id = "torch-ranks",
                                       .title = "PyTorch rank files",
                                       .scope_separator = '.',
                                       .has_checksums = true,
                                       .shard_noun = "file",
                                       .framework = "verl",
                                       .has_state_dicts = true,
                                       .has_fixed_layout = true};

inline constexpr std::string_view kActorName = "actor";
inline constexpr std::string_view kCriticName = "critic";

/// The state dicts that each rank of FSDP saves by itself, as under verl. A step's folder opens as its actor,
/// and its critic is another part of the save.
class RanksFormat final : public RankFormat {
public:
    FormatInfo info() const override { return kRanksInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    Checkpoint with_parts(const Storage& storage, Checkpoint main, JobContext& job) const override;
};

/// The folder of the main model's files: the save's own, or its actor's.
std::optional<std::string> folder_of_ranks(const Storage& storage, const std::string& save);

}  // namespace ckptscope::pytorch::fsdp
