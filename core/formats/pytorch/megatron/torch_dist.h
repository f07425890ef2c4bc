#pragma once

#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/ranks/rank_save.h"

namespace ckptscope::pytorch::megatron {

inline constexpr std::string_view kBackendName = "metadata.json";
inline constexpr std::string_view kCommonName = "common.pt";
/// Newer releases keep the contents of `common.pt` in an item of this name.
inline constexpr std::string_view kCommonItem = "common_state/";

struct TorchDistOrigin : RankOrigin {
    FilePtr metadata;
};

/// Whether the folder is a Distributed Checkpoint that Megatron has written, or begun.
bool is_torch_dist(const Storage& storage, const std::string& folder);

/// Why Megatron would fail to load it, as a phrase for a message. Nothing for a complete Distributed
/// Checkpoint of another kind.
std::optional<std::string> flaw_in_torch_dist(const Storage& storage, const std::string& folder,
                                              JobContext& job);

/// Lists each layer by itself, and each slot in its weight's shape.
void read_torch_dist(RankSave& save);

/// Whether a stored tensor or plain value belongs to the optimizer.
bool is_of_the_optimizer(std::string_view key);

}  // namespace ckptscope::pytorch::megatron
