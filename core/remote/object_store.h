#pragma once

#include "core/remote/downloads.h"
#include "core/remote/listing_cache.h"

namespace ckptscope::remote {

/// Wraps a storage so that `s3://bucket/key` can be read too. Until such a path is used, it reads no settings
/// and starts no threads.
class ObjectStore final : public Storage {
public:
    explicit ObjectStore(std::shared_ptr<const Storage> local, Environment environment = from_process,
                         RetryPolicy retries = {});

    std::optional<Entry> status(const std::string& path) const override;
    std::shared_ptr<const Listing> list(const std::string& folder) const override;
    void visit(const std::string& folder, const EntryVisitor& visitor) const override;
    FilePtr file(const std::string& path) const override;
    std::string canonical(const std::string& folder) const override;
    const StorageWriter* writer() const override { return local_->writer(); }
    std::shared_ptr<const Storage> for_job(const JobLink& job) const override;
    std::uint64_t downloaded() const override { return client_->downloaded(); }
    void refresh() const override;

private:
    std::shared_ptr<const Storage> local_;
    std::shared_ptr<Client> client_;
    std::shared_ptr<Downloads> downloads_;
    std::shared_ptr<ListingCache> listings_;
    JobLink job_;
};

}  // namespace ckptscope::remote
