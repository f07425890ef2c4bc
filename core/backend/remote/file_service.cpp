#include "core/backend/remote/file_service.h"

#include "core/archive/mounts.h"
#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/io/local_file.h"
#include "core/io/local_storage.h"
#include "core/io/read_limit.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {

const Storage& FileService::storage() const {
    return workspace_.mounts()->outer();
}

protocol::RemoteEntry FileService::described(Entry entry, const std::string& path) const {
    protocol::RemoteEntry remote{.entry = std::move(entry)};
    if (!is_remote(path)) {
        remote.entry.is_public = ReadLimit({path}, "/").is_open();
    }
    if (remote.entry.is_file()) {
        const FilePtr file = storage().file(path);
        remote.identity = file->identity();
        remote.fault = file->fault() != nullptr ? std::optional(*file->fault()) : std::nullopt;
        remote.entry.size = remote.fault ? remote.entry.size : file->size();
    }
    return remote;
}

std::optional<protocol::RemoteEntry> FileService::status(const std::string& path, JobContext& /*job*/) const {
    const std::string absolute = absolute_path(path);
    std::optional<Entry> entry = storage().status(absolute);
    return entry ? std::optional(described(*std::move(entry), absolute)) : std::nullopt;
}

std::vector<protocol::RemoteEntry> FileService::list(const std::string& folder, JobContext& job) const {
    const std::string absolute = absolute_path(folder);
    std::vector<protocol::RemoteEntry> entries;
    for (const std::shared_ptr<const Listing> listing = storage().list(absolute);
         const Entry& entry : *listing) {
        job.throw_if_cancelled();
        entries.push_back(described(entry, join_path(absolute, entry.name)));
    }
    return entries;
}

std::string FileService::read(const std::string& path, const protocol::RemoteEntry& seen,
                              std::uint64_t offset, std::uint64_t length, JobContext& job) const {
    constexpr std::uint64_t kMostAtOnce = 16 * limits::kMiB;
    const std::string absolute = absolute_path(path);
    const FilePtr file = storage().file(absolute);
    // A file that was just written may have had no identity yet.
    const bool is_same = seen.identity.empty()
                             ? storage().status(absolute).value_or(Entry()).modified == seen.entry.modified
                             : file->identity() == seen.identity;
    if (!is_same || file->size() != seen.entry.size) {
        throw changed_meanwhile(absolute);
    }
    return read_bytes({file, offset, length}, kMostAtOnce, job.link());
}

NamedStatistics FileService::measure(const std::string& checkpoint, const std::vector<std::string>& variables,
                                     JobContext& job) const {
    if (is_on_a_host(checkpoint)) {
        return workspace_.remote_measuring()(checkpoint, variables, job);
    }
    const Checkpoint opened = join_tables(workspace_.for_job(job).open_whole(checkpoint, job));
    std::vector<std::size_t> indexes;
    for (const std::string& name : variables) {
        if (const std::optional<std::size_t> index = opened.index_of(name)) {
            indexes.push_back(*index);
        }
    }
    NamedStatistics all;
    ckptscope::measure(opened, indexes, 0, workspace_.cache(), job,
                       [&](std::vector<VariableStatistics> batch) {
                           for (auto& [index, outcome] : batch) {
                               all.emplace(opened.variables[index].name, std::move(outcome));
                           }
                       });
    return all;
}

}  // namespace ckptscope
