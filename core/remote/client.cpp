#include "core/remote/client.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <random>
#include <thread>
#include <utility>

#include "core/base/job_context.h"
#include "core/base/limits.h"
#include "core/base/path.h"

namespace ckptscope::remote {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kMostRefusalBytes = 65'536;

enum Status : std::uint16_t {
    Ok = 200,
    Partial = 206,
    Redirection = 300,
    BadRequest = 400,
    Unauthorized = 401,
    Forbidden = 403,
    NotFound = 404,
    Timeout = 408,
    Changed = 412,
    OutOfRange = 416,
    TooMany = 429,
    ServerFault = 500,
    NotImplemented = 501,
};

bool is_worth_retrying(const HttpReply& reply, const Refusal& refusal) {
    return reply.status == 0 || (reply.status >= ServerFault && reply.status != NotImplemented) ||
           reply.status == Timeout || reply.status == TooMany || refusal.code == "RequestTimeout";
}

std::string status_text(const HttpReply& reply, const Refusal& refusal) {
    return fmt::format("HTTP {}{}{}", reply.status, refusal.code.empty() ? "" : ", ", refusal.code);
}

std::string store_name(const Settings& settings) {
    return settings.endpoint.empty() ? "AWS in " + settings.region : "the endpoint " + settings.endpoint;
}

Aborted unreachable(const Location& location, std::string cause, Hint hint = {}) {
    return {Error::Kind::Unreachable,
            {.file = location.path(), .cause = std::move(cause), .hint = std::move(hint)}};
}

/// Sleeps for a random 50% to 100% of `longest`, so that parallel requests do not retry together.
void pause(std::chrono::milliseconds longest, const std::stop_token& stop) {
    std::random_device source;
    const auto end =
        std::chrono::steady_clock::now() + (longest * std::uniform_real_distribution(0.5, 1.0)(source));
    while (std::chrono::steady_clock::now() < end) {
        throw_if_stopped(stop);
        std::this_thread::sleep_for(std::min(longest / 8, 20ms));
    }
}

/// Times less than a second apart count as equal, because an HTTP header has only whole seconds.
bool is_same(const Version& found, const Version& listed) {
    if (!found.etag.empty() && !listed.etag.empty()) {
        return found.size == listed.size && found.etag == listed.etag;
    }
    return found.size == listed.size && (found.modified == Time() || listed.modified == Time() ||
                                         std::chrono::abs(found.modified - listed.modified) < 1s);
}

}  // namespace

Location Location::of(std::string_view path) {
    if (is_on_a_host(path)) {
        throw unsupported({}, "ssh:// locations cannot be opened", "The window and ckptscope-cli open them.");
    }
    const std::string_view rest = path.substr(std::min(kStoreScheme.size(), path.size()));
    const std::size_t slash = std::min(rest.find('/'), rest.size());
    Location location{.bucket = std::string(rest.substr(0, slash)),
                      .key = std::string(rest.substr(std::min(slash + 1, rest.size())))};
    static const RE2 bucket_name(R"(\w[\w.-]{0,254})");
    if (!RE2::FullMatch(location.bucket, bucket_name)) {
        // The error omits the path, because it may hold credentials, as in s3://KEY:SECRET@bucket.
        throw bad_request("the location has no valid bucket name",
                          "A location is s3://bucket/path. The endpoint and the key go in the AWS settings.");
    }
    return location;
}

std::string Location::path() const {
    return fmt::format("{}{}{}{}", kStoreScheme, bucket, key.empty() ? "" : "/", key);
}

std::string url_of(const std::string& bucket, const Settings& settings) {
    std::string url = !settings.endpoint.empty()
                          ? settings.endpoint
                          : fmt::format("https://s3.{}.amazonaws.com{}", settings.region,
                                        settings.region.starts_with("cn-") ? ".cn" : "");
    // A wildcard certificate does not cover a name with extra dots.
    return settings.names_bucket_in_host && RE2::FullMatch(bucket, "[a-z0-9-]{1,63}")
               ? url.insert(url.find("//") + 2, bucket + ".")
               : url + "/" + bucket;
}

