#include "core/remote/object_store.h"

#include <fmt/format.h>

#include <cerrno>

#include "core/base/path.h"
#include "core/remote/object_file.h"

namespace ckptscope::remote {

ObjectStore::ObjectStore(std::shared_ptr<const Storage> local, Environment environment, RetryPolicy retries)
    : local_(std::move(local)),
      client_(std::make_shared<Client>(std::move(environment), retries)),
      downloads_(std::make_shared<Downloads>(
          [client = client_](const Downloads::Object& object, ByteRange range, const std::stop_token& stop) {
              return client->get(Location::of(object.path()), object.version(), range, stop);
          })),
      listings_(std::make_shared<ListingCache>(client_)) {}

std::optional<Entry> ObjectStore::status(const std::string& path) const {
    if (!is_remote(path)) {
        return local_->status(path);
    }
    const std::optional<ListingCache::Item> item = listings_->find(Location::of(path), job_);
    return item ? std::optional(item->entry(base_name(path))) : std::nullopt;
}

std::shared_ptr<const Listing> ObjectStore::list(const std::string& folder) const {
    return is_remote(folder) ? std::make_shared<const Listing>(listings_->list(Location::of(folder), job_))
                             : local_->list(folder);
}

void ObjectStore::visit(const std::string& folder, const EntryVisitor& visitor) const {
    is_remote(folder) ? Storage::visit(folder, visitor) : local_->visit(folder, visitor);
}

FilePtr ObjectStore::file(const std::string& path) const {
    if (!is_remote(path)) {
        return local_->file(path);
    }
    try {
        const Location location = Location::of(path);
        const std::optional<ListingCache::Item> item = listings_->find(location, job_);
        if (!item || !item->version) {
            return unavailable_file({.file = path,
                                     .cause = item ? "this is a folder" : "the file is missing",
                                     .error_number = item ? 0 : ENOENT});
        }
        const Version& version = *item->version;
        return object_file(downloads_, downloads_->object(path, version),
                           version.etag.empty()
                               ? ""
                               : fmt::format("{} {} {}", client_->endpoint(), version.etag, version.size),
                           job_);
    } catch (const Error& error) {
        return unavailable_file({.file = path, .cause = error.problem().cause, .hint = error.problem().hint});
    }
}

std::string ObjectStore::canonical(const std::string& folder) const {
    return is_remote(folder) ? folder : local_->canonical(folder);
}

std::shared_ptr<const Storage> ObjectStore::for_job(const JobLink& job) const {
    const auto store = std::make_shared<ObjectStore>(*this);
    store->job_ = job;
    return store;
}

void ObjectStore::refresh() const {
    listings_->forget();
    client_->reset_settings();
}

}  // namespace ckptscope::remote
