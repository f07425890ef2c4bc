#include "core/workspace/archived.h"

#include "core/base/path.h"

namespace ckptscope {

std::string path_meant(const archive::Mounts& mounts, const Locator& locator, const std::string& path) {
    if (mounts.archive_around(path) != path) {
        return locator.meant_by(path);
    }
    const std::shared_ptr<const Listing> listing = locator.storage().list(path);
    if (locator.checkpoint_at(path) || locator.run_at(path)) {
        return path;
    }
    std::string only;
    for (const Entry& entry : *listing) {
        if (const std::optional<Locator::Location> location =
                locator.checkpoint_at(join_path(path, entry.name))) {
            if (!only.empty() && only != location->path) {
                return path;
            }
            only = location->path;
        }
    }
    return only.empty() ? locator.meant_by(path) : only;
}

void add_archive_findings(const archive::Mounts& mounts, const std::string& path, Findings& findings) {
    if (const std::optional<std::string> archive = mounts.archive_around(path)) {
        // They go first, since they explain the others.
        const archive::ArchivePtr opened = mounts.open(*archive);
        findings.insert(findings.begin(), opened->findings().begin(), opened->findings().end());
    }
}

void lend_checksums(const archive::Mounts& mounts, Checkpoint& checkpoint) {
    const std::optional<std::string> root = mounts.archive_around(checkpoint.path);
    if (!root || checkpoint.format.has_checksums) {
        return;
    }
    const archive::ArchivePtr archive = mounts.open(*root);
    for (const FilePtr& shard : checkpoint.shards) {
        const archive::Member* member = archive->resolve(archive::name_within(*root, shard->path()));
        if (member != nullptr && member->crc) {
            checkpoint.checksums.push_back(
                {.extent = Extent::whole(mounts.file(shard->path())), .expected = *member->crc});
        }
    }
}

}  // namespace ckptscope
