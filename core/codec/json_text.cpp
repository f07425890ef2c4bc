#include "core/codec/json_text.h"

#include <fmt/format.h>
#include <utf8.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"

// RapidJSON 1.1 adds an offset to a null pointer to see that its empty stack must grow, which UBSan reports.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

namespace ckptscope {
namespace {

struct JsonToken {
    /// A bracket, `:` for a key, `"` for a string, `0` for a number, or the first letter of null, true or
    /// false.
    char kind;
    /// The text of a key, a string or a number.
    std::string_view text;
    /// The position of a bracket, or the end of any other token.
    std::size_t offset;
    /// The number of brackets that are open after it.
    int depth;
};

template <typename Visit>
struct JsonHandler : rapidjson::BaseReaderHandler<> {
    // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON finds them by name
    bool Null() { return emit('n'); }
    bool Bool(bool value) { return emit(value ? 't' : 'f'); }
    bool RawNumber(const char* text, unsigned size, bool /*copy*/) { return emit('0', 0, {text, size}); }
    bool String(const char* text, unsigned size, bool /*copy*/) { return emit('"', 0, {text, size}); }
    bool Key(const char* text, unsigned size, bool /*copy*/) { return emit(':', 0, {text, size}); }
    bool StartObject() { return emit('{', 1); }
    bool EndObject(unsigned /*size*/) { return emit('}', -1); }
    bool StartArray() { return emit('[', 1); }
    bool EndArray(unsigned /*size*/) { return emit(']', -1); }
    // NOLINTEND(bugprone-derived-method-shadowing-base-method)

    bool emit(char kind, int step = 0, std::string_view text = {}) {
        depth += step;
        visit(JsonToken{.kind = kind, .text = text, .offset = stream.Tell(), .depth = depth});
        return true;
    }

