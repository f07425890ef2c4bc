#include "core/base/host_path.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/path.h"

namespace ckptscope {
namespace {

/// Neither part starts with a dash, or has a character that a shell acts on. `ssh` pastes both into a
/// ProxyCommand.
constexpr std::string_view kUserAndHost =
    R"((?:(\w[\w.@+-]*)@)?(?:(\w[\w.+-]*)|\[([[:xdigit:]:.]+(?:%\w+)?)\]))";

HostName host_named(const std::string& user, const std::string& host, std::string port) {
    return {.destination = user.empty() ? host : user + "@" + host, .port = std::move(port)};
}

/// Whether the path's first part exists in the working folder. A checkpoint's prefix is no file itself.
bool starts_in_working_folder(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const std::string first = path.substr(0, path.find('/'));
    if (fs::exists(fs::symlink_status(first, ignored))) {
        return true;
    }
    return first == path && !path.ends_with(':') &&
           std::ranges::any_of(fs::directory_iterator(".", ignored),
                               [&path](const fs::directory_entry& entry) {
                                   const std::string name = entry.path().filename();
                                   return name.starts_with(path + ".") || name.starts_with(path + "-");
                               });
}

/// "~" is the home on the host.
HostPath path_on(HostName host, const std::string& path) {
    if (path.starts_with('~') && !is_within(path, "~")) {
        throw bad_request_for(host.root() + "/" + path, "another user's home cannot be named by ~ on a host",
                              "Give its absolute path.");
    }
    return {.host = std::move(host),
            .path = path.starts_with('/') || path.starts_with('~') ? path : "~/" + path};
}

HostPath parse_url(const std::string& text) {
    static const RE2 url(fmt::format(R"((?s)ssh://{}(?::(\d{{1,5}}))?(/.*)?)", kUserAndHost), RE2::Latin1);
    std::string user;
    std::string name;
    std::string address;
    std::string port;
    std::string path;
    if (!RE2::FullMatch(text, url, &user, &name, &address, &port, &path)) {
        // The text is not repeated, since it may hold a password.
        throw bad_request("this ssh:// path does not start with a valid host",
                          "Write it as ssh://[USER@]HOST[:PORT]/PATH. ssh asks for a password itself.");
    }
    path = path.empty() ? "/" : path;
    return path_on(host_named(user, name + address, port), path.starts_with("/~") ? path.substr(1) : path);
}

}  // namespace

std::string HostName::root() const {
    const std::size_t start = destination.rfind('@') + 1;
    const std::string host = destination.substr(start);
    return fmt::format("{}{}{}{}{}", kHostScheme, destination.substr(0, start),
                       host.find(':') != std::string::npos ? "[" + host + "]" : host, port.empty() ? "" : ":",
                       port);
}

std::optional<HostPath> HostPath::parse(const std::string& text) {
    if (is_on_a_host(text)) {
        return parse_url(text);
    }
    if (const std::size_t colon = text.find(':'); colon >= text.find('/')) {
        return std::nullopt;
    }
    static const RE2 scp(fmt::format("(?s){}:(.*)", kUserAndHost), RE2::Latin1);
    static const RE2 time_of_day(R"(^[^:]*\d:\d\d(\D|$))", RE2::Latin1);
    std::string user;
    std::string name;
    std::string address;
    std::string path;
    if (!RE2::FullMatch(text, scp, &user, &name, &address, &path) || path.starts_with("//") ||
        RE2::PartialMatch(text, time_of_day) || starts_in_working_folder(text)) {
        return std::nullopt;
    }
    return path_on(host_named(user, name + address, {}), path);
}

std::string HostPath::text() const {
    return host.root() + (path.starts_with('/') ? "" : "/") + path;
}

std::string host_title_of(std::string_view path) {
    return std::string(is_on_a_host(path) ? host_root_of(path).substr(kHostScheme.size()) : "this machine");
}

}  // namespace ckptscope