Aborted changed_in_the_store(const Location& object) {
    return {Error::Kind::Unreachable,
            {.file = object.path(),
             .cause = "the object was changed or removed after the checkpoint was opened",
             .hint = "A trainer may be writing here; open the checkpoint again.",
             .is_stale = true}};
}

void Client::reset_settings() {
    const std::scoped_lock lock(mutex_);
    settings_.reset();
    for (auto& [name, known] : buckets_) {
        known.outage.reset();
    }
}

Settings Client::settings(const Location& location) {
    const std::scoped_lock lock(mutex_);
    try {
        if (!settings_) {
            settings_ = read_settings(environment_);
        }
    } catch (const Error& error) {
        Problem problem = error.problem();
        problem.file = problem.file.empty() ? location.path() : problem.file;
        throw Aborted(Error::Kind::Unreachable, std::move(problem));
    }
    Settings here = *settings_;
    if (const std::string& region = buckets_[location.bucket].region; !region.empty()) {
        here.region = region;
    }
    return here;
}

std::string Client::endpoint() {
    return settings({}).endpoint;
}

Client::Bucket Client::bucket(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return buckets_[name];
}

HttpReply Client::send(const Location& location, const std::string& query, HttpRequest request) {
    request.most_bytes = std::max(request.most_bytes, kMostRefusalBytes);
    bool has_moved = false;
    for (int attempt = 1;;) {
        throw_if_stopped(request.stop);
        if (const Bucket known = bucket(location.bucket); known.outage && Clock::now() < known.outage_ends) {
            throw Aborted(*known.outage);
        }
        const Settings here = settings(location);
        const std::string root = url_of(location.bucket, here);
        const bool has_path = root.ends_with("/" + location.bucket);
        request.region = here.region;
        request.url = query.empty() ? fmt::format("{}/{}", root, url_encoded(location.key, true))
                                    : fmt::format("{}{}?{}", root, has_path ? "" : "/", query);
        HttpReply reply = http_.send(request, here);
        downloaded_ += reply.body.size();
        const Refusal refused = reply.status >= Redirection ? refusal_in(reply) : Refusal();
        if (!refused.region.empty() && refused.region != here.region && !std::exchange(has_moved, true)) {
            const std::scoped_lock lock(mutex_);
            buckets_[location.bucket].region = refused.region;
            continue;
        }
        if (!is_worth_retrying(reply, refused)) {
            return reply;
        }
        if (attempt >= here.attempts || reply.is_failure_lasting) {
            const Aborted outage = unreachable(
                location,
                fmt::format("{} {}", store_name(here),
                            reply.status == 0 ? reply.failure : "failed with " + status_text(reply, refused)),
                reply.is_failure_lasting
                    ? "AWS_CA_BUNDLE names a file of certificates to trust."
                    : fmt::format("It was tried {}. Check the network, and AWS_ENDPOINT_URL.",
                                  count_of(static_cast<std::uint64_t>(attempt), "time")));
            const std::scoped_lock lock(mutex_);
            buckets_[location.bucket].outage = outage;
            buckets_[location.bucket].outage_ends = Clock::now() + retries_.outage;
            throw Aborted(outage);
        }
        pause(std::min<std::chrono::milliseconds>(
                  retries_.first_pause * (1U << static_cast<unsigned>(attempt++ - 1)), 10s),
              request.stop);
    }
}