    rapidjson::MemoryStream stream;
    Visit visit;
    int depth = 0;
};

/// False at a syntax error. Numbers stay text, because RapidJSON 1.1 does not round all of them correctly.
template <typename Visit>
bool for_each_token(std::string_view text, Visit visit) {
    constexpr unsigned kFlags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseIterativeFlag |
                                rapidjson::kParseNumbersAsStringsFlag;
    JsonHandler<Visit> handler{.stream = {text.data(), text.size()}, .visit = std::move(visit)};
    return !rapidjson::Reader().Parse<kFlags>(handler.stream, handler).IsError();
}

nlohmann::json json_number(std::string_view text) {
    if (const auto count = parse_number<std::uint64_t>(text)) {
        return *count;
    }
    if (const auto integer = parse_number<std::int64_t>(text)) {
        return *integer;
    }
    const auto number = parse_number<double>(text);
    return number ? nlohmann::json(*number) : nlohmann::json::parse(text, nullptr, false);  // 1e-400 is 0.
}

nlohmann::json json_value(const JsonToken& token) {
    switch (token.kind) {
        case '{': return nlohmann::json::object();
        case '[': return nlohmann::json::array();
        case '"': return token.text;
        case '0': return json_number(token.text);
        case 'n': return nullptr;
        default: return token.kind == 't';
    }
}

/// A separate pass, so that oversized input is refused before it takes any memory.
bool is_valid_json(std::string_view text, const std::string& path) {
    std::size_t values = 0;
    bool is_utf8 = true;
    const bool parses = for_each_token(text, [&](const JsonToken& token) {
        is_utf8 = is_utf8 && utf8::is_valid(token.text);
        values += token.kind == ':' || token.kind == '}' || token.kind == ']' ? 0U : 1U;
        if (token.depth > limits::kMessageDepth || values > limits::kJsonValues) {
            throw unsupported(
                path, token.depth > limits::kMessageDepth
                          ? fmt::format("its JSON is nested more than {} deep", limits::kMessageDepth)
                          : fmt::format("its JSON has more than {} values, which is ckptscope's limit",
                                        grouped(limits::kJsonValues)));
        }
    });
    return parses && is_utf8;
}

}  // namespace

nlohmann::json parse_json_object(std::string_view text, const std::string& path) {
    if (!is_valid_json(text, path)) {
        return {};
    }
    nlohmann::json root;
    nlohmann::json* slot = &root;
    std::vector<nlohmann::json*> open;
    bool is_in_range = true;
    for_each_token(text, [&](const JsonToken& token) {
        if (token.kind == ':') {
            slot = &(*open.back())[std::string(token.text)];
        } else if (token.kind == '}' || token.kind == ']') {
            open.pop_back();
        } else {
            slot = !open.empty() && open.back()->is_array() ? &open.back()->emplace_back() : slot;
            *slot = json_value(token);
            is_in_range = is_in_range && !slot->is_discarded();
            open.resize(static_cast<std::size_t>(token.depth), slot);
        }
    });
    return is_in_range && root.is_object() ? std::move(root) : nlohmann::json();
}

std::string pruned_json(std::string_view text, int depth,
                        const std::function<bool(std::string_view object)>& is_wanted) {
    std::string result;
    std::size_t copied = 0;
    std::size_t start = 0;
    for_each_token(text, [&](const JsonToken& token) {
        if (token.kind == '{' && token.depth == depth) {
            start = token.offset;
        } else if (token.kind == '}' && token.depth + 1 == depth &&
                   !is_wanted(text.substr(start, token.offset + 1 - start))) {
            result.append(text.substr(copied, start - copied)).append("null");
            copied = token.offset + 1;
        }
    });
    result += text.substr(copied);
    return result;
}

const nlohmann::json& member_of(const nlohmann::json& object, const std::string& key) {
    static const nlohmann::json none;
    const auto found = object.find(key);
    return found != object.end() ? *found : none;
}

std::optional<double> number_in(const nlohmann::json& value) {
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::optional<std::uint64_t> count_in(const nlohmann::json& value) {
    return value.is_number_unsigned() ? std::optional(value.get<std::uint64_t>()) : std::nullopt;
}

std::optional<std::int64_t> integer_in(const nlohmann::json& value) {
    const std::optional<double> number = number_in(value);
    const bool is_whole = number && std::abs(*number) < 0x1p63 && std::trunc(*number) == *number;
    return is_whole ? std::optional(value.get<std::int64_t>()) : std::nullopt;
}

std::optional<std::vector<std::int64_t>> integers_in(const nlohmann::json& list) {
    const auto is_whole = [](const nlohmann::json& value) { return integer_in(value).has_value(); };
    return list.is_array() && std::ranges::all_of(list, is_whole)
               ? std::optional(list.get<std::vector<std::int64_t>>())
               : std::nullopt;
}

std::string with_count(std::string_view text, std::string_view key, std::uint64_t count) {
    std::string result;
    std::size_t copied = 0;
    bool follows_key = false;
    for_each_token(text, [&](const JsonToken& token) {
        if (follows_key && token.kind == '0' && is_digit(token.text[0])) {
            result.append(text.substr(copied, token.offset - token.text.size() - copied)) +=
                std::to_string(count);
            copied = token.offset;
        }
        follows_key = token.kind == ':' && token.depth == 1 && token.text == key;
    });
    result += text.substr(copied);
    return result;
}

std::string without_object(std::string_view text, std::string_view key) {
    constexpr std::string_view kSpace = " \t\r\n";
    std::string result;
    std::size_t copied = 0;
    std::size_t key_end = 0;
    std::optional<int> depth;
    for_each_token(text, [&](const JsonToken& token) {
        if (!depth && token.kind == '{' && key_end > 0) {
            depth = token.depth - 1;
            const std::size_t start = text.find_last_not_of(kSpace, text.rfind('"', key_end - 2) - 1) + 1;
            result += text.substr(copied, std::max(start, copied) - copied);
        } else if (token.kind == '}' && token.depth == depth) {
            depth.reset();
            copied = token.offset + 1;
            // One comma goes with it: the one before it, or the one after a first member.
            if (const std::size_t next = text.find_first_not_of(kSpace, copied); result.ends_with(',')) {
                result.pop_back();
            } else if (next != std::string_view::npos && text[next] == ',') {
                copied = next + 1;
            }
        }
        key_end = token.kind == ':' && token.text == key ? token.offset : 0;
    });
    return result.append(text.substr(copied));
}

}  // namespace ckptscope
