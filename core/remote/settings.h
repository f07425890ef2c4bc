#pragma once

#include <functional>
#include <string>

namespace ckptscope::remote {

/// How to reach an object store, as the AWS tools would.
struct Settings {
    /// Empty for anonymous access.
    std::string key_id;
    std::string secret;
    std::string token;
    /// Where the key is from, for messages.
    std::string key_origin;
    std::string region;
    /// A scheme, a host, and optionally a port and a path, without a trailing slash. Empty for AWS.
    std::string endpoint;
    bool names_bucket_in_host = false;
    std::string ca_bundle;
    int attempts = 0;
};

/// Returns an environment variable's value, or an empty string.
using Environment = std::function<std::string(const char*)>;

std::string from_process(const char* variable);

/// Reads the environment and the credentials and config files. It runs no program and contacts no server, and
/// its errors never contain a value that may be secret.
Settings read_settings(const Environment& environment);

}  // namespace ckptscope::remote
