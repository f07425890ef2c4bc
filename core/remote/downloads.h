#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "core/base/job_context.h"
#include "core/remote/client.h"

namespace ckptscope::remote {

/// Downloads spans of objects on a few threads, and caches the latest. Readers share a span that is already
/// in flight, so parallel scans download nothing twice.
class Downloads {
public:
    class Span;
    using SpanPtr = std::shared_ptr<Span>;

    /// One version of an object, shared by all its readers.
    class Object {
    public:
        Object(std::string path, Version version) : path_(std::move(path)), version_(std::move(version)) {}

        const std::string& path() const { return path_; }
        const Version& version() const { return version_; }

    private:
        friend Downloads;

        std::string path_;
        Version version_;
        /// The version in the first reply. On a store without ETags, this is the only way to detect a change.
        std::optional<Version> first_seen_;
        /// The object's spans, by offset. They do not overlap.
        std::map<std::uint64_t, std::weak_ptr<Span>> spans_;
    };
    using ObjectPtr = std::shared_ptr<Object>;

    class Span {
    public:
        std::uint64_t begin() const { return range_.offset; }
        std::uint64_t end() const { return range_.offset + range_.length; }

    private:
        friend Downloads;

        ObjectPtr object_;
        ByteRange range_;
        JobLink job_;
        bool is_done_ = false;
        std::string bytes_;
        std::exception_ptr failure_;
    };

    /// Downloads one range, and throws if the object is no longer of its version.
    using Fetch = std::function<Client::Part(const Object&, ByteRange, const std::stop_token&)>;

    explicit Downloads(Fetch fetch) : fetch_(std::move(fetch)) {}

    /// Returns the same `Object` for as long as any data of that version is in use or cached.
    ObjectPtr object(const std::string& path, const Version& version);

    /// The span that holds `offset`. A new span extends towards `end`, and is fetched unless it is released
    /// first.
    SpanPtr span_at(const ObjectPtr& object, std::uint64_t offset, std::uint64_t end, bool is_urgent,
                    const JobLink& job);
    /// Waits for the span's bytes, which stay valid as long as the span does.
    std::string_view await(const SpanPtr& span, const std::stop_token& stop);

    /// Whether there is memory left for reading ahead.
    bool has_room() const;

private:
    void work(const std::stop_token& stop);
    void fetch(const SpanPtr& span, const std::stop_token& stop);

    Fetch fetch_;
    /// The bytes of all spans that exist.
    std::shared_ptr<std::atomic<std::uint64_t>> held_ = std::make_shared<std::atomic<std::uint64_t>>(0);
    std::mutex mutex_;
    std::condition_variable_any has_work_;
    std::condition_variable_any has_arrived_;
    std::map<std::string, std::weak_ptr<Object>> objects_;
    std::size_t objects_after_sweep_ = 0;
    std::deque<std::weak_ptr<Span>> waiting_;
    /// The oldest comes first.
    std::deque<SpanPtr> kept_;
    std::uint64_t kept_bytes_ = 0;
    std::size_t idle_ = 0;
    // Declared last, so that the threads stop first.
    std::vector<std::jthread> threads_;
};

}  // namespace ckptscope::remote
