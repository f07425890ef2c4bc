#pragma once

#include <vector>

#include "core/base/job_context.h"
#include "core/base/limits.h"
#include "core/io/file.h"

namespace ckptscope {

struct TarMember {
    /// Without a leading `./`.
    std::string name;
    /// The last member's data may reach past the archive's end.
    Extent data;
};

/// A member of any type, as it is stored.
struct TarEntry {
    std::string name;
    /// From its first extended header to the end of its data, without the padding.
    Extent stored;
    /// Its own header block.
    Extent header;
    /// For a hard link, the name of the member that has its data.
    std::string linked_to;
};

struct TarListing {
    /// All members, in order: folders, links and devices too.
    std::vector<TarEntry> entries;
    /// The ordinary files, in order. A hard link has its target's data.
    std::vector<TarMember> members;
    /// The names of symbolic links, which are never followed.
    std::vector<std::string> links;
    /// Why the listing ends early. An archive without its closing blocks has no damage.
    std::optional<Problem> damage;
};

inline constexpr std::size_t kTarBlockBytes = 512;

bool starts_as_tar(std::string_view head);

/// Reads the headers of a ustar, GNU or pax archive, and stops after `most` of them.
TarListing list_tar(const FilePtr& archive, JobContext& job, std::size_t most = limits::kTarMembers);

/// The GNU-format header for a file. The mode, owner and time are copied from the header block `like`.
/// Without `like`, the mode is 644 and there is neither owner nor time.
std::string tar_header(std::string_view name, std::uint64_t size, std::string_view like = {});
/// The padding after a file's data.
std::string tar_padding(std::uint64_t size);

}  // namespace ckptscope
