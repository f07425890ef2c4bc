#pragma once

#include "core/backend/remote/connection.h"
#include "core/backend/remote/file_service.h"

namespace ckptscope {

/// One connection to each host that has been used, and through them the hosts' files. Thread-safe.
class Hosts final : public protocol::RemoteFiles {
public:
    explicit Hosts(HostAccess access);
    Hosts(const Hosts&) = delete;
    Hosts& operator=(const Hosts&) = delete;
    ~Hosts() override;

    /// For work on this machine. It streams the files on hosts.
    const Workspace& workspace() const { return workspace_; }

    std::optional<HostName> host_of(const std::string& path) const;
    std::string root_of(const HostName& host) const { return access_.root_of(host); }
    /// The path as `workspace` takes it.
    std::string streamed_path(const std::string& path) const;

    /// Null for a path that is on no host. The connection may be lost.
    std::shared_ptr<Connection> at(const std::string& path, JobContext& job) const;
    /// Replaces a connection that is lost.
    void connect(const HostName& host, Installing installing, JobContext& job) const;
    /// Null if there is none yet.
    std::shared_ptr<Connection> known(const HostName& host) const;
    std::vector<std::string> lost() const;
    /// Drops the listings of hosts' folders, which a change must see as they are now.
    void refresh() const;

    std::optional<protocol::RemoteEntry> status(const std::string& path, JobContext& job) const override;
    std::vector<protocol::RemoteEntry> list(const std::string& folder, JobContext& job) const override;
    std::string read(const std::string& path, const protocol::RemoteEntry& seen, std::uint64_t offset,
                     std::uint64_t length, JobContext& job) const override;
    NamedStatistics measure(const std::string& checkpoint, const std::vector<std::string>& variables,
                            JobContext& job) const override;

private:
    struct Host {
        std::shared_ptr<Connection> connection;
        bool is_dialling = false;
        /// Of the last attempt. Calls that have waited for it share it, so that the user is not asked again.
        std::optional<Aborted> failure;
    };

    std::shared_ptr<Connection> required(const std::string& path, JobContext& job) const;

    HostAccess access_;
    mutable std::mutex mutex_;
    mutable std::condition_variable_any dialled_;
    mutable std::map<HostName, Host> hosts_;
    bool is_closing_ = false;
    // Declared last, so that the threads that read ahead stop first.
    Workspace workspace_;
    FileService own_files_;
};

}  // namespace ckptscope
