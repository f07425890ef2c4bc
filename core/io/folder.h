#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/io/storage.h"
#include "core/io/storage_writer.h"

namespace ckptscope {

/// A file or a whole tree in a few figures, which a rename keeps and a write changes.
struct FileStamp {
    bool is_folder = false;
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    /// Of the file that was written last.
    Time modified;

    bool operator==(const FileStamp&) const = default;
    /// All that survives a plain copy.
    bool has_size_of(const FileStamp& other) const {
        return is_folder == other.is_folder && files == other.files && bytes == other.bytes;
    }
};

/// A folder that is to be changed, with its entries by relative name. No name leads out of it: one with `..`
/// in it, or with a link on its way, throws. A link at the end of a name is the entry itself.
class Folder {
public:
    /// Throws if the storage can only be read. It must outlive the folder.
    Folder(const Storage& storage, std::string path);

    const Storage& storage() const { return *storage_; }
    const StorageWriter& writer() const { return *writer_; }
    const std::string& path() const { return path_; }
    /// The empty name is the folder itself.
    std::string operator/(std::string_view name) const;

    std::optional<Node> node(std::string_view name) const { return writer_->node(*this / name); }
    bool has(std::string_view name) const { return node(name).has_value(); }
    /// None for what is absent or no folder.
    std::vector<std::string> names_in(std::string_view name) const;
    /// The entry itself, or all that is no folder in and below it.
    std::vector<std::string> files_in(const std::string& name) const;
    std::vector<std::string> links_in(const std::string& name) const;
    std::optional<FileStamp> stamp(const std::string& name) const;
    /// Of the files in the entry that have other names too.
    std::uint64_t hard_linked_bytes(const std::string& name) const;
    /// Nothing if there is no such file.
    std::optional<std::string> read_text(std::string_view name) const;

    /// Makes the folders that are missing on the way to `name`, and that one, durably.
    void make_folders(std::string_view name, const std::string& like) const;
    void write_text(std::string_view name, std::string_view text, const std::string& like) const;
    /// The first throws unless all that lies in the entry may be removed. The second needs no free space,
    /// and takes what is absent for no mistake.
    void require_removable(const std::string& name) const;
    void remove_all(const std::string& name) const;
    void remove_if_empty(std::string_view name) const;
    void sync(std::string_view name) const { writer_->sync_folder(*this / name); }

private:
    /// Visits an entry and all below it. Only `name` is checked, since a walk follows no link.
    void walk(const std::string& name,
              const std::function<void(const std::string&, const Node&, bool is_leaf)>& visit) const;

    const Storage* storage_;
    const StorageWriter* writer_;
    std::string path_;
};

/// The folder that a relative name lies in: empty for one without a slash.
std::string_view folder_of(std::string_view name);

/// `path`, or the nearest folder above it that exists.
std::string nearest_folder(const Storage& storage, std::string path);

}  // namespace ckptscope
