#pragma once

#include <atomic>

#include "core/base/error.h"
#include "core/remote/replies.h"

namespace ckptscope::remote {

/// `s3://bucket/key`, taken apart.
struct Location {
    std::string bucket;
    std::string key;

    /// Throws if it names no bucket.
    static Location of(std::string_view path);
    std::string path() const;
};

struct RetryPolicy {
    /// With a server that says nothing.
    std::chrono::seconds silence{20};
    /// Before the second attempt. It doubles for each further one.
    std::chrono::milliseconds first_pause{200};
    /// After a request has used up its attempts, others to that bucket fail at once for this long.
    std::chrono::seconds outage{5};
};

/// The three requests of S3 that reading needs, retried and with their failures explained. Any thread may
/// use it. A failure that says nothing of the object is thrown as `Aborted`.
class Client {
public:
    using Check = std::function<void()>;

    Client(Environment environment, RetryPolicy retries)
        : environment_(std::move(environment)), retries_(retries), http_(retries.silence) {}

    /// What lies directly in a folder, from where `previous` ended if that is not null. With `is_probe`, just
    /// enough to tell whether there is anything. Throws `Forbidden` where only listing may be denied.
    Page list(const Location& folder, const Page* previous, bool is_probe = false);
    /// Nothing if there is no such object.
    std::optional<Version> head(const Location& object);

    struct Part {
        std::string bytes;
        /// As the reply has it.
        Version version;
    };
    /// Throws if the object is no longer of that version.
    Part get(const Location& object, const Version& version, ByteRange range, const Check& check);

    /// Has the settings read anew, and forgets outages.
    void start_afresh();
    std::string endpoint();
    std::uint64_t downloaded() const { return downloaded_; }

private:
    using Clock = std::chrono::steady_clock;

    struct Bucket {
        /// Where the store has said that it is.
        std::string region;
        std::optional<Aborted> outage;
        Clock::time_point outage_ends;
    };

    Settings settings(const Location& location);
    Bucket bucket(const std::string& name);
    /// The first reply that is not worth another attempt.
    HttpReply send(const Location& location, const std::string& query, HttpRequest request);
    Failure refusal(const Location& location, const HttpReply& reply);

    Environment environment_;
    RetryPolicy retries_;
    Http http_;
    std::atomic<std::uint64_t> downloaded_ = 0;
    std::mutex mutex_;
    std::optional<Settings> settings_;
    std::map<std::string, Bucket> buckets_;
};

/// The address of a bucket, without a last slash.
std::string url_of(const std::string& bucket, const Settings& settings);

Aborted changed_in_the_store(const Location& object);

}  // namespace ckptscope::remote
