#pragma once

#include <bit>

#include "core/model/source/source.h"

// The V2 tensors whose checksum is over decoded data, and not over their bytes in the file.
namespace ckptscope::tensorflow {

struct StoredTensor {
    Extent extent;
    std::uint64_t count = 0;
    /// Unmasked.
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
