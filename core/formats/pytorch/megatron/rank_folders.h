#pragma once

#include "core/formats/pytorch/ranks/rank_save.h"
#include "core/model/run/run.h"

namespace ckptscope::pytorch::megatron {

/// Whether the folder has the `mp_rank_*` folders of `--ckpt-format torch`.
bool has_rank_folders(const Storage& storage, const std::string& folder);

/// Finds out whether they are all there, and have optimizer state.
void examine_rank_folders(const Storage& storage, Save& save, JobContext& job);

/// Joins the tensor ranks and the stages into whole variables, with the model's own layer numbers.
void read_rank_folders(RankSave& save);

}  // namespace ckptscope::pytorch::megatron
