#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "core/remote/settings.h"

namespace ckptscope::remote {

struct Libcurl;

struct ByteRange {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

struct HttpRequest {
    /// Encoded, and with its query sorted, as the signature needs it.
    std::string url;
    std::string region;
    bool is_head = false;
    std::optional<ByteRange> range;
    std::string if_match;
    /// A longer body is truncated.
    std::uint64_t most_bytes = 0;
    /// Checked at least once a second. A stop throws `Aborted`.
    std::stop_token stop;
};

struct HttpReply {
    /// 0 if no complete reply arrived; `failure` then says why, as a phrase for a message.
    long status = 0;
    std::string failure;
    bool is_failure_lasting = false;
    /// Keyed by the header's name in lower case.
    std::map<std::string, std::string> headers;
    std::string body;
    bool is_cut_off = false;

    std::string header(const std::string& name) const {
        const auto found = headers.find(name);
        return found != headers.end() ? found->second : "";
    }
};

/// Sends signed GET and HEAD requests over reused connections. It never follows redirects, so the access key
/// goes only to the endpoint that the user chose. Thread-safe.
class Http {
public:
    /// `idle_timeout` is how long to wait for a silent server before giving up.
    explicit Http(std::chrono::seconds idle_timeout) : idle_timeout_(idle_timeout) {}

    /// Throws, and sends nothing, if libcurl rejects one of the request's options.
    HttpReply send(const HttpRequest& request, const Settings& settings);
    HttpReply send(const HttpRequest& request, const Settings& settings, const Libcurl& library);

private:
    using Handle = std::unique_ptr<void, void (*)(void*)>;

    Handle take_handle();

    std::chrono::seconds idle_timeout_;
    std::mutex mutex_;
    std::vector<Handle> idle_;
};

/// Percent-encodes all but the characters that SigV4 leaves alone.
std::string url_encoded(std::string_view text, bool keeps_slashes);

}  // namespace ckptscope::remote
