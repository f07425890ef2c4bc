#pragma once

#include "core/base/path.h"
#include "core/formats/pytorch/dcp_metadata.h"
#include "core/formats/pytorch/plain_counters.h"
#include "core/formats/writable_format.h"

namespace ckptscope::pytorch {

inline constexpr FormatInfo kDcpInfo{.id = "torch-dcp",
                                     .title = "PyTorch Distributed Checkpoint",
                                     .scope_separator = '.',
                                     .has_checksums = true,
                                     .framework = "PyTorch DCP",
                                     .has_state_dicts = true,
                                     .is_shardable = true};

struct DcpOrigin : Origin {
    FilePtr metadata;
    /// The items that are not tensors, by their names.
    std::map<std::string, Extent> plain_items;
    Counters counters;
    bool has_trainer_state = false;

    /// In an FSDP save, this is a subfolder of the checkpoint's path.
    std::string folder() const { return parent_path(metadata->path()); }
};

/// What `torch.distributed.checkpoint.save` writes: a folder with an index and a file of chunks for each
/// rank.
class DcpFormat final : public WritableFormat {
public:
    FormatInfo info() const override { return kDcpInfo; }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    Checkpoint with_parts(const Storage& storage, Checkpoint main, JobContext& job) const override;
    bool writes_a_folder() const override { return true; }
    bool copies_parts(const Checkpoint& base, const std::string& /*path*/) const override {
        return base.format.id == kDcpInfo.id;
    }
    void prepare_merge(const Checkpoint& base, Edits& edits, Remarks& remarks) const override;
    /// Keeps the chunks, their files and the plain items. PyTorch reshards on load for any number of ranks.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

/// Whether the folder has the files of a Distributed Checkpoint, complete or not.
bool is_dcp_folder(const Storage& storage, const std::string& folder);

/// Why `dcp.load` would fail on the folder, as a phrase for a message. It reads only the index, which `index`
/// gets if it is not null.
std::optional<std::string> flaw_in_dcp(const Storage& storage, const std::string& folder, JobContext& job,
                                       DcpMetadata* index = nullptr);

/// The same for the Distributed Checkpoints that accelerate puts into a save's folder.
std::optional<std::string> flaw_in_fsdp_save(const Storage& storage, const std::string& folder,
                                             JobContext& job);

/// The rank that wrote a data file: 3 for `__3_0.distcp`.
std::optional<std::uint64_t> rank_of_dcp_file(std::string_view name);

struct DcpContents {
    DcpMetadata metadata;
    DcpOrigin origin;
};

/// Adds the tensors, files and plain values to `checkpoint`, under their stored names and unsorted.
DcpContents read_dcp(const Storage& storage, const std::string& folder, Checkpoint& checkpoint,
                     JobContext& job);

}  // namespace ckptscope::pytorch
