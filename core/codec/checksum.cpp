#include "core/codec/checksum.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/codec/crc32c.h"

namespace ckptscope {

Error Checksum::mismatch() const {
    return {Error::Kind::Damaged,
            {.file = extent.file->path(),
             .offset = extent.offset,
             .cause = fmt::format("the checksum of the {} at offset {} does not match",
                                  count_of(extent.length, "byte"), grouped(extent.offset))}};
}

std::uint32_t ExtentSummer::sum(const Extent& extent, OpenFiles& files, const Progress& progress,
                                std::uint32_t so_far) {
    constexpr std::uint64_t kBufferBytes = std::uint64_t{256} * 1024;  // Stays in the core's cache.
    require_present(extent);
    // Some AMD processors copy several times slower to an address that is 16 bytes past a page, as malloc's
    // are.
    constexpr std::size_t kAlignment = 64;
    buffer_.resize(std::max(buffer_.size(), std::min(extent.length, kBufferBytes) + kAlignment));
    const MutableBytes aligned =
        std::span(buffer_).subspan(-reinterpret_cast<std::uintptr_t>(buffer_.data()) % kAlignment);
    for (std::uint64_t done = 0; done < extent.length; done += kBufferBytes) {
        progress.throw_if_cancelled();
        const MutableBytes part = aligned.first(std::min(kBufferBytes, extent.length - done));
        files.read(extent.file, extent.offset + done, part);
        so_far = crc32c(part, so_far);
    }
    return so_far;
}

}  // namespace ckptscope
