#include "core/backend/remote/streamed_storage.h"

#include "core/base/path.h"
#include "core/remote/object_file.h"

namespace ckptscope {
namespace {

using protocol::RemoteEntry;

/// What all copies of a `StreamedStorage` share.
class Streams {
public:
    using Entries = std::shared_ptr<const std::vector<RemoteEntry>>;

    explicit Streams(const protocol::RemoteFiles& files)
        : files_(&files),
          downloads_(std::make_shared<remote::Downloads>(
              [&files, received = received_](const remote::Downloads::Object& object, remote::ByteRange range,
                                             const std::stop_token& stop) {
                  const remote::Version& version = object.version();
                  JobContext job(stop);
                  std::string bytes =
                      files.read(object.path(),
                                 {.entry = {.size = version.size, .modified = version.modified},
                                  .identity = version.etag},
                                 range.offset, range.length, job);
                  protocol::require(bytes.size() == range.length, "range of a file");
                  *received += bytes.size();
                  return remote::Client::Part{std::move(bytes), version};
              })) {}

    std::uint64_t received() const { return *received_; }

    void forget() {
        const std::scoped_lock lock(mutex_);
        listings_.clear();
    }

    /// Formats probe for many names, and one listing of their folder answers them all.
    Entries list(const std::string& folder, const JobLink& link) {
        constexpr std::chrono::seconds kLifetime{2};
        std::unique_lock lock(mutex_);
        std::erase_if(listings_,
                      [now = Clock::now()](const auto& entry) { return entry.second.expires < now; });
        if (const auto known = listings_.find(folder); known != listings_.end()) {
            return value_or_throw(known->second);
        }
        lock.unlock();
        Listed listed = fetch(folder, link);
        listed.expires = Clock::now() + kLifetime;
        lock.lock();
        return value_or_throw(listings_[folder] = std::move(listed));
    }

    std::optional<RemoteEntry> find(const std::string& path, const JobLink& link) {
        const std::string_view name = base_name(path);
        try {
            if (parent_path(path) != path && is_plain_name(name) && name != "~") {
                const Entries entries = list(parent_path(path), link);
                const auto found = std::ranges::lower_bound(*entries, name, {}, [](const RemoteEntry& each) {
                    return std::string_view(each.entry.name);
                });
                if (found == entries->end() || found->entry.name != name) {
                    return std::nullopt;
                }
                if (found->entry.kind != Entry::Kind::Other) {
                    return *found;
                }
            }
        } catch (const Error& error) {
            // A folder that may not be listed can still lead to the path.
            if (error.kind() == Error::Kind::NotFound || error.problem().error_number == ENOTDIR) {
                return std::nullopt;
            }
        }
        JobContext job(link.stop_token());
        return files_->status(path, job);
    }

    FilePtr file(const std::string& path, const JobLink& link) {
        try {
            const std::optional<RemoteEntry> found = find(path, link);
            if (!found || !found->entry.is_file()) {
                return unavailable_file(
                    {.file = path,
                     .cause = found ? "this is not a regular file" : "the file is missing",
                     .error_number = found ? 0 : ENOENT});
            }
            if (Problem fault = found->fault.value_or(Problem()); found->fault) {
                fault.file = path;
                return unavailable_file(std::move(fault));
            }
            return remote::object_file(
                downloads_,
                downloads_->object(path, {found->entry.size, found->entry.modified, found->identity}),
                found->identity, link);
        } catch (const Error& error) {
            return unavailable_file({.file = path, .cause = error.problem().cause, .is_unreadable = true});
        }
    }

private:
    using Clock = std::chrono::steady_clock;

    struct Listed {
        Entries entries;
        std::optional<Error> failure;
        Clock::time_point expires;
    };

    static Entries value_or_throw(const Listed& listed) {
        return listed.failure ? throw Error(*listed.failure) : listed.entries;
    }

    Listed fetch(const std::string& folder, const JobLink& link) const {
        try {
            JobContext job(link.stop_token());
            auto entries = std::make_shared<const std::vector<RemoteEntry>>(files_->list(folder, job));
            // Files that are copied are named after these.
            for (std::string_view previous; const RemoteEntry& each : *entries) {
                protocol::require(is_plain_name(each.entry.name) &&
                                      std::exchange(previous, each.entry.name) < each.entry.name,
                                  "listing");
            }
            return {.entries = std::move(entries)};
        } catch (const Error& error) {
            return {.failure = error};
        }
    }

    const protocol::RemoteFiles* files_;
    std::shared_ptr<std::atomic<std::uint64_t>> received_ = std::make_shared<std::atomic<std::uint64_t>>(0);
    std::shared_ptr<remote::Downloads> downloads_;
    std::mutex mutex_;
    std::map<std::string, Listed> listings_;
};

class StreamedStorage final : public Storage {
public:
    StreamedStorage(std::shared_ptr<const Storage> own, const protocol::RemoteFiles& files,
                    bool (*is_streamed)(std::string_view))
        : own_(std::move(own)), streams_(std::make_shared<Streams>(files)), is_streamed_(is_streamed) {}

    std::optional<Entry> status(const std::string& path) const override {
        if (!is_streamed_(path)) {
            return own_->status(path);
        }
        std::optional<RemoteEntry> found = streams_->find(path, job_);
        if (!found) {
            return std::nullopt;
        }
        found->entry.name = base_name(path);
        return std::move(found->entry);
    }

    std::shared_ptr<const Listing> list(const std::string& folder) const override {
        if (!is_streamed_(folder)) {
            return own_->list(folder);
        }
        const auto listing = std::make_shared<Listing>();
        const Streams::Entries entries = streams_->list(folder, job_);
        std::ranges::transform(*entries, std::back_inserter(*listing), &RemoteEntry::entry);
        return listing;
    }

    void visit(const std::string& folder, const EntryVisitor& visitor) const override {
        is_streamed_(folder) ? Storage::visit(folder, visitor) : own_->visit(folder, visitor);
    }

    FilePtr file(const std::string& path) const override {
        return is_streamed_(path) ? streams_->file(path, job_) : own_->file(path);
    }
    std::string canonical(const std::string& folder) const override {
        return is_streamed_(folder) ? folder : own_->canonical(folder);
    }
    const StorageWriter* writer() const override { return own_->writer(); }
    std::uint64_t downloaded() const override { return own_->downloaded() + streams_->received(); }

    std::shared_ptr<const Storage> for_job(const JobLink& job) const override {
        const auto storage = std::make_shared<StreamedStorage>(*this);
        const std::shared_ptr<const Storage> charged = own_->for_job(job);
        storage->own_ = charged ? charged : own_;
        storage->job_ = job;
        return storage;
    }

    void refresh() const override {
        own_->refresh();
        streams_->forget();
    }

private:
    std::shared_ptr<const Storage> own_;
    std::shared_ptr<Streams> streams_;
    bool (*is_streamed_)(std::string_view);
    JobLink job_;
};

}  // namespace

Workspace streaming_workspace(std::shared_ptr<const Storage> own, const protocol::RemoteFiles& files,
                              bool (*is_streamed)(std::string_view), std::shared_ptr<const Cache> cache) {
    return Workspace(Registry::built_in(),
                     std::make_shared<StreamedStorage>(std::move(own), files, is_streamed), std::move(cache))
        .with_remote_measuring(std::bind_front(&protocol::RemoteFiles::measure, &files));
}

}  // namespace ckptscope
