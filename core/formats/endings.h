#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace ckptscope {

/// The id of the format that this file's extension implies. Nothing if the extension is ambiguous.
inline std::optional<std::string_view> format_expected_of(std::string_view name) {
    constexpr auto kFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
        {".safetensors", "safetensors"},
        {".pt", "torch"},
        {".pth", "torch"},
        {".npz", "npz"},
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
