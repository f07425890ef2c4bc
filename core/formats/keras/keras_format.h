#pragma once

#include "core/codec/zip.h"
#include "core/formats/keras/hdf5.h"
#include "core/formats/script_layout.h"
#include "core/formats/writable_format.h"

namespace ckptscope::keras {

inline constexpr FormatInfo kKerasInfo{
    .id = "keras", .title = "Keras", .shard_noun = "file", .framework = "Keras", .has_outputs_last = true};

inline constexpr std::string_view kWeightsSuffix = ".weights.h5";
inline constexpr std::string_view kIndexSuffix = ".weights.json";
inline constexpr std::string_view kModelSuffix = ".keras";
/// The weights within a `.keras` file.
inline constexpr std::string_view kWeightsMember = "model.weights.h5";

struct KerasOrigin : Origin {
    enum class Container : std::uint8_t { Weights, Shards, Model, Legacy };

    Container container = Container::Weights;
    /// For shards, the groups of them all.
    hdf5::Object root;
    /// The members of a `.keras` file.
    std::vector<ZipMember> members;
    /// The text of the shards' index.
    std::string index;
};

/// `.keras`, `.weights.h5` with or without shards, and the `.h5` of Keras 2.
class KerasFormat final : public WritableFormat {
public:
    FormatInfo info() const override { return kKerasInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    /// Only a Keras file can be the base, since it says where each weight goes.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

/// The name that Keras gives shard `number` of the index `name`.
std::string shard_name(std::string_view name, std::uint64_t number);
/// The path of the index that a file of this name would be a shard of.
std::optional<std::string> index_path_for(const std::string& path);
/// The paths of the shards that an index names. Throws if it names none.
std::vector<std::string> shards_named_in(const FilePtr& index);
/// Whether a zip or an HDF5 file is truncated. Reads no more than its ends.
bool is_cut_short(const FilePtr& file);

/// The path of the file with the epoch, if `BackupAndRestore` has written these weights.
std::optional<std::string> backup_metadata_of(const Storage& storage, const std::string& weights);
/// The folder of `BackupAndRestore`.
std::shared_ptr<const RunLayout> backup_layout();
/// The files of `ModelCheckpoint`, or of a script.
ScriptRules checkpoint_rules();

}  // namespace ckptscope::keras