Failure Client::refusal(const Location& location, const HttpReply& reply) {
    const Settings here = settings(location);
    const Refusal refused = refusal_in(reply);
    const std::string& code = refused.code;
    const std::string status = status_text(reply, refused);
    const auto about_the_key = [&](std::string_view what, Hint hint) {
        reset_settings();  // The next request re-reads the credentials, in case they were renewed.
        return unreachable(location,
                           fmt::format("the access key in {} {} ({})", here.key_origin, what, status),
                           std::move(hint));
    };
    if (code == "NoSuchBucket") {
        return unreachable(location, fmt::format("there is no such bucket as \"{}\" at {}", location.bucket,
                                                 store_name(here)));
    }
    if (code == "InvalidAccessKeyId") {
        return about_the_key("is not known to the store", "Check the credentials, and AWS_ENDPOINT_URL.");
    }
    if (code == "SignatureDoesNotMatch") {
        return about_the_key("was refused: its secret is wrong", "Check the credentials.");
    }
    if (code == "ExpiredToken" || code == "InvalidToken" || code == "TokenRefreshRequired") {
        return about_the_key("has a session token that is expired or wrong", "Renew the credentials.");
    }
    if (code == "RequestTimeTooSkewed") {
        return unreachable(location, "this machine's clock is too far from the store's to sign a request");
    }
    if (code == "InvalidObjectState") {
        return unreachable(location, "the object is in cold storage",
                           "Restore it in the object store first.");
    }
    if (reply.status == Forbidden || reply.status == Unauthorized ||
        (reply.status == BadRequest && here.key_id.empty())) {
        return {
            Error::Kind::Forbidden,
            {.file = location.path(),
             .cause = here.key_id.empty()
                          ? fmt::format("access is denied without credentials ({})", status)
                          : fmt::format("access is denied to the key in {} ({})", here.key_origin, status),
             .hint = here.key_id.empty() ? "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
                                         : "Reading needs s3:ListBucket and s3:GetObject."}};
    }
    return unreachable(location, fmt::format("{} answered {}", store_name(here), status),
                       reply.status < BadRequest
                           ? "ckptscope does not follow redirects. Check the endpoint and the region."
                           : "Check the bucket's name, the endpoint and the region.");
}

Page Client::list(const Location& folder, const Page* previous, const JobLink& job, bool is_probe) {
    const std::string token = previous != nullptr ? url_encoded(previous->next_token, false) : "";
    const std::string prefix = folder.key.empty() ? "" : url_encoded(folder.key + "/", false);
    const std::string query = fmt::format("{}delimiter=%2F&encoding-type=url&list-type=2{}&prefix={}",
                                          token.empty() ? "" : "continuation-token=" + token + "&",
                                          is_probe ? "&max-keys=2" : "", prefix);
    const HttpReply reply = send(folder, query, {.most_bytes = limits::kTextBytes, .stop = job.stop_token()});
    job.receive(reply.body.size());
    // A store with real folders reports the prefix itself as not found.
    if (reply.status == NotFound && refusal_in(reply).code == "NoSuchKey") {
        return {};
    }
    if (reply.status != Ok) {
        refusal(folder, reply).raise();
    }
    std::optional<Page> page = parse_page(reply.body);
    if (!page) {
        throw unreachable(folder, store_name(settings(folder)) + " does not answer as an S3 store does",
                          "It may be the address of a web console.");
    }
    if (page->is_truncated && !is_probe &&
        (page->next_token.empty() || (previous != nullptr && page->next_token == previous->next_token))) {
        throw unreachable(folder,
                          "the store returned a partial listing, and does not say how to get the rest");
    }
    return *std::move(page);
}

std::optional<Version> Client::head(const Location& object, const JobLink& job) {
    const HttpReply reply = send(object, {}, {.is_head = true, .stop = job.stop_token()});
    if (reply.status != Ok && reply.status != NotFound) {
        refusal(object, reply).raise();
    }
    return reply.status == Ok ? version_in(reply) : std::nullopt;
}

Client::Part Client::get(const Location& object, const Version& version, ByteRange range,
                         const std::stop_token& stop) {
    HttpReply reply = send(object, {},
                           {.range = range,
                            .if_match = version.etag.empty() ? "" : fmt::format("\"{}\"", version.etag),
                            .most_bytes = range.length,
                            .stop = stop});
    if (reply.status == Changed || reply.status == OutOfRange || reply.status == NotFound) {
        throw changed_in_the_store(object);
    }
    if (reply.status != Ok && reply.status != Partial) {
        throw Aborted(Error::Kind::Unreachable, refusal(object, reply).problem());
    }
    // Not every store honours If-Match.
    const Version found = version_in(reply).value_or(Version{.size = version.size});
    if (!is_same(found, version)) {
        throw changed_in_the_store(object);
    }
    if (!holds(reply, range) || (reply.header("content-range").empty() && range.length != version.size)) {
        throw unreachable(object, "the server ignores Range, and sent other bytes than were asked for",
                          "Reading in place needs Range requests. Download the checkpoint instead.");
    }
    return {.bytes = std::move(reply.body), .version = found};
}

}  // namespace ckptscope::remote
