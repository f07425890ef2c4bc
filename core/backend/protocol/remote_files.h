#pragma once

#include "core/analysis/values/statistics.h"
#include "core/backend/protocol/fields.h"
#include "core/io/storage.h"

namespace ckptscope::protocol {

/// A folder's entry, with what `File` says of it if it is a file.
struct RemoteEntry {
    Entry entry;
    std::string identity;
    std::optional<Problem> fault;
};

void fields(auto& f, Is<RemoteEntry> auto& v) {
    f(v, v.entry, v.identity, v.fault);
}

/// The files of another machine, for work that needs those of two. Either end of a connection serves its own.
class RemoteFiles {
public:
    virtual ~RemoteFiles() = default;

    virtual std::optional<RemoteEntry> status(const std::string& path, JobContext& job) const = 0;
    virtual std::vector<RemoteEntry> list(const std::string& folder, JobContext& job) const = 0;
    /// Throws if the file is no longer as `seen`.
    virtual std::string read(const std::string& path, const RemoteEntry& seen, std::uint64_t offset,
                             std::uint64_t length, JobContext& job) const = 0;
    /// See `RemoteMeasuring`.
    virtual NamedStatistics measure(const std::string& checkpoint, const std::vector<std::string>& variables,
                                    JobContext& job) const = 0;
};

}  // namespace ckptscope::protocol
