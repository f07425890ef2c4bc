#pragma once

#include <bit>
#include <string>

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::tensorflow {

struct BundleHeader {
    std::uint64_t shard_count = 0;
    std::endian order = std::endian::little;
};

/// Reads only the first block of an index. Throws if the header cannot be read.
BundleHeader read_bundle_header(const FilePtr& index);

/// Fills in the shards, variables and facts of the bundle whose prefix is `checkpoint.path`. A damaged block
/// loses only its own entries.
void read_bundle_index(const Storage& storage, const FilePtr& index, Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope::tensorflow
