#include "core/codec/crc32c.h"

#include <isa-l/crc.h>

#include <algorithm>

#include "core/codec/checksum.h"

namespace ckptscope {

std::uint32_t crc32c(Bytes bytes, std::uint32_t so_far) {
    constexpr std::size_t kMostAtOnce = std::size_t{1} << 30U;  // ISA-L takes the length as an int.
    std::uint32_t state = ~so_far;
    while (!bytes.empty()) {
        const std::size_t count = std::min(bytes.size(), kMostAtOnce);
        // ISA-L does not write to its buffer; its signature only lacks the const.
        auto* data = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(bytes.data()));
        state = crc32_iscsi(data, static_cast<int>(count), state);
        bytes = bytes.subspan(count);
    }
    return ~state;
}

std::uint32_t crc32c_join(std::uint32_t first, std::uint32_t second, std::uint64_t second_length) {
    return crc_join(Crc::Castagnoli, first, second, second_length);
}

}  // namespace ckptscope
