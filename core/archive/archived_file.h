#pragma once

#include <list>
#include <mutex>

#include "core/archive/archive.h"

namespace ckptscope::archive {

/// A thread-safe cache of one archive's most recently decoded chunks. Reading a checkpoint's index revisits
/// the same few chunks, and the next save's chunks are deltas against them.
class ChunkCache {
public:
    using Decoded = std::shared_ptr<const std::vector<std::byte>>;

    /// Null if it is not there.
    Decoded get(std::uint32_t number);
    void put(std::uint32_t number, Decoded bytes);

private:
    using Entries = std::list<std::pair<std::uint32_t, Decoded>>;

    std::mutex mutex_;
    /// The most recently used comes first.
    Entries entries_;
    std::map<std::uint32_t, Entries::iterator> by_number_;
    std::size_t bytes_ = 0;
};

/// A member as a file named `path`. Reading decodes only the requested chunks and their bases. In a truncated
/// archive the file is truncated too, so that its format can report which variables are lost.
FilePtr archived_file(ArchivePtr archive, std::shared_ptr<ChunkCache> cache, const Member& member,
                      std::string path, JobLink job);

}  // namespace ckptscope::archive
