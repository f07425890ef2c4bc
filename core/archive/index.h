#pragma once

#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "core/io/storage_writer.h"

namespace ckptscope::archive {

inline constexpr std::uint32_t kChunkBytes = 1U << 20U;
/// The limit on a chain of deltas: reading one chunk never decodes more chunks than this.
inline constexpr std::uint32_t kLongestChain = 16;

/// A byte range of a file, compressed as one unit. Chunk numbers are unique in the whole archive.
struct Chunk {
    std::uint32_t member = 0;
    std::uint32_t length = 0;
    /// The offset in its file.
    std::uint64_t offset = 0;
    /// Bytes per value (1, 2, 4 or 8), which is also the number of byte planes. See planes.h.
    std::uint32_t width = 1;
    /// An earlier chunk of the same length. This chunk may be stored as a delta against it.
    std::optional<std::uint32_t> base;
    /// The chunk's size in the archive, without the record header.
    std::uint32_t stored_length = 0;
    /// The offset of its record in the archive. 0 if there is no record.
    std::uint64_t place = 0;
};

/// A file, a folder or a link.
struct Member : Node {
    /// Relative to the archive's root, whose own name is empty.
    std::string name;
    std::uint32_t first_chunk = 0;
    std::uint32_t chunk_count = 0;
    /// The whole file's CRC. Unknown before packing, and in a truncated archive.
    std::optional<std::uint32_t> crc;

    bool is_file() const { return !is_folder && !is_link; }
    auto chunks() const { return std::views::iota(first_chunk, first_chunk + chunk_count); }
};

/// An archive's contents. The "catalog" is this index without the chunks' offsets in the archive.
struct Index {
    /// The root comes first, and each folder comes before its contents.
    std::vector<Member> members;
    /// The chunks of all files, file by file.
    std::vector<Chunk> chunks;

    /// Nullopt if the payload does not parse, or breaks a rule of the format.
    static std::optional<Index> parse(std::string_view payload);
    std::string payload() const;

    /// The total size of all files.
    std::uint64_t bytes() const;
    /// The number of the chunk that holds this byte of a file.
    std::uint32_t chunk_at(const Member& file, std::uint64_t offset) const;
};

}  // namespace ckptscope::archive
