#pragma once

#include <string>
#include <string_view>

// Paths inside a Storage: plain bytes with '/' between the parts, whatever the storage is.
namespace ckptscope {

inline constexpr std::string_view kStoreScheme = "s3://";
inline constexpr std::string_view kHostScheme = "ssh://";
inline constexpr std::string_view kArchiveExtension = ".ckptz";

/// The folder in a run that holds its journal, trash and pins. All else that ckptscope leaves beside
/// checkpoints has a name that starts with this.
inline constexpr std::string_view kLedgerName = "_ckptscope";

/// The start of a ledger's name if it lies beside its run. The name of the run's folder follows.
inline constexpr std::string_view kLedgerBesideStem = "_ckptscope-of-";

inline bool is_in_a_store(std::string_view path) {
    return path.starts_with(kStoreScheme);
}

inline bool is_on_a_host(std::string_view path) {
    return path.starts_with(kHostScheme);
}

/// Whether reading it here downloads its bytes.
inline bool is_remote(std::string_view path) {
    return is_in_a_store(path) || is_on_a_host(path);
}

/// `ssh://box` for a path on that host. Empty for all paths that are not on a host.
inline std::string_view host_root_of(std::string_view path) {
    return is_on_a_host(path) ? path.substr(0, path.find('/', kHostScheme.size())) : std::string_view();
}

inline std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

/// The root is its own parent, and so is a bucket or a host.
inline std::string parent_path(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) {
        return ".";
    }
    if (is_remote(path) && slash == path.find('/') + 1) {
        return std::string(path);
    }
    return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

inline std::string join_path(std::string_view folder, std::string_view name) {
    return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

/// Whether `path` is `folder` or inside it, judging by the names alone.
inline bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) &&
           (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

/// Whether it is one entry's name, and so cannot lead out of its folder.
inline bool is_plain_name(std::string_view name) {
    constexpr std::size_t kLongest = 255;
    return !name.empty() && name.size() <= kLongest && name != "." && name != ".." &&
           name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

}  // namespace ckptscope
