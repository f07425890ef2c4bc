#include "core/backend/remote/grant.h"

#include "core/archive/mounts.h"
#include "core/base/path.h"
#include "core/model/checkpoint/source_paths.h"
#include "core/workspace/archive_collector.h"
#include "core/workspace/vocabulary_file.h"

namespace ckptscope {

std::string on_the_client(const std::string& path) {
    if (!is_within(path, kClientRoot)) {
        return path;
    }
    return path == kClientRoot ? "/" : path.substr(kClientRoot.size());
}

void Grant::add(const Workspace& workspace, const std::string& path) {
    paths_.insert(workspace.mounts()->archive_around(path).value_or(path));
}

void Grant::add_file(const Workspace& workspace, const std::string& path) {
    if (workspace.mounts()->archive_around(path) || !workspace.storage().is_folder(path)) {
        add(workspace, path);
    }
    if (base_name(path).starts_with("vocab.")) {
        for (const char* name : {"added_tokens.json", "tokenizer_config.json"}) {
            add(workspace, join_path(parent_path(path), name));
        }
    }
}

void Grant::add_files_of(const Workspace& workspace, const Checkpoint& checkpoint, JobContext& job) {
    checkpoints_.insert(checkpoint.path);
    ArchiveCollector collector(workspace, nullptr, job);
    collector.add(checkpoint.path);
    const ArchiveContents contents = collector.finish();
    std::vector<std::string> paths = source_paths(checkpoint);
    paths.insert(paths.end(), contents.paths.begin(), contents.paths.end());
    std::ranges::copy(contents.borrowed | std::views::values, std::back_inserter(paths));
    std::ranges::transform(checkpoint.shards, std::back_inserter(paths), &File::path);
    std::ranges::transform(checkpoint.documents, std::back_inserter(paths), &File::path);
    std::ranges::transform(checkpoint.parts, std::back_inserter(paths),
                           [](const SavePart& part) { return part.checkpoint->path; });
    for (const std::string& path : paths) {
        add(workspace, path);
    }
}

void Grant::add_checkpoint(const Workspace& workspace, const std::string& path, JobContext& job) {
    const Checkpoint checkpoint = workspace.open(path, job);
    add_files_of(workspace, checkpoint, job);
    if (const std::string vocabulary = vocabulary_beside(workspace.storage(), checkpoint);
        !vocabulary.empty()) {
        add_file(workspace, vocabulary);
    }
    // Optimizer state that is keyed by position may be matched to its weights by the save before.
    if (const CheckpointPtr neighbour =
            checkpoint.pools.empty() ? nullptr : workspace.neighbour_of(checkpoint, job)) {
        add_files_of(workspace, *neighbour, job);
    }
}

bool Grant::may_read(const std::string& path) const {
    for (std::string above = path; !paths_.contains(above); above = parent_path(above)) {
        if (above == parent_path(above) || !is_plain_name(base_name(above))) {
            return false;  // A name such as `..` could lead out of a granted folder.
        }
    }
    return true;
}

bool Grant::may_see(const std::string& path) const {
    const auto below = paths_.lower_bound(join_path(path, {}));
    return may_read(path) || (!path.empty() && below != paths_.end() && is_within(*below, path));
}

void GrantedFiles::add(const std::shared_ptr<const Grant>& grant) {
    const std::scoped_lock lock(mutex_);
    grants_.remove_if([](const std::weak_ptr<const Grant>& each) { return each.expired(); });
    grants_.push_back(grant);
}

bool GrantedFiles::allows(Permission permission, const std::string& path) const {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(grants_, [&](const std::weak_ptr<const Grant>& each) {
        const std::shared_ptr<const Grant> grant = each.lock();
        return grant && ((*grant).*permission)(path);
    });
}

std::string GrantedFiles::required(Permission permission, const std::string& sent) const {
    std::string path = on_the_client(sent);
    if (!allows(permission, path)) {
        throw Error(Error::Kind::NotFound,
                    {.file = sent, .cause = "this is not among the files that the change reads"});
    }
    return path;
}

std::optional<protocol::RemoteEntry> GrantedFiles::status(const std::string& path, JobContext& job) const {
    return allows(&Grant::may_see, on_the_client(path)) ? all_->status(on_the_client(path), job)
                                                        : std::nullopt;
}

std::vector<protocol::RemoteEntry> GrantedFiles::list(const std::string& folder, JobContext& job) const {
    const std::string path = required(&Grant::may_see, folder);
    std::vector<protocol::RemoteEntry> entries = all_->list(path, job);
    std::erase_if(entries, [&](const protocol::RemoteEntry& each) {
        return !allows(&Grant::may_see, join_path(path, each.entry.name));
    });
    return entries;
}

std::string GrantedFiles::read(const std::string& path, const protocol::RemoteEntry& seen,
                               std::uint64_t offset, std::uint64_t length, JobContext& job) const {
    return all_->read(required(&Grant::may_read, path), seen, offset, length, job);
}

NamedStatistics GrantedFiles::measure(const std::string& checkpoint,
                                      const std::vector<std::string>& variables, JobContext& job) const {
    const std::string path = on_the_client(checkpoint);
    return allows(&Grant::may_measure, path) ? all_->measure(path, variables, job) : NamedStatistics();
}

}  // namespace ckptscope
