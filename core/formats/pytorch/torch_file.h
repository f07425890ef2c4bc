#pragma once

#include <bit>
#include <map>

#include "core/codec/pickle.h"
#include "core/codec/zip.h"
#include "core/formats/pytorch/tensor_types.h"

namespace ckptscope::pytorch {

using pickle::Container;
using pickle::Id;
using pickle::kAbsent;
using pickle::Object;
using pickle::Pickle;

inline constexpr std::string_view kConstantsFolder = "constants/";

/// The description of a storage in a persistent id.
struct StorageId {
    std::string key;
    /// The byte type for an untyped storage, and null for an unknown class.
    const TensorType* type = nullptr;
    std::uint64_t count = 0;
    Id location = kAbsent;

    static std::optional<StorageId> at(const Pickle& pickle, Id id);

    /// Nullopt if the size is unknown or impossible.
    std::optional<std::uint64_t> bytes() const;
};

/// What `torch.save` writes: a pickle, and the storages that it refers to. The stream format from before
/// PyTorch 1.6 is converted to the form that it would have in a zip.
struct TorchFile {
    Pickle pickle{.protocol = 2};
    /// The storages, by key. In a truncated stream they may reach past the end.
    std::map<std::string, Blob> storages;
    /// The folder of all members of the zip.
    std::string folder = "archive";
    /// The remaining members, by their names in it.
    std::vector<ZipMember> others;
    /// The pickle's checksum.
    std::optional<Checksum> checksum;
    /// Bytes after a stream, for example when `torch.save` was called again on the open file.
    std::optional<Extent> tail;
    std::endian order = std::endian::little;
    bool is_stream = false;
    /// The zip has no directory, so the storages' offsets are only inferred.
    bool is_truncated = false;
    Findings findings;

    /// Throws if no pickle can be found.
    static TorchFile read(const Extent& extent, JobContext& job);

    /// TorchScript keeps the tensors that its code names in a second pickle. Nullopt for any other file. Its
    /// storages stay among `others` too.
    std::optional<TorchFile> script_constants(JobContext& job) const;
};

bool is_torch_file(const FilePtr& file);

}  // namespace ckptscope::pytorch
