#include "core/remote/listing_cache.h"

#include <algorithm>
#include <utility>

#include "core/base/job_context.h"
#include "core/base/limits.h"
#include "core/base/path.h"

namespace ckptscope::remote {
namespace {

Location parent_of(const Location& location) {
    return Location::of(parent_path(location.path()));
}

std::unique_lock<std::timed_mutex> lock_unless_cancelled(std::timed_mutex& mutex, const JobLink& job) {
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(50))) {
        throw_if_stopped(job.stop_token());
    }
    return lock;
}

}  // namespace

Entry ListingCache::Item::entry(std::string_view name) const {
    if (!version) {
        return {.name = std::string(name), .kind = Entry::Kind::Folder};
    }
    return {.name = std::string(name),
            .kind = Entry::Kind::File,
            .size = version->size,
            .modified = version->modified};
}

void ListingCache::forget() {
    const std::scoped_lock lock(mutex_);
    folders_.clear();
    open_buckets_.clear();
}

std::shared_ptr<ListingCache::Folder> ListingCache::folder_at(const Location& location) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Folder>& folder = folders_[location.path()];
    folder = folder ? folder : std::make_shared<Folder>();
    return folder;
}

bool ListingCache::is_known_absent(const Location& folder) {
    for (Location inner = folder; !inner.key.empty(); inner = parent_of(inner)) {
        const std::shared_ptr<Folder> outer = folder_at(parent_of(inner));
        if (const std::unique_lock lock(outer->mutex, std::try_to_lock); lock && outer->is_whole()) {
            const std::string name(base_name(inner.key));
            const auto found = outer->items.find(name);
            return is_plain_name(name) && (found == outer->items.end() || found->second.version);
        }
    }
    return false;
}

void ListingCache::fetch_page(const Location& location, Folder& folder, const JobLink& job) {
    Page page = client_->list(location, folder.page ? &*folder.page : nullptr, job);
    const std::string prefix = location.key.empty() ? "" : location.key + "/";
    // Skip a web console's nameless marker for the folder itself, and path-changing names such as "..".
    const auto add = [&](std::string_view key, const Item& item) {
        if (!key.starts_with(prefix) || !is_plain_name(key.substr(prefix.size()))) {
            return;
        }
        // A key can be an object and a folder at once. An empty one is then only a marker.
        Item& known = folder.items.try_emplace(std::string(key.substr(prefix.size())), item).first->second;
        if (known.version && known.version->size == 0 && !item.version) {
            known = item;
        }
    };
    for (const auto& [key, version] : std::exchange(page.objects, {})) {
        key.ends_with('/') ? add(key.substr(0, key.size() - 1), {}) : add(key, {.version = version});
    }
    for (const std::string& key : std::exchange(page.prefixes, {})) {
        add(std::string_view(key).substr(0, key.size() - (key.ends_with('/') ? 1 : 0)), {});
    }
    folder.page = std::move(page);
}

std::optional<ListingCache::Item> ListingCache::probe(const Location& location, const JobLink& job) {
    std::optional<Version> version;
    std::optional<Error> denial;
    try {
        version = client_->head(location, job);
    } catch (const Error& error) {
        denial = error;  // Without list permission, S3 does not report an object as missing.
    }
    if (version && version->size > 0) {
        return Item{.version = version};
    }
    try {
        const Page inside = client_->list(location, nullptr, job, true);
        if (!inside.objects.empty() || !inside.prefixes.empty()) {
            return Item();
        }
    } catch (const Error&) {
        const std::scoped_lock lock(mutex_);
        if (denial && !open_buckets_.contains(location.bucket)) {
            throw;
        }
    }
    return version ? std::optional(Item{.version = version}) : std::nullopt;
}

std::optional<ListingCache::Item> ListingCache::find(const Location& location, const JobLink& job) {
    // Formats probe for PATH.index and the like. If PATH is a bucket, that would query a different bucket.
    if (location.key.empty()) {
        return Item();
    }
    std::optional<Item> item = look_up(location, job);
    if (item) {
        const std::scoped_lock lock(mutex_);
        open_buckets_.insert(location.bucket);
    }
    return item;
}

std::optional<ListingCache::Item> ListingCache::look_up(const Location& location, const JobLink& job) {
    const Location around = parent_of(location);
    if (is_known_absent(around)) {
        return std::nullopt;
    }
    const std::shared_ptr<Folder> parent = folder_at(around);
    const auto lock = lock_unless_cancelled(parent->mutex, job);
    if (!parent->page && !parent->denial) {
        try {
            fetch_page(around, *parent, job);
        } catch (const Failure& error) {
            if (error.kind() != Error::Kind::Forbidden) {
                Problem problem = error.problem();
                problem.file = problem.file == around.path() ? location.path() : problem.file;
                Failure(error.kind(), std::move(problem)).raise();
            }
            parent->denial = as_error(error);
        }
    }
    const std::string name(base_name(location.key));
    if (const auto found = parent->items.find(name); found != parent->items.end()) {
        return found->second;
    }
    if (parent->is_whole() && is_plain_name(name)) {
        return std::nullopt;
    }
    if (!parent->probed.contains(name)) {
        parent->probed.emplace(name, probe(location, job));
    }
    return parent->probed.at(name);
}

Listing ListingCache::list(const Location& folder, const JobLink& job) {
    if (is_known_absent(folder)) {
        throw Error(Error::Kind::NotFound, {.file = folder.path(), .cause = "there is no such folder"});
    }
    const std::shared_ptr<Folder> known = folder_at(folder);
    const auto lock = lock_unless_cancelled(known->mutex, job);
    if (known->denial) {
        throw Error(*known->denial);
    }
    for (std::size_t pages = 0; !known->is_whole(); ++pages) {
        if (pages == limits::kListingPages) {
            throw unsupported(folder.path(), "the folder's listing is too long");
        }
        fetch_page(folder, *known, job);
    }
    Listing entries;
    entries.reserve(known->items.size());
    for (const auto& [name, item] : known->items) {
        entries.push_back(item.entry(name));
    }
    return entries;
}

}  // namespace ckptscope::remote
