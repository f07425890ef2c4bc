#pragma once

#include <list>

#include "core/backend/protocol/remote_files.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// What a host calls the client's own disks. No real host has this name.
inline constexpr std::string_view kClientRoot = "ssh://(client)";

/// The files that a host may read from its client, for one change that the user has asked for.
class Grant {
public:
    /// The checkpoint's files, and what a restore reads beside them.
    void add_checkpoint(const Workspace& workspace, const std::string& path, JobContext& job);
    /// A file, with those that a vocabulary's reader needs. For a path in an archive, the archive.
    void add_file(const Workspace& workspace, const std::string& path);

    bool may_read(const std::string& path) const;
    /// It may be read, or is a folder on the way to what may.
    bool may_see(const std::string& path) const;
    bool may_measure(const std::string& checkpoint) const { return checkpoints_.contains(checkpoint); }

private:
    void add_files_of(const Workspace& workspace, const Checkpoint& checkpoint, JobContext& job);
    void add(const Workspace& workspace, const std::string& path);

    /// Files, and folders with all that is in them.
    std::set<std::string> paths_;
    std::set<std::string> checkpoints_;
};

/// The client's files as one host sees them: only those of the grants that are still alive.
class GrantedFiles final : public protocol::RemoteFiles {
public:
    /// `all` must outlive this.
    explicit GrantedFiles(const protocol::RemoteFiles& all) : all_(&all) {}

    void add(const std::shared_ptr<const Grant>& grant);

    std::optional<protocol::RemoteEntry> status(const std::string& path, JobContext& job) const override;
    std::vector<protocol::RemoteEntry> list(const std::string& folder, JobContext& job) const override;
    std::string read(const std::string& path, const protocol::RemoteEntry& seen, std::uint64_t offset,
                     std::uint64_t length, JobContext& job) const override;
    NamedStatistics measure(const std::string& checkpoint, const std::vector<std::string>& variables,
                            JobContext& job) const override;

private:
    using Permission = bool (Grant::*)(const std::string&) const;

    bool allows(Permission permission, const std::string& path) const;
    /// The path here. Throws as if there were nothing, unless it is allowed.
    std::string required(Permission permission, const std::string& sent) const;

    const protocol::RemoteFiles* all_;
    mutable std::mutex mutex_;
    std::list<std::weak_ptr<const Grant>> grants_;
};

/// A path that a host has sent, without `kClientRoot`.
std::string on_the_client(const std::string& path);

}  // namespace ckptscope
