#include "core/codec/json_text.h"

#include <fmt/format.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

/// The parser knows no such words, so they reach it as strings that start with this.
constexpr std::string_view kWordMark = "\x7F";

/// Visits each string with its quotes, each word, and each other character.
void for_each_token(std::string_view text,
                    const std::function<void(std::string_view token, int depth)>& visit) {
    for (int depth = 0; !text.empty();) {
        std::size_t length = 1;
        if (text[0] == '"') {
            while (length < text.size() && text[length] != '"') {
                length += text[length] == '\\' ? 2U : 1U;
            }
            ++length;
        } else if (text[0] == '{' || text[0] == '[') {
            ++depth;
        } else if (text[0] == '}' || text[0] == ']') {
            --depth;
        } else {
            length = std::max<std::size_t>(text.find_first_of("\"{}[],: \t\r\n"), 1);
        }
        visit(text.substr(0, length), depth);
        text.remove_prefix(std::min(length, text.size()));
    }
}

}  // namespace

void require_json_within_limits(std::string_view text, const std::string& path) {
    std::size_t values = 0;
    for_each_token(text, [&](std::string_view token, int depth) {
        values += token == "," || token == "[" || token == "{" ? 1U : 0U;
        if (depth > limits::kMessageDepth || values > limits::kJsonValues) {
            throw Error(
                Error::Kind::Unsupported,
                {.file = path,
                 .cause = depth > limits::kMessageDepth
                              ? fmt::format("its JSON is nested more than {} deep", limits::kMessageDepth)
                              : fmt::format("its JSON has more than {} values, which is ckptscope's limit",
                                            grouped(limits::kJsonValues))});
        }
    });
}

nlohmann::json parse_json_object(std::string_view text, const std::string& path) {
    require_json_within_limits(text, path);
    std::string strict;
    for_each_token(text, [&strict](std::string_view token, int /*depth*/) {
        if (token == "NaN" || token == "Infinity" || token == "-Infinity") {
            strict += fmt::format("\"{}{}\"", kWordMark, token);
        } else {
            strict += token;
        }
    });
    nlohmann::json value = nlohmann::json::parse(strict, nullptr, false);
    return value.is_object() ? std::move(value) : nlohmann::json();
}

std::string pruned_json(std::string_view text, int depth,
                        const std::function<bool(std::string_view object)>& is_wanted) {
    std::string result;
    std::size_t start = std::string::npos;
    for_each_token(text, [&](std::string_view token, int depth_after) {
        start = token == "{" && depth_after == depth ? result.size() : start;
        result += token;
        if (start != std::string::npos && depth_after < depth) {
            if (!is_wanted(std::string_view(result).substr(start))) {
                result.replace(start, std::string::npos, "null");
            }
            start = std::string::npos;
        }
    });
    return result;
}

const nlohmann::json& member_of(const nlohmann::json& object, const std::string& key) {
    static const nlohmann::json none;
    const auto found = object.find(key);
    return found != object.end() ? *found : none;
}

std::optional<double> number_in(const nlohmann::json& value) {
    if (const auto* word = value.get_ptr<const std::string*>();
        word != nullptr && word->starts_with(kWordMark)) {
        return parse_number<double>(std::string_view(*word).substr(kWordMark.size()));
    }
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::optional<std::uint64_t> count_in(const nlohmann::json& value) {
    return value.is_number_unsigned() ? std::optional(value.get<std::uint64_t>()) : std::nullopt;
}

std::optional<std::int64_t> integer_in(const nlohmann::json& value) {
    const std::optional<double> number = number_in(value);
    const bool is_whole = number && std::abs(*number) < 0x1p63 && std::trunc(*number) == *number;
    return is_whole && value.is_number() ? std::optional(value.get<std::int64_t>()) : std::nullopt;
}

std::optional<std::vector<std::int64_t>> integers_in(const nlohmann::json& list) {
    const auto is_whole = [](const nlohmann::json& value) { return integer_in(value).has_value(); };
    return list.is_array() && std::ranges::all_of(list, is_whole)
               ? std::optional(list.get<std::vector<std::int64_t>>())
               : std::nullopt;
}

std::string with_count(std::string_view text, std::string_view key, std::uint64_t count) {
    const std::string quoted = fmt::format("\"{}\"", key);
    std::string result;
    std::string_view last_string;
    for_each_token(text, [&](std::string_view token, int depth) {
        last_string = token[0] == '"' ? token : last_string;
        if (depth == 1 && last_string == quoted && is_digit(token[0])) {
            result += std::to_string(count);
        } else {
            result += token;
        }
    });
    return result;
}

}  // namespace ckptscope
