#pragma once

#include "core/backend/protocol/remote_files.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Serves the files of a workspace to the other end of a connection. An archive is served as the file that it
/// is.
class FileService final : public protocol::RemoteFiles {
public:
    explicit FileService(Workspace workspace) : workspace_(std::move(workspace)) {}

    std::optional<protocol::RemoteEntry> status(const std::string& path, JobContext& job) const override;
    std::vector<protocol::RemoteEntry> list(const std::string& folder, JobContext& job) const override;
    std::string read(const std::string& path, const protocol::RemoteEntry& seen, std::uint64_t offset,
                     std::uint64_t length, JobContext& job) const override;
    NamedStatistics measure(const std::string& checkpoint, const std::vector<std::string>& variables,
                            JobContext& job) const override;

private:
    const Storage& storage() const;
    protocol::RemoteEntry described(Entry entry, const std::string& path) const;

    Workspace workspace_;
};

}  // namespace ckptscope
