#pragma once

#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "core/io/storage_writer.h"

namespace ckptscope::archive {

inline constexpr std::uint32_t kChunkBytes = 1U << 20U;
/// Reading one chunk decodes at most this many.
inline constexpr std::uint32_t kLongestChain = 16;

/// A range of a file, compressed by itself. Chunks are numbered through the whole archive.
struct Chunk {
    std::uint32_t member = 0;
    std::uint32_t length = 0;
    /// In its file.
    std::uint64_t offset = 0;
    /// The number of its byte planes: 1, 2, 4 or 8.
    std::uint32_t width = 1;
    /// The earlier chunk, of the same length, that it may be stored as a difference from.
    std::optional<std::uint32_t> base;
    /// The length of its record's payload.
    std::uint32_t stored_length = 0;
    /// Of its record in the archive. 0 if there is none.
    std::uint64_t place = 0;
};

/// A file, a folder or a link.
struct Member : Node {
    /// Relative to the archive's root, whose own name is empty.
    std::string name;
    std::uint32_t first_chunk = 0;
    std::uint32_t chunk_count = 0;
    /// Of the whole file. Unknown until it has been packed, and where the archive has lost its end.
    std::optional<std::uint32_t> crc;

    bool is_file() const { return !is_folder && !is_link; }
    auto chunks() const { return std::views::iota(first_chunk, first_chunk + chunk_count); }
};

/// What an archive holds. Before the chunks have their places it is called the catalog.
struct Index {
    /// The root comes first, and a folder before what lies in it.
    std::vector<Member> members;
    /// Those of each file in turn.
    std::vector<Chunk> chunks;

    /// Nothing if the payload does not parse, or breaks a rule of the format.
    static std::optional<Index> parse(std::string_view payload);
    std::string payload() const;

    /// Of all files.
    std::uint64_t bytes() const;
    /// The number of the chunk that holds this byte of a file.
    std::uint32_t chunk_at(const Member& file, std::uint64_t offset) const;
};

}  // namespace ckptscope::archive
