#pragma once

#include "core/formats/orbax/item.h"
#include "core/formats/orbax/msgpack.h"
#include "core/formats/script_layout.h"
#include "core/formats/writable_format.h"

namespace ckptscope::orbax {

inline constexpr FormatInfo kOrbaxInfo{.id = "orbax",
                                       .title = "Orbax",
                                       .scope_separator = '.',
                                       .shard_noun = "file",
                                       .framework = "JAX",
                                       .has_outputs_last = true};
inline constexpr FormatInfo kMsgpackInfo{.id = "flax-msgpack",
                                         .title = "Flax msgpack",
                                         .scope_separator = '.',
                                         .shard_noun = "file",
                                         .framework = "JAX",
                                         .has_outputs_last = true};

struct OrbaxOrigin : Origin {
    std::vector<TreeItem> items;
};

/// A step with its items, or one item.
class OrbaxFormat final : public WritableFormat {
public:
    FormatInfo info() const override { return kOrbaxInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    bool writes_a_folder() const override { return true; }
    /// An item that changes is written with a folder for each array, which Orbax reads as well as OCDBT.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

/// The files of `flax.serialization.to_bytes`.
class MsgpackFormat final : public WritableFormat {
public:
    FormatInfo info() const override { return kMsgpackInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

/// The steps of a `CheckpointManager`, or the folders of `flax.training.checkpoints`.
std::shared_ptr<const RunLayout> manager_layout();
/// The msgpack files of `flax.training.checkpoints`.
std::shared_ptr<const RunLayout> flax_layout();
/// `.msgpack` files that a script names.
ScriptRules msgpack_rules();

}  // namespace ckptscope::orbax
