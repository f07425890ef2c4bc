#pragma once

#include <set>

#include "core/io/storage.h"
#include "core/remote/client.h"

namespace ckptscope::remote {

/// What is in a store, seen as folders and files. Formats ask after many names that are not there, so one
/// listing of their folder answers them all. Any thread may use it.
class ListingCache {
public:
    struct Item {
        /// Nothing for a folder.
        std::optional<Version> version;

        Entry entry(std::string_view name) const;
    };

    explicit ListingCache(std::shared_ptr<Client> client) : client_(std::move(client)) {}

    std::optional<Item> find(const Location& location);
    Listing list(const Location& folder);
    void forget();

private:
    using Items = std::map<std::string, Item>;

    struct Folder {
        /// Held while the store is asked, so that it is asked once.
        std::timed_mutex mutex;
        Items items;
        /// The last that was fetched, without its entries.
        std::optional<Page> page;
        /// Why it cannot be listed.
        std::optional<Error> denial;
        /// What has been asked for by name, where the listing is long or denied.
        std::map<std::string, std::optional<Item>> probed;

        bool is_whole() const { return page && !page->is_truncated; }
    };

    std::shared_ptr<Folder> folder_at(const Location& location);
    /// Whether a listing that is at hand shows that there is no such folder, or none around it.
    bool is_known_absent(const Location& folder);
    void fetch_page(const Location& location, Folder& folder);
    std::optional<Item> look_up(const Location& location);
    std::optional<Item> probe(const Location& location);

    std::shared_ptr<Client> client_;
    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Folder>> folders_;
    /// Where something has been found, so that a denial is likelier a wrong guess than a wrong key.
    std::set<std::string> open_buckets_;
};

}  // namespace ckptscope::remote
