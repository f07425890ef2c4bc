#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"
#include "core/io/read_limit.h"

namespace ckptscope {

/// What is at a path, without following links. A link counts as a small file.
struct Node {
    bool is_folder = false;
    bool is_link = false;
    std::uint64_t size = 0;
    Time modified;
    /// Stays the same when the node is renamed.
    std::uint64_t serial = 0;
    /// The file has other hard links, so removing this one frees no space.
    bool has_other_links = false;
    /// The permission bits.
    std::uint32_t mode = 0;
    /// A link's target.
    std::string target;
};

struct Space {
    std::uint64_t free = 0;
    std::uint64_t total = 0;

    /// Some file systems report no size at all.
    bool holds(std::uint64_t bytes) const { return total == 0 || bytes <= free; }
};

/// A file that some program has open for writing.
struct BusyFile {
    std::string path;
    /// Example: "python (process 4242)"
    std::string program;
};

/// Reflinks share whole blocks. This is their size on XFS and Btrfs.
inline constexpr std::uint64_t kReflinkBlockBytes = 4096;

/// A new file. Not thread-safe.
class FileWriter {
public:
    virtual ~FileWriter() = default;

    virtual void append(std::string_view bytes) = 0;
    /// Fills an empty file with a reflink (shared blocks) of `source`. False if that is not possible.
    virtual bool clone(const std::string& source) = 0;
    /// Appends a reflink of a range of `source`. The file's size, `offset` and `length` are multiples of
    /// `kReflinkBlockBytes`. False if that is not possible.
    virtual bool clone_range(const std::string& source, std::uint64_t offset, std::uint64_t length) = 0;
    /// Makes the contents durable. The name is durable only once its folder has been synced.
    virtual void sync() = 0;
};

/// Held until it is destroyed or its program dies.
class Lock {
public:
    virtual ~Lock() = default;
};

/// The primitive operations for changing a storage. Thread-safe. None follows a link at the end of its path.
/// A full disk throws `Error::Kind::NoSpace`, and a name that already exists throws `Conflict`.
class StorageWriter {
public:
    virtual ~StorageWriter() = default;

    virtual std::optional<Node> node(const std::string& path) const = 0;
    virtual Space space(const std::string& folder) const = 0;
    /// Throws unless this program may create and remove entries in the folder.
    virtual void require_writable(const std::string& folder) const = 0;
    /// Whether a file system is mounted there, so that nothing can be renamed out of it.
    virtual bool is_mount_point(const std::string& folder) const = 0;
    /// The files in or below `folder` that other programs are writing, as far as the system reports them.
    virtual std::vector<BusyFile> busy_files(const std::string& folder) const = 0;
    /// Null if another program holds the lock. Locking writes nothing.
    virtual std::unique_ptr<Lock> lock(const std::string& folder) const = 0;

    virtual std::unique_ptr<FileWriter> create(const std::string& path, const FileAccess& access) const = 0;
    /// The folder takes the mode, group, ACLs and, where permitted, owner of `like`, unless that is empty.
    virtual void make_folder(const std::string& path, const std::string& like) const = 0;
    virtual void make_link(const std::string& path, const std::string& target) const = 0;
    /// Hard-links a file or a link. False if the file system does not support or permit it.
    virtual bool make_hard_link(const std::string& existing, const std::string& path) const = 0;
    /// Gives an entry the time of `model` and, unless it is a link, the mode.
    virtual void set_attributes(const std::string& path, const Node& model) const = 0;
    /// Never replaces anything.
    virtual void rename(const std::string& from, const std::string& to) const = 0;
    /// Atomically renames one file over another.
    virtual void replace(const std::string& from, const std::string& to) const = 0;
    /// Atomically swaps two entries. False if the file system cannot.
    virtual bool exchange(const std::string& a, const std::string& b) const = 0;
    /// Overwrites a small text file in its existing blocks, which works even on a full disk.
    virtual void overwrite(const std::string& path, std::string_view text) const = 0;
    /// Removes a file, a link or an empty folder.
    virtual void remove(const std::string& path) const = 0;
    /// Makes the folder's list of names durable.
    virtual void sync_folder(const std::string& folder) const = 0;
};

}  // namespace ckptscope
