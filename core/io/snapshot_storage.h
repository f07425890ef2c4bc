#pragma once

#include <algorithm>
#include <map>
#include <mutex>

#include "core/base/path.h"
#include "core/io/storage.h"

namespace ckptscope {

/// Caches the folder listings of another storage. Each job uses one, so that all formats see the same listing
/// while a trainer writes, and a run of thousands of saves is not listed once per save.
class SnapshotStorage final : public Storage {
public:
    /// Where `status` gets its answer for an entry of a folder that has been listed.
    enum class Status : std::uint8_t { Asked, FromListing };

    explicit SnapshotStorage(const Storage& source, Status status = Status::Asked)
        : source_(&source), status_(status) {}

    std::optional<Entry> status(const std::string& path) const override {
        const std::shared_ptr<const Listing> listing =
            status_ == Status::FromListing ? listed_around(path) : nullptr;
        if (!listing) {
            return source_->status(path);
        }
        const auto found = std::ranges::lower_bound(*listing, base_name(path), {}, &Entry::name);
        if (found == listing->end() || found->name != base_name(path)) {
            return std::nullopt;
        }
        return found->kind != Entry::Kind::Other ? *found : source_->status(path);
    }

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

    /// From now on the folder seems to hold only these entries.
    void set_listing(const std::string& folder, std::shared_ptr<const Listing> listing) {
        const std::scoped_lock lock(mutex_);
        listings_[folder] = std::move(listing);
    }

private:
    std::shared_ptr<const Listing> listed_around(const std::string& path) const {
        const std::scoped_lock lock(mutex_);
        const auto found = listings_.find(parent_path(path));
        return found != listings_.end() && found->first != path && is_plain_name(base_name(path))
                   ? found->second
                   : nullptr;
    }

    const Storage* source_;
    Status status_;
    mutable std::mutex mutex_;
    mutable std::map<std::string, std::shared_ptr<const Listing>> listings_;
};

}  // namespace ckptscope
