#pragma once

#include "core/base/text.h"
#include "core/remote/http.h"

// Parsed S3 replies.
namespace ckptscope::remote {

/// One version of an object.
struct Version {
    std::uint64_t size = 0;
    Time modified;
    /// Without quotes. Some stores have none.
    std::string etag;

    bool operator==(const Version&) const = default;
};

struct Page {
    /// Each object's full key and its version.
    std::vector<std::pair<std::string, Version>> objects;
    /// The subfolders, each with its trailing slash.
    std::vector<std::string> prefixes;
    bool is_truncated = false;
    std::string next_token;
};

/// Nullopt if `body` is not a listing.
std::optional<Page> parse_page(const std::string& body);

/// Nullopt if the headers do not give the object's size.
std::optional<Version> version_in(const HttpReply& reply);

/// Whether a reply holds exactly this range.
bool holds(const HttpReply& reply, ByteRange range);

/// Only single words are taken from an error reply. Its message may quote the key and the token.
struct Refusal {
    std::string code;
    /// Where the bucket is.
    std::string region;
};

Refusal refusal_in(const HttpReply& reply);

}  // namespace ckptscope::remote
