#pragma once

#include <set>

#include "core/io/storage.h"
#include "core/remote/client.h"

namespace ckptscope::remote {

/// A store's contents, seen as folders and files. Formats probe for many names that do not exist, and one
/// listing of their folder answers them all. Thread-safe.
class ListingCache {
public:
    struct Item {
        /// Nullopt for a folder.
        std::optional<Version> version;

        Entry entry(std::string_view name) const;
    };

    explicit ListingCache(std::shared_ptr<Client> client) : client_(std::move(client)) {}

    std::optional<Item> find(const Location& location, const JobLink& job);
    Listing list(const Location& folder, const JobLink& job);
    void forget();

private:
    using Items = std::map<std::string, Item>;

    struct Folder {
        /// Held during the request, so that it is sent only once.
        std::timed_mutex mutex;
        Items items;
        /// The last page that was fetched, without its entries.
        std::optional<Page> page;
        /// Why it cannot be listed.
        std::optional<Error> denial;
        /// Entries looked up by name, because the listing is long or denied.
        std::map<std::string, std::optional<Item>> probed;

        bool is_whole() const { return page && !page->is_truncated; }
    };

    std::shared_ptr<Folder> folder_at(const Location& location);
    /// Whether a cached listing shows that this folder, or one of its parents, does not exist.
    bool is_known_absent(const Location& folder);
    void fetch_page(const Location& location, Folder& folder, const JobLink& job);
    std::optional<Item> look_up(const Location& location, const JobLink& job);
    std::optional<Item> probe(const Location& location, const JobLink& job);

    std::shared_ptr<Client> client_;
    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Folder>> folders_;
    /// Buckets in which something was found. There, a denial more likely means a wrong name than a wrong key.
    std::set<std::string> open_buckets_;
};

}  // namespace ckptscope::remote
