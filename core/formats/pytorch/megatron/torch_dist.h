#pragma once

#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/ranks/rank_save.h"
#include "core/model/run/run.h"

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

/// Finds out whether it is complete, and has optimizer state. It may be a Distributed Checkpoint of another
/// kind.
void examine_torch_dist(const Storage& storage, Save& save, JobContext& job);

/// Lists each layer by itself, and each slot in its weight's shape.
void read_torch_dist(RankSave& save);

/// Whether a stored tensor or plain value belongs to the optimizer.
bool is_of_the_optimizer(std::string_view key);

}  // namespace ckptscope::pytorch::megatron
