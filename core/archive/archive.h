#pragma once

#include <map>

#include "core/archive/index.h"
#include "core/io/file.h"

namespace ckptscope::archive {

/// The index of a `.ckptz`, as far as it could be found. It holds no open file, and any thread may use it.
class Archive {
public:
    /// Throws only if nothing can be listed. An archive that has lost its end is read by its catalog, which
    /// lies at the start, and by the heads of its records.
    explicit Archive(FilePtr file);
    Archive(const Archive&) = delete;
    Archive& operator=(const Archive&) = delete;
    ~Archive() = default;

    const FilePtr& file() const { return file_; }
    const Index& index() const { return index_; }
    /// What opening it has shown. Damage within a chunk shows only when that is read.
    const Findings& findings() const { return findings_; }

    /// By its exact name. Null if there is none.
    const Member* find(std::string_view name) const;
    /// The same with links followed, as long as they stay in the archive.
    const Member* resolve(std::string_view name) const;
    std::vector<const Member*> members_in(const Member& folder) const;

    std::string path_of(const Member& member) const;
    /// How much of a file is left if what is gone from its end is left off.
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

/// The name that a link leads to, going by names alone. Nothing if it leads out of the root.
std::optional<std::string> name_behind(std::string_view link, std::string_view target);

}  // namespace ckptscope::archive
