#pragma once

#include <map>
#include <mutex>

#include "core/io/storage.h"

namespace ckptscope {

/// Caches the folder listings of another storage. Each job uses one, so that all formats see the same listing
/// while a trainer writes, and a run of thousands of saves is not listed once per save.
class SnapshotStorage final : public Storage {
public:
    explicit SnapshotStorage(const Storage& source) : source_(&source) {}

    std::optional<Entry> status(const std::string& path) const override { return source_->status(path); }
    FilePtr file(const std::string& path) const override { return source_->file(path); }
    std::string canonical(const std::string& folder) const override { return source_->canonical(folder); }
    const StorageWriter* writer() const override { return source_->writer(); }

    std::shared_ptr<const Listing> list(const std::string& folder) const override {
        const std::scoped_lock lock(mutex_);
        std::shared_ptr<const Listing>& listing = listings_[folder];
        if (!listing) {
            listing = source_->list(folder);
        }
        return listing;
    }

private:
    const Storage* source_;
    mutable std::mutex mutex_;
    mutable std::map<std::string, std::shared_ptr<const Listing>> listings_;
};

}  // namespace ckptscope
