#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/io/file.h"

namespace ckptscope {

/// What a path leads to, links followed.
struct Entry {
    /// `Other` is a pipe, a device or a link that leads nowhere. None of those is ever opened.
    enum class Kind : std::uint8_t { File, Folder, Other };

    std::string name;
    Kind kind = Kind::Other;
    std::uint64_t size = 0;
    Time modified;

    bool is_file() const { return kind == Kind::File; }
    bool is_folder() const { return kind == Kind::Folder; }
};

/// A folder's entries, in byte order of their names.
using Listing = std::vector<Entry>;

class StorageWriter;

/// Where checkpoints live. Any thread may use one.
class Storage {
public:
    virtual ~Storage() = default;

    /// Nothing if the path does not exist; throws if that cannot be told.
    virtual std::optional<Entry> status(const std::string& path) const = 0;
    virtual std::shared_ptr<const Listing> list(const std::string& folder) const = 0;
    /// A file that cannot be read comes back with its `fault`. It throws only `Aborted`.
    virtual FilePtr file(const std::string& path) const = 0;
    /// The spelling that all paths to one existing folder share.
    virtual std::string canonical(const std::string& folder) const = 0;
    /// Null for a storage that can only be read. It lives as long as the storage.
    virtual const StorageWriter* writer() const { return nullptr; }
    /// The bytes that have come over a network so far.
    virtual std::uint64_t downloaded() const { return 0; }
    /// Forgets the listings that a storage may keep to spare a network.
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
