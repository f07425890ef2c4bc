#pragma once

#include <list>
#include <mutex>

#include "core/archive/archive.h"

namespace ckptscope::archive {

/// The chunks of one archive that were decoded last. Readers of an index come back to the same few, and the
/// next save's chunks rest on them. Any thread may use it.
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

/// A member as a file that goes by `path`. Reading it decodes only the chunks that are asked for, and their
/// bases. In a cut archive it ends early, as a cut file does, so that its format says which variables are
/// lost.
FilePtr archived_file(ArchivePtr archive, std::shared_ptr<ChunkCache> cache, const Member& member,
                      std::string path);

}  // namespace ckptscope::archive
