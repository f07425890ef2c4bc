#pragma once

#include <optional>
#include <string>

namespace ckptscope {

/// A machine that `ssh` can log in to.
struct HostName {
    /// `[USER@]HOST`, as `ssh` takes it.
    std::string destination;
    /// Empty for the port in the user's configuration.
    std::string port;

    /// `ssh://[USER@]HOST[:PORT]`, which the paths on it start with.
    std::string root() const;

    auto operator<=>(const HostName&) const = default;
};

/// `ssh://[USER@]HOST[:PORT]/PATH`, or `[USER@]HOST:PATH` as for scp.
struct HostPath {
    HostName host;
    /// As the host knows it: absolute, or starting with `~`.
    std::string path;

    /// Nullopt for any other path. That includes a name with a colon that exists in the working folder, and a
    /// name with a time of day. Throws for an `ssh://` path without a valid host.
    static std::optional<HostPath> parse(const std::string& text);

    /// In the form with `ssh://`.
    std::string text() const;
};

/// `box` for `ssh://box/runs`, for a message.
std::string host_title_of(std::string_view path);

}  // namespace ckptscope
