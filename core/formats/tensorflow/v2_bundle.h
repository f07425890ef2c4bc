#pragma once

#include <bit>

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

/// A tensor whose checksum is over decoded data, and not over its bytes in the file.
struct StoredTensor {
    Extent extent;
    std::uint64_t count = 0;
    /// The plain CRC, without TensorFlow's masking.
    std::uint32_t crc = 0;
    std::endian order = std::endian::little;
    /// A variant can be checked but not read. Any other tensor holds strings.
    bool is_variant = false;
};

SourcePtr encoded_source(StoredTensor tensor);
/// Null unless it is an `encoded_source`.
const StoredTensor* encoded_tensor(const Source& source);

/// A string's length enters the checksums as a fixed-width number, and not as the varint that is stored.
std::uint32_t add_string_length(std::uint32_t crc, std::uint64_t length, std::endian order);

}  // namespace ckptscope::tensorflow
