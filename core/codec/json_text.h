#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <optional>

// JSON as Python writes it, which may have a bare NaN, Infinity or -Infinity.
namespace ckptscope {

/// Null unless the text is a valid JSON object. Throws, naming `path`, if it is too deep or too large.
nlohmann::json parse_json_object(std::string_view text, const std::string& path);

/// Replaces each unwanted object at nesting level `depth` (counted from 1) with `null`.
std::string pruned_json(std::string_view text, int depth,
                        const std::function<bool(std::string_view object)>& is_wanted);

/// Null if there is no such member, or if `object` is not an object.
const nlohmann::json& member_of(const nlohmann::json& object, const std::string& key);
/// It may be NaN or infinite.
std::optional<double> number_in(const nlohmann::json& value);
/// Use these for whole numbers. The library's own conversions cut 2.5 to 2, and are undefined for 1e30.
std::optional<std::uint64_t> count_in(const nlohmann::json& value);
std::optional<std::int64_t> integer_in(const nlohmann::json& value);
std::optional<std::vector<std::int64_t>> integers_in(const nlohmann::json& list);

/// Replaces the integer under a top-level key, and leaves every other byte of the text unchanged.
std::string with_count(std::string_view text, std::string_view key, std::uint64_t count);

/// Removes each object that is stored under `key`, at any depth, and leaves every other byte unchanged.
std::string without_object(std::string_view text, std::string_view key);

}  // namespace ckptscope
