#pragma once

#include <string>
#include <string_view>

// Paths inside a Storage: plain bytes with '/' between the parts, whatever the storage is.
namespace ckptscope {

inline std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

/// The root is its own parent.
inline std::string parent_path(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) {
        return ".";
    }
    return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

inline std::string join_path(std::string_view folder, std::string_view name) {
    return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

}  // namespace ckptscope
