#pragma once

#include "core/io/storage.h"

namespace ckptscope {

/// The machine's file system. Files are read with `pread`, because a mapped file that a trainer truncates
/// meanwhile would kill the program.
class LocalStorage final : public Storage {
public:
    std::optional<Entry> status(const std::string& path) const override;
    std::shared_ptr<const Listing> list(const std::string& folder) const override;
    void visit(const std::string& folder, const EntryVisitor& visitor) const override;
    FilePtr file(const std::string& path) const override;
    std::string canonical(const std::string& folder) const override;
    const StorageWriter* writer() const override;
};

/// `path` made absolute, without `.`, `..` or a trailing slash. Links are not resolved, since a checkpoint's
/// other files are beside the link and not beside its target. A remote path is a literal key, and only loses
/// its trailing slashes.
std::string absolute_path(const std::string& path);

/// Throws if a path that is to be changed lies in an object store, or on another machine.
void require_local(const std::string& path);

/// The system's message for `errno`, as a phrase such as "permission denied".
std::string system_cause(int error_number);

}  // namespace ckptscope
