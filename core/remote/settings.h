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
    /// A scheme, a host and perhaps a port and a path, with no last slash. Empty for AWS.
    std::string endpoint;
    bool names_bucket_in_host = false;
    std::string ca_bundle;
    int attempts = 0;
};

/// A variable's value, or nothing.
using Environment = std::function<std::string(const char*)>;

std::string from_process(const char* variable);

/// From the environment, and the credentials and config files. It runs nothing and asks no server, and no
/// error of its holds a value from them that may be secret.
Settings read_settings(const Environment& environment);

}  // namespace ckptscope::remote
