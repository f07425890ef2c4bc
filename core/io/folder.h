#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "core/io/storage.h"
#include "core/io/storage_writer.h"

namespace ckptscope {

/// A summary of a file or a whole tree. It survives a rename, and changes on a write.
struct FileStamp {
    bool is_folder = false;
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    /// The latest modification time of any of the files.
    Time modified;

    bool operator==(const FileStamp&) const = default;
    /// Adds further files to a tree.
    FileStamp& operator+=(const FileStamp& more) {
        files += more.files;
        bytes += more.bytes;
        modified = std::max(modified, more.modified);
        return *this;
    }
    /// Compares only what a plain copy preserves.
    bool has_size_of(const FileStamp& other) const {
        return is_folder == other.is_folder && files == other.files && bytes == other.bytes;
    }
};

/// A folder to be changed, with entries addressed by relative name. Names cannot escape it: a name with `..`,
/// or one that passes through a link, throws. A link at the end of a name is not followed.
class Folder {
public:
    /// Throws if the storage is read-only. The storage must outlive the folder. Names in the ledger lead to
    /// `ledger_beside` if that exists, or is asked for.
    Folder(const Storage& storage, std::string path, bool keeps_ledger_beside = false);

    bool keeps_ledger_beside() const { return !ledger_beside_.empty(); }

    const Storage& storage() const { return *storage_; }
    const StorageWriter& writer() const { return *writer_; }
    const std::string& path() const { return path_; }
    /// The empty name is the folder itself.
    std::string operator/(std::string_view name) const;

    std::optional<Node> node(std::string_view name) const { return writer_->node(*this / name); }
    bool has(std::string_view name) const { return node(name).has_value(); }
    /// Runs `change`, and gives the subfolder `name` its earlier time back.
    void keeping_time_of(std::string_view name, const std::function<void()>& change) const;
    bool is_link(std::string_view name) const { return node(name).value_or(Node()).is_link; }
    /// Empty if `name` is missing or is not a folder.
    std::vector<std::string> names_in(std::string_view name) const;
    /// The entry itself or, for a folder, everything below it except folders.
    std::vector<std::string> files_in(const std::string& name) const;
    std::vector<std::string> links_in(const std::string& name) const;
    std::optional<FileStamp> stamp(const std::string& name) const;
    /// The total size of the entry's files that have other hard links.
    std::uint64_t hard_linked_bytes(const std::string& name) const;
    /// Nullopt if there is no such file.
    std::optional<std::string> read_text(std::string_view name) const;

    /// Durably creates the folder `name` and any missing parents.
    void make_folders(std::string_view name, const std::string& like) const;
    void write_text(std::string_view name, std::string_view text, const std::string& like) const;
    /// `require_removable` throws unless everything in the entry may be removed. Removing needs no free
    /// space, and a missing entry is not an error.
    void require_removable(const std::string& name) const;
    void remove_all(const std::string& name) const;
    void remove_if_empty(std::string_view name) const;
    void sync(std::string_view name) const { writer_->sync_folder(*this / name); }

private:
    /// The same as `operator/`, without its checks.
    std::string path_of(std::string_view name) const;
    /// Visits an entry and all below it. Only `name` is checked, since a walk follows no link.
    void walk(const std::string& name,
              const std::function<void(const std::string&, const Node&, bool is_leaf)>& visit) const;

    const Storage* storage_;
    const StorageWriter* writer_;
    std::string path_;
    std::string ledger_beside_;
};

/// The place for the ledger of a folder that must hold nothing but saves. It is beside the real folder, so
/// that a rename reaches it.
std::string ledger_beside(const Storage& storage, const std::string& folder);
bool has_ledger_beside(const Storage& storage, const std::string& folder);

/// The folder part of a relative name. Empty if the name has no slash.
std::string_view folder_of(std::string_view name);

/// `path`, or the nearest folder above it that exists.
std::string nearest_folder(const Storage& storage, std::string path);

}  // namespace ckptscope
