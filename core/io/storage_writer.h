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

/// What is at a path itself. A link is not followed, and counts as a small file.
struct Node {
    bool is_folder = false;
    bool is_link = false;
    std::uint64_t size = 0;
    Time modified;
    /// Stays the same when the node is renamed.
    std::uint64_t serial = 0;
    /// A file has further names, so removing this one frees nothing.
    bool has_other_links = false;
    /// The permission bits.
    std::uint32_t mode = 0;
    /// What a link says.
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
    /// "python (process 4242)"
    std::string program;
};

/// A new file. It belongs to one thread.
class FileWriter {
public:
    virtual ~FileWriter() = default;

    virtual void append(std::string_view bytes) = 0;
    /// Fills an empty file by sharing another's blocks, as a reflink does. False where that cannot be done.
    virtual bool clone(const std::string& source) = 0;
    /// Makes the contents durable. The name is durable only once its folder has been synced.
    virtual void sync() = 0;
};

/// Held until it is destroyed or its program dies.
class Lock {
public:
    virtual ~Lock() = default;
};

/// The few steps that every change to a storage is made of. None follows a link at the end of its path, and
/// any thread may use one. A full disk throws `Error::Kind::NoSpace`, and a name that is taken `Conflict`.
class StorageWriter {
public:
    virtual ~StorageWriter() = default;

    virtual std::optional<Node> node(const std::string& path) const = 0;
    virtual Space space(const std::string& folder) const = 0;
    /// Throws unless this program may add to the folder and take from it.
    virtual void require_writable(const std::string& folder) const = 0;
    /// The files in or below `folder` that other programs are writing, as far as the system tells.
    virtual std::vector<BusyFile> busy_files(const std::string& folder) const = 0;
    /// Null if another program holds the folder. Locking writes nothing.
    virtual std::unique_ptr<Lock> lock(const std::string& folder) const = 0;

    virtual std::unique_ptr<FileWriter> create(const std::string& path, const FileAccess& access) const = 0;
    /// The folder takes the mode, group, ACLs and, where permitted, owner of `like`, unless that is empty.
    virtual void make_folder(const std::string& path, const std::string& like) const = 0;
    virtual void make_link(const std::string& path, const std::string& target) const = 0;
    /// Gives a file or a link a second name. False where the file system cannot, or does not permit it.
    virtual bool make_hard_link(const std::string& existing, const std::string& path) const = 0;
    /// Gives an entry the time of `model` and, unless it is a link, the mode.
    virtual void set_attributes(const std::string& path, const Node& model) const = 0;
    /// Never replaces anything.
    virtual void rename(const std::string& from, const std::string& to) const = 0;
    /// Renames one file over another, in one step.
    virtual void replace(const std::string& from, const std::string& to) const = 0;
    /// Swaps two entries in one step. False where the file system cannot.
    virtual bool exchange(const std::string& a, const std::string& b) const = 0;
    /// Gives a small text file other contents in the blocks that it has, for a disk with none to spare.
    virtual void overwrite(const std::string& path, std::string_view text) const = 0;
    /// A file, a link or an empty folder.
    virtual void remove(const std::string& path) const = 0;
    /// Makes the folder's list of names durable.
    virtual void sync_folder(const std::string& folder) const = 0;
};

}  // namespace ckptscope
