#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/io/file.h"

namespace ckptscope {

/// What is at a path, after following links.
struct Entry {
    /// `Other` is a pipe, a device or a dangling link. None of those is ever opened.
    enum class Kind : std::uint8_t { File, Folder, Other };

    std::string name;
    Kind kind = Kind::Other;
    std::uint64_t size = 0;
    Time modified;
    /// Known only in a listing, and not on every file system.
    bool is_link = false;
    /// Known only for an entry of another machine: every user there may read it.
    bool is_public = false;

    bool is_file() const { return kind == Kind::File; }
    bool is_folder() const { return kind == Kind::Folder; }
};

/// A folder's entries, in byte order of their names.
using Listing = std::vector<Entry>;

inline bool has_entry(const Listing& listing, std::string_view name) {
    return std::ranges::binary_search(listing, name, {}, &Entry::name);
}

/// Called with an entry's name and kind, and whether it is a link. Returns whether to go on.
using EntryVisitor = std::function<bool(std::string_view name, Entry::Kind kind, bool is_link)>;

class StorageWriter;

/// Where checkpoints are stored. Thread-safe.
class Storage {
public:
    virtual ~Storage() = default;

    /// Nullopt if the path does not exist. Throws if that cannot be determined.
    virtual std::optional<Entry> status(const std::string& path) const = 0;
    virtual std::shared_ptr<const Listing> list(const std::string& folder) const = 0;
    /// Like `list`, in any order and without sizes, which on a disk saves memory and a request for each file.
    virtual void visit(const std::string& folder, const EntryVisitor& visitor) const {
        for (const std::shared_ptr<const Listing> listing = list(folder); const Entry& entry : *listing) {
            if (!visitor(entry.name, entry.kind, false)) {
                return;
            }
        }
    }
    /// An unreadable file is returned with its `fault` set. Throws only `Aborted`.
    virtual FilePtr file(const std::string& path) const = 0;
    /// The canonical path of an existing folder: the same for all paths that lead to it.
    virtual std::string canonical(const std::string& folder) const = 0;
    /// Null for a read-only storage. The writer lives as long as the storage.
    virtual const StorageWriter* writer() const { return nullptr; }
    /// The same storage, with its requests charged to a job. Null if it makes none, as a disk does.
    virtual std::shared_ptr<const Storage> for_job(const JobLink& /*job*/) const { return nullptr; }
    /// The number of bytes downloaded so far.
    virtual std::uint64_t downloaded() const { return 0; }
    /// Drops any listings that were cached to save network requests.
    virtual void refresh() const {}

    bool is_file(const std::string& path) const {
        const std::optional<Entry> entry = status(path);
        return entry && entry->is_file();
    }
    bool is_folder(const std::string& path) const {
        const std::optional<Entry> entry = status(path);
        return entry && entry->is_folder();
    }
};

}  // namespace ckptscope
