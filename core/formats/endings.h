#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace ckptscope {

template <typename Endings = std::initializer_list<std::string_view>>
bool ends_with_any(std::string_view name, const Endings& endings) {
    return std::ranges::any_of(endings, [name](std::string_view ending) { return name.ends_with(ending); });
}

/// Removes a suffix from `name`. Returns `name` unchanged if it lacks that suffix.
inline std::string without_ending(std::string_view name, std::string_view ending) {
    return std::string(name.substr(0, name.size() - (name.ends_with(ending) ? ending.size() : 0)));
}

/// The id of the format that this file's extension implies. Nullopt if the extension is ambiguous.
inline std::optional<std::string_view> format_expected_of(std::string_view name) {
    constexpr auto kFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
        {".safetensors", "safetensors"},
        {".pt", "torch"},
        {".pth", "torch"},
        {".npz", "npz"},
        {".gguf", "gguf"},
        {".keras", "keras"},
        {".h5", "keras"},
        {".msgpack", "flax-msgpack"},
        {".pdparams", "paddle-pickle"},
    });
    for (const auto& [ending, format] : kFormats) {
        if (name.ends_with(ending)) {
            return format;
        }
    }
    return std::nullopt;
}

}  // namespace ckptscope
