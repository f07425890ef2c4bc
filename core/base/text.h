#pragma once

#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ckptscope {

using Time = std::chrono::system_clock::time_point;

/// A number and its unit, kept separate so that tables can align them.
struct Quantity {
    std::string figure;
    std::string unit;

    std::string text() const { return unit.empty() ? figure : figure + " " + unit; }
};

/// Example: "1,234,567"
std::string grouped(std::uint64_t number);
/// Examples: "8 B", "976.6 MiB", "3.16 GiB"
Quantity byte_quantity(std::uint64_t bytes);
std::string byte_text(std::uint64_t bytes);
/// Examples: "950", "12,400", "440.7 M"
std::string rounded_count(std::uint64_t count);
/// "26.2%", "0.0031%", "1.2e+05%"; nothing for NaN.
std::string percent_text(double fraction);
/// Examples: "1 shard", "8 shards"
std::string count_of(std::uint64_t count, std::string_view noun);
/// Examples: "a", "a and b", "a, b, c and 4 more"
std::string listed(std::span<const std::string> names, std::size_t most = 3);
inline double unix_seconds(Time time) {
    return std::chrono::duration<double>(time.time_since_epoch()).count();
}

/// Local time: "2026-03-05 17:15:00"
std::string time_text(Time time);

/// Valid UTF-8: any other byte becomes `\xNN`.
std::string valid_utf8(std::string_view bytes);
/// As `valid_utf8`, with control and text-direction characters escaped too, for one line of display.
std::string printable(std::string_view bytes);

std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// Lower-cases ASCII letters only.
std::string lower_case(std::string_view text);

constexpr bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/// Parses all of `text` as a number.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
    T value{};
    const char* const end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
    return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace ckptscope
