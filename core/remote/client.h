#pragma once

#include <atomic>

#include "core/base/error.h"
#include "core/base/job_context.h"
#include "core/remote/replies.h"

namespace ckptscope::remote {

/// A parsed `s3://bucket/key`.
struct Location {
    std::string bucket;
    std::string key;

    /// Throws if it names no bucket.
    static Location of(std::string_view path);
    std::string path() const;
};

struct RetryPolicy {
    /// How long to wait for a server that sends nothing.
    std::chrono::seconds silence{20};
    /// The pause before the second attempt. It doubles for each further attempt.
    std::chrono::milliseconds first_pause{200};
    /// After a request has used up its attempts, others to that bucket fail at once for this long.
    std::chrono::seconds outage{5};
};

/// The three S3 requests needed for reading, with retries and clear error messages. Thread-safe. A failure
/// that is not about the object itself is thrown as `Aborted`.
class Client {
public:
    Client(Environment environment, RetryPolicy retries)
        : environment_(std::move(environment)), retries_(retries), http_(retries.silence) {}

    /// Lists a folder's direct children, continuing after `previous` if that is not null. With `is_probe`,
    /// fetches just enough to see whether any exist. Throws `Forbidden` if only listing may be denied.
    Page list(const Location& folder, const Page* previous, const JobLink& job, bool is_probe = false);
    /// Nullopt if there is no such object.
    std::optional<Version> head(const Location& object, const JobLink& job);

    struct Part {
        std::string bytes;
        /// The version that the reply reports.
        Version version;
    };
    /// Throws if the object is no longer of that version.
    Part get(const Location& object, const Version& version, ByteRange range, const std::stop_token& stop);

    /// Makes the next request re-read the settings, and forgets outages.
    void reset_settings();
    std::string endpoint();
    std::uint64_t downloaded() const { return downloaded_; }

private:
    using Clock = std::chrono::steady_clock;

    struct Bucket {
        /// The bucket's region, as reported by the store.
        std::string region;
        std::optional<Aborted> outage;
        Clock::time_point outage_ends;
    };

    Settings settings(const Location& location);
    Bucket bucket(const std::string& name);
    /// Retries until a reply is final, and returns that reply.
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

/// The URL of a bucket, without a trailing slash.
std::string url_of(const std::string& bucket, const Settings& settings);

Aborted changed_in_the_store(const Location& object);

}  // namespace ckptscope::remote
