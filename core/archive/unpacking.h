#pragma once

#include <set>

#include "core/archive/archive.h"
#include "core/base/bytes.h"
#include "core/base/job_context.h"

// Reading an archive in bulk, on all cores.
namespace ckptscope::archive {

/// Decodes every chunk once, and throws unless the whole archive is sound.
void read_back(const Archive& archive, JobContext& job);

/// The chunks of these files that cannot be decoded, because their own records or their bases' are damaged.
/// Checks only the records' checksums, and decodes nothing.
std::set<std::uint32_t> lost_chunks(const Archive& archive, std::span<const Member* const> files,
                                    JobContext& job);

/// Finds a file that has been unpacked already. Null if it has not.
using FindUnpacked = std::function<FilePtr(const Member&)>;

/// Streams a file's bytes, with zeros for the chunks that are `lost`.
void unpack(const Archive& archive, const Member& file, const std::set<std::uint32_t>& lost,
            const FindUnpacked& find_unpacked, const Sink& sink, const JobLink& job);

}  // namespace ckptscope::archive
