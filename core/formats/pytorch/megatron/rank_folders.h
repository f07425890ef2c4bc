#pragma once

#include "core/formats/pytorch/ranks/rank_save.h"

namespace ckptscope::pytorch::megatron {

/// Whether the folder has the `mp_rank_*` folders of `--ckpt-format torch`.
bool has_rank_folders(const Storage& storage, const std::string& folder);

/// Why Megatron would fail to load those, as a phrase for a message.
std::optional<std::string> flaw_in_rank_folders(const Storage& storage, const std::string& folder,
                                                JobContext& job);

/// Joins the tensor ranks and the stages into whole variables, with the model's own layer numbers.
void read_rank_folders(RankSave& save);

}  // namespace ckptscope::pytorch::megatron
