#include "core/remote/http.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/error.h"
#include "core/base/job_context.h"
#include "core/base/text.h"
#include "core/remote/libcurl.h"

namespace ckptscope::remote {
namespace {

constexpr const char* kHashOfNothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

struct Exchange {
    const HttpRequest* request = nullptr;
    HttpReply reply;
};

std::size_t take_header(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
    const std::string_view line(bytes, count);
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
        static_cast<Exchange*>(context)->reply.headers[lower_case(line.substr(0, colon))] =
            trimmed(line.substr(colon + 1));
    }
    return count;
}

std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
    auto& [request, reply] = *static_cast<Exchange*>(context);
    reply.is_cut_off = reply.body.size() + count > request->most_bytes;
    if (reply.is_cut_off) {
        return 0;
    }
    reply.body.append(bytes, count);
    return count;
}

int check(void* context, curl_off_t /*due*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
          curl_off_t /*sent*/) {
    return static_cast<Exchange*>(context)->request->stop.stop_requested() ? 1 : 0;
}

void explain(CURLcode code, std::string_view detail, HttpReply& reply) {
    switch (code) {
        case CURLE_COULDNT_RESOLVE_HOST:
            reply.failure = "cannot be reached: its host name is not known";
            return;
        case CURLE_COULDNT_CONNECT: reply.failure = "cannot be reached: no connection could be made"; return;
        case CURLE_OPERATION_TIMEDOUT: reply.failure = "cannot be reached: it timed out"; return;
        case CURLE_GOT_NOTHING:
        case CURLE_PARTIAL_FILE:
        case CURLE_RECV_ERROR:
        case CURLE_SEND_ERROR: reply.failure = "dropped the connection"; return;
        case CURLE_PEER_FAILED_VERIFICATION:
        case CURLE_SSL_CACERT_BADFILE:
            reply.failure = fmt::format("has a TLS certificate that cannot be trusted ({})", detail);
            reply.is_failure_lasting = true;
            return;
        default: reply.failure = fmt::format("cannot be reached: {}", detail);
    }
}

std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_of(const HttpRequest& request,
                                                              const Settings& settings) {
    curl_slist* list = nullptr;
    const auto add = [&list](std::string_view name, const std::string& value) {
        if (!value.empty()) {
            curl_slist* longer = curl().slist_append(list, fmt::format("{}: {}", name, value).c_str());
            if (longer == nullptr) {
                curl().slist_free_all(list);
                throw std::bad_alloc();
            }
            list = longer;
        }
    };
    add("If-Match", request.if_match);
    if (!settings.key_id.empty()) {
        add("x-amz-content-sha256", kHashOfNothing);
        add("x-amz-security-token", settings.token);
    }
    return {list, curl().slist_free_all};
}

Aborted option_refused(CURLoption option, CURLcode code) {
    const bool is_signing = option == CURLOPT_AWS_SIGV4 || option == CURLOPT_HTTPAUTH;
    return {
        Error::Kind::Unreachable,
        {.cause = is_signing ? "this machine's libcurl cannot sign requests for S3, so none was sent"
                             : fmt::format("libcurl refuses its option {} ({}), so no request was sent",
                                           static_cast<int>(option), curl().easy_strerror(code)),
         .hint = "Object stores need libcurl 7.75 or later. LD_LIBRARY_PATH may lead to an older one, as in "
                 "a conda environment."}};
}

}  // namespace

Http::Handle Http::take_handle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
        Handle fresh(curl().easy_init(), curl().easy_cleanup);
        return fresh ? std::move(fresh) : throw std::bad_alloc();
    }
    Handle last = std::move(idle_.back());
    idle_.pop_back();
    return last;
}

HttpReply Http::send(const HttpRequest& request, const Settings& settings) {
    return send(request, settings, curl());
}

HttpReply Http::send(const HttpRequest& request, const Settings& settings, const Libcurl& library) {
    constexpr long kBufferBytes = 256L * 1024;
    Handle handle = take_handle();
    const auto set = [&](CURLoption option, auto value) {
        if (const CURLcode code = library.easy_setopt(handle.get(), option, value); code != CURLE_OK) {
            throw option_refused(option, code);
        }
    };
    Exchange exchange{.request = &request};
    std::array<char, CURL_ERROR_SIZE> detail{};
    const auto headers = headers_of(request, settings);
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
    set(CURLOPT_PATH_AS_IS, 1L);  // A key may hold "..".
    set(CURLOPT_NOBODY, request.is_head ? 1L : 0L);
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_USERAGENT, "ckptscope");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_BUFFERSIZE, kBufferBytes);
    set(CURLOPT_CONNECTTIMEOUT, static_cast<long>((idle_timeout_.count() + 1) / 2));
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(idle_timeout_.count()));
    set(CURLOPT_ERRORBUFFER, detail.data());
    set(CURLOPT_HEADERFUNCTION, take_header);
    set(CURLOPT_HEADERDATA, &exchange);
    set(CURLOPT_WRITEFUNCTION, take_body);
    set(CURLOPT_WRITEDATA, &exchange);
    set(CURLOPT_XFERINFOFUNCTION, check);
    set(CURLOPT_XFERINFODATA, &exchange);
    set(CURLOPT_NOPROGRESS, 0L);
    if (const std::optional<ByteRange>& range = request.range) {
        set(CURLOPT_RANGE, fmt::format("{}-{}", range->offset, range->offset + range->length - 1).c_str());
        exchange.reply.body.reserve(range->length);
    }
    if (!settings.key_id.empty()) {
        // Without these two, libcurl would send the secret key as a password.
        set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", request.region).c_str());
        set(CURLOPT_HTTPAUTH, CURLAUTH_AWS_SIGV4);
        set(CURLOPT_USERNAME, settings.key_id.c_str());
        set(CURLOPT_PASSWORD, settings.secret.c_str());
    }
    if (!settings.ca_bundle.empty()) {
        set(CURLOPT_CAINFO, settings.ca_bundle.c_str());
    }
    if (RE2::PartialMatch(settings.endpoint, R"(//(localhost|127(\.\d+){3}|\[::1\])([:/]|$))")) {
        set(CURLOPT_PROXY, "");  // A proxy would reach its own loopback address, not ours.
    }

    const CURLcode code = library.easy_perform(handle.get());
    if (code == CURLE_OK || exchange.reply.is_cut_off) {
        curl().easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &exchange.reply.status);
    } else {
        explain(code, detail.front() != '\0' ? detail.data() : curl().easy_strerror(code), exchange.reply);
    }
    curl().easy_reset(handle.get());  // This keeps the connection open.
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(handle));
    throw_if_stopped(request.stop);
    return std::move(exchange.reply);
}

std::string url_encoded(std::string_view text, bool keeps_slashes) {
    const std::unique_ptr<char, void (*)(void*)> escaped(
        text.empty() ? nullptr : curl().easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
        curl().free);
    std::string encoded = escaped ? escaped.get() : "";
    if (keeps_slashes) {
        RE2::GlobalReplace(&encoded, "%2F", "/");
    }
    return encoded;
}

}  // namespace ckptscope::remote
