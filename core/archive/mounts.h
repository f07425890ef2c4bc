#pragma once

#include "core/archive/archived_file.h"
#include "core/io/storage.h"

namespace ckptscope::archive {

/// Wraps a storage so that each `*.ckptz` file can also be opened as a read-only folder. Its parent folder
/// still lists it as a file, so no layout mistakes it for a save and no directory walk enters it.
class Mounts final : public Storage {
public:
    explicit Mounts(std::shared_ptr<const Storage> outer) : outer_(std::move(outer)) {}

    std::optional<Entry> status(const std::string& path) const override;
    std::shared_ptr<const Listing> list(const std::string& folder) const override;
    void visit(const std::string& folder, const EntryVisitor& visitor) const override;
    FilePtr file(const std::string& path) const override;
    std::string canonical(const std::string& folder) const override;
    const StorageWriter* writer() const override { return outer_->writer(); }
    std::uint64_t downloaded() const override { return outer_->downloaded(); }
    void refresh() const override { outer_->refresh(); }

    /// Like `for_job`. The copy shares the open archives with this storage.
    std::shared_ptr<const Mounts> charged_to(const JobLink& job) const;
    const Storage& outer() const { return *outer_; }
    /// The path of the archive that `path` is or lies in, if any. It opens nothing.
    std::optional<std::string> archive_around(const std::string& path) const;
    /// Throws if it cannot be opened.
    ArchivePtr open(const std::string& archive) const { return mount(archive).archive; }
    /// Throws if `path` lies in an object store, or is or lies in an archive.
    void require_changeable(const std::string& path) const;

private:
    struct Mount {
        ArchivePtr archive;
        std::shared_ptr<ChunkCache> cache;
    };

    struct Recent {
        std::mutex mutex;
        /// The most recently used comes first.
        std::list<Mount> mounts;
    };

    Mount mount(const std::string& archive) const;

    std::shared_ptr<const Storage> outer_;
    std::shared_ptr<Recent> recent_ = std::make_shared<Recent>();
    JobLink job_;
};

/// `path` relative to `root`, the folder or archive that contains it.
std::string name_within(std::string_view root, std::string_view path);

}  // namespace ckptscope::archive
