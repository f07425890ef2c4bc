#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <optional>

// JSON as Python writes it, which may have a bare NaN, Infinity or -Infinity.
namespace ckptscope {

/// Null unless it parses, and is an object. Throws, naming `path`, if it is nested too deep or has too many
/// values.
nlohmann::json parse_json_object(std::string_view text, const std::string& path);

/// The text with `null` for each object that opens at `depth`, counted from 1, and is not wanted.
std::string pruned_json(std::string_view text, int depth,
                        const std::function<bool(std::string_view object)>& is_wanted);

/// Null where there is no such member, or no object.
const nlohmann::json& member_of(const nlohmann::json& object, const std::string& key);
/// It may be NaN or infinite.
std::optional<double> number_in(const nlohmann::json& value);
/// Use these for whole numbers. The library's own conversions cut 2.5 to 2, and are undefined for 1e30.
std::optional<std::uint64_t> count_in(const nlohmann::json& value);
std::optional<std::int64_t> integer_in(const nlohmann::json& value);
std::optional<std::vector<std::int64_t>> integers_in(const nlohmann::json& list);

/// The text with another count under a key of its outermost object, and every other byte as it was.
std::string with_count(std::string_view text, std::string_view key, std::uint64_t count);

}  // namespace ckptscope
