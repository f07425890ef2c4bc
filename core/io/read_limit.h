#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

// What is written must never be more readable than what it was made from.
namespace ckptscope {

struct Permissions;

/// Who may read one file, or enter one folder.
struct Readers {
    std::set<std::uint32_t> users;
    std::set<std::uint32_t> groups;
    bool others = false;
    /// They have an entry of their own, which shuts them out whatever `groups` and `others` say.
    std::set<std::uint32_t> denied_users;
    std::set<std::uint32_t> denied_groups;

    bool operator==(const Readers&) const = default;
};

/// Who may read all of some sources, going by their own permissions and by those of the folders above them.
class ReadLimit {
public:
    /// Anybody.
    ReadLimit() = default;
    /// For files that are written in or below `folder`, which need not exist. A folder above both a source
    /// and `folder` protects both alike, and sets no limit. Nor does an object store, which has no modes.
    ReadLimit(const std::vector<std::string>& sources, const std::string& folder);

    bool is_open() const { return limits_.empty(); }
    /// Takes all access from those who may not read every source. With `may_regroup`, the file goes to the
    /// sources' group if its own may not read them.
    void narrow(Permissions& permissions, bool may_regroup) const;
    /// Whether only those who may read every source could read such a file in the folder.
    bool allows(const Permissions& permissions) const;

private:
    std::vector<Readers> limits_;
    /// For each folder from the destination up.
    std::vector<Readers> folders_;
};

/// The permissions that a new file is to have.
struct FileAccess {
    /// The path whose mode, group, ACL and, where permitted, owner it takes. Empty for the system's default.
    std::string like;
    /// In place of that mode.
    std::optional<std::uint32_t> mode;
    ReadLimit limit;
};

/// Makes a file that at no instant is more readable than `access` says. Returns a descriptor for writing, or
/// -1 with `errno` set. Throws if the file system cannot keep the file within the limit.
int create_file(const std::string& path, const FileAccess& access);

}  // namespace ckptscope
