#pragma once

#include "core/formats/pytorch/torch_file.h"
#include "core/model/edit/new_file.h"

// Which bytes of its storages a pickle refers to. Tensors may share a storage, and the values of a tensor
// that is left out must not remain in it.
namespace ckptscope::pytorch {

/// The bytes of a storage that one tensor uses: a contiguous run, repeated along each axis.
struct StorageUse {
    struct Axis {
        std::uint64_t length = 0;
        std::uint64_t stride = 0;
    };

    std::uint64_t offset = 0;
    std::uint64_t run = 0;
    /// The longest stride comes first.
    std::vector<Axis> axes;
    /// The offset after its last byte.
    std::uint64_t end = 0;
};

/// Keyed by the storage's key, and then by the value that refers to it: the arguments of a tensor's call.
using StorageUses = std::map<std::string, std::map<Id, StorageUse>>;

/// Covers all that is reachable from the root, listed or not. An unknown reference uses its whole storage.
StorageUses storage_uses(const Pickle& pickle);

/// The same storage, with zeros in every byte that none of `uses` covers.
NewFile with_unused_bytes_zeroed(NewFile storage, std::map<Id, StorageUse> uses);

}  // namespace ckptscope::pytorch
