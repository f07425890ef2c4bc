#pragma once

#include <functional>

#include "core/archive/archive.h"
#include "core/archive/chunk_codec.h"
#include "core/io/open_files.h"

namespace ckptscope::archive {

/// Decodes an archive's chunks. Not thread-safe.
class ChunkReader {
public:
    /// Returns a chunk's bytes if already available, which avoids decoding its chain. Otherwise empty.
    using Shortcut = std::function<Bytes(std::uint32_t number)>;

    /// `archive` must outlive the reader.
    ChunkReader(const Archive& archive, const JobLink& job) : archive_(&archive), files_(job) {}

    /// Fills `out`, which is as long as the chunk. Throws unless the bytes match their checksum.
    void read(std::uint32_t number, MutableBytes out, const Shortcut& shortcut = {});

    /// The stored chunk, valid until the next call. Nullopt if its record is missing or fails its checksum.
    std::optional<ChunkPayload> stored(std::uint32_t number);

private:
    bool decode(std::uint32_t number, MutableBytes out, const Shortcut& shortcut);

    const Archive* archive_;
    OpenFiles files_;
    ChunkDecoder decoder_;
    Buffer record_;
    Buffer link_;
};

}  // namespace ckptscope::archive
