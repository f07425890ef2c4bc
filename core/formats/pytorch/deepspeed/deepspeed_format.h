#pragma once

#include "core/formats/pytorch/ranks/rank_format.h"

namespace ckptscope::pytorch::deepspeed {

inline constexpr FormatInfo kDeepSpeedInfo{.id = "deepspeed",
                                           .title = "DeepSpeed",
                                           .scope_separator = '.',
                                           .has_checksums = true,
                                           .shard_noun = "file",
                                           .framework = "PyTorch",
                                           .has_fixed_layout = true};

/// A tag of ZeRO, of a pipeline or of a universal checkpoint, alone or inside a trainer's save. A trained
/// parameter's variable is its float32 master.
class DeepSpeedFormat final : public RankFormat {
public:
    FormatInfo info() const override { return kDeepSpeedInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    void prepare_merge(const Checkpoint& base, Edits& edits, Remarks& remarks) const override;

protected:
    bool can_leave_out_optimizer() const override { return false; }
    void rewrite(RankEdit& edit, OutputFiles& output) const override;
};

/// For a change that `latest_universal`, which names this tag, does not follow.
std::string universal_warning(std::string_view tag);

/// Why DeepSpeed would fail to load a tag, or a trainer's save that has one, as a phrase for a message.
std::optional<std::string> flaw_in_save(const Storage& storage, const std::string& folder, JobContext& job);

}  // namespace ckptscope::pytorch::deepspeed
