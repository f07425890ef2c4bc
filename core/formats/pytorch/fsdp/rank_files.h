#pragma once

#include "core/formats/pytorch/ranks/rank_save.h"

namespace ckptscope::pytorch::fsdp {

/// Whether the folder has files such as `model_world_size_8_rank_0.pt`.
bool has_rank_files(const Storage& storage, const std::string& folder);

bool has_optimizer_files(const Storage& storage, const std::string& folder);

/// Why a rank would fail to load its files, as a phrase for a message.
std::optional<std::string> flaw_in_ranks(const Storage& storage, const std::string& folder);

/// Joins the DTensors of the ranks' files in `folder`, and names the optimizer's state after its weights.
void read_rank_files(const std::string& folder, RankSave& save);

}  // namespace ckptscope::pytorch::fsdp
