#pragma once

#include <map>

#include "core/archive/index.h"
#include "core/io/file.h"

namespace ckptscope::archive {

/// The index of a `.ckptz`, as far as it could be read. Holds no open file, and is thread-safe.
class Archive {
public:
    /// Throws only if nothing can be listed. A truncated archive is read using the catalog at its start and
    /// the headers of its records.
    explicit Archive(FilePtr file);
    Archive(const Archive&) = delete;
    Archive& operator=(const Archive&) = delete;
    ~Archive() = default;

    const FilePtr& file() const { return file_; }
    const Index& index() const { return index_; }
    /// Problems found while opening. Damage inside a chunk is found only when the chunk is read.
    const Findings& findings() const { return findings_; }

    /// Finds a member by its exact name. Null if there is none.
    const Member* find(std::string_view name) const;
    /// Like `find`, but follows links as long as they stay inside the archive.
    const Member* resolve(std::string_view name) const;
    std::vector<const Member*> members_in(const Member& folder) const;

    std::string path_of(const Member& member) const;
    /// The size of a file without the lost chunks at its end.
    std::uint64_t bytes_left(const Member& file) const;
    /// Whether nothing of a file is left.
    bool is_gone(const Member& file) const { return file.size > 0 && bytes_left(file) == 0; }

private:
    bool read_index();
    void salvage(bool has_header);
    void report_losses();

    FilePtr file_;
    Index index_;
    Findings findings_;
    std::map<std::string_view, const Member*> by_name_;
};

using ArchivePtr = std::shared_ptr<const Archive>;

/// Resolves a link's target from the names alone. Nullopt if the target is outside the root.
std::optional<std::string> resolve_link_name(std::string_view link, std::string_view target);

}  // namespace ckptscope::archive
