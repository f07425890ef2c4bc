#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

// An output file must never be readable by more users than its sources are.
namespace ckptscope {

class Storage;
struct Permissions;

/// Who may read one file, or enter one folder.
struct Readers {
    std::set<std::uint32_t> users;
    std::set<std::uint32_t> groups;
    bool others = false;
    /// Users with an entry of their own that denies access, regardless of `groups` and `others`.
    std::set<std::uint32_t> denied_users;
    std::set<std::uint32_t> denied_groups;

    bool operator==(const Readers&) const = default;
};

/// The users who may read all of the given sources, by the permissions of those and of their parent folders.
class ReadLimit {
public:
    /// No limit: anybody may read.
    ReadLimit() = default;
    /// For files written in or below `folder`, which need not exist. A common parent of a source and `folder`
    /// protects both equally, so it adds no limit. A source in an object store or on another machine
    /// admits nobody else.
    ReadLimit(const std::vector<std::string>& sources, const std::string& folder);

    bool is_open() const { return limits_.empty(); }
    /// Adds the sources of a limit for the same folder.
    void add(const ReadLimit& other);
    /// Removes all access from users who may not read every source. With `may_regroup`, the file gets the
    /// sources' group if its own group may not read them.
    void narrow(Permissions& permissions, bool may_regroup) const;
    /// Whether such a file in the folder is readable only by users who may read every source.
    bool allows(const Permissions& permissions) const;

private:
    std::vector<Readers> limits_;
    /// For each folder from the destination up.
    std::vector<Readers> folders_;
};

/// Without the sources on other machines that every user there may read. The rest of those count as private,
/// since users and groups differ between machines.
std::vector<std::string> without_public(const Storage& storage, std::vector<std::string> sources);

/// The permissions that a new file should have.
struct FileAccess {
    /// The path to copy the mode, group, ACL and (if permitted) owner from. Empty for the system's default.
    std::string like;
    /// Overrides the mode of `like`.
    std::optional<std::uint32_t> mode;
    ReadLimit limit;
};

/// Creates a file that is never, even briefly, more readable than `access` allows. Returns a descriptor for
/// writing, or -1 with `errno` set. Throws if the file system cannot keep the file within the limit.
int create_file(const std::string& path, const FileAccess& access);

}  // namespace ckptscope
