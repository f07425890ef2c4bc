#pragma once

#include <map>
#include <set>

#include "core/codec/checksum.h"

namespace ckptscope {

class Source;

/// What reading has shown in passing, so that checking the sources afterwards need not read them again.
class DeferredChecks final : public ReadObserver {
public:
    /// A stretch of a checksum's extent.
    struct Part {
        std::uint64_t skip = 0;
        std::uint64_t length = 0;
        /// Nothing if it has not been read.
        std::optional<std::uint32_t> crc;
    };

    /// From now on, whatever is read under this checksum is summed.
    void watch(const Checksum& checksum);
    void on_read(const File& file, std::uint64_t offset, Bytes bytes) override;
    /// Takes over what another thread has found.
    void merge(DeferredChecks& other);

    /// The checksum's whole extent, in order. No unread part is longer than `most_unread`.
    std::vector<Part> parts_of(const Checksum& checksum, std::uint64_t most_unread) const;

    /// The sources that were decoded to their end without an error.
    std::set<const Source*> decoded;
    /// The sources that `Checksums::Check` would have checked. It may have repeats.
    std::vector<const Source*> due;

private:
    struct Watched {
        /// Keeps the file, so that no other gets its address.
        Extent extent;
        Crc kind = Crc::Castagnoli;
        std::vector<Part> parts;
    };

    std::map<std::pair<const File*, std::uint64_t>, Watched> watched_;
    std::size_t part_count_ = 0;
};

}  // namespace ckptscope
