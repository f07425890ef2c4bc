#include "core/base/text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/utf8.h"

namespace ckptscope {
namespace {

std::string escaped(std::string_view bytes, bool escape_controls) {
    if (std::ranges::all_of(bytes, [](char character) { return character >= ' ' && character <= '~'; })) {
        return std::string(bytes);
    }
    std::string text;
    while (!bytes.empty()) {
        const CodePoint code = decode_utf8(bytes);
        const std::string_view unit = bytes.substr(0, std::max<std::size_t>(code.length, 1));
        if (code.length == 0 || (escape_controls && code.is_control_or_bidi())) {
            for (const char byte : unit) {
                text += byte == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
            }
        } else {
            text += unit;
        }
        bytes.remove_prefix(unit.size());
    }
    return text;
}

}  // namespace

std::string grouped(std::uint64_t number) {
    return fmt::format("{}", fmt::group_digits(number));
}

Quantity byte_quantity(std::uint64_t bytes) {
    if (bytes < 1024) {
        return {.figure = grouped(bytes), .unit = "B"};
    }
    constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    std::size_t unit = 0;
    double scaled = static_cast<double>(bytes) / 1024;
    for (; scaled >= 1023.95; ++unit) {
        scaled /= 1024;
    }
    return {.figure = fmt::format("{:.{}f}", scaled, unit < 2 ? 1 : 2), .unit = kUnits.at(unit)};
}

std::string byte_text(std::uint64_t bytes) {
    return byte_quantity(bytes).text();
}

std::string rounded_count(std::uint64_t count) {
    if (count < 1'000'000) {
        return grouped(count);
    }
    const double millions = static_cast<double>(count) / 1e6;
    return millions < 999.95 ? fmt::format("{:.1f} M", millions) : fmt::format("{:.1f} B", millions / 1e3);
}

std::string percent_text(double fraction) {
    const double percent = 100 * fraction;
    if (std::isnan(percent)) {
        return {};
    }
    if (percent >= 1 && percent < 10'000) {
        return fmt::format("{:.{}f}%", percent, percent < 100 ? 1 : 0);
    }
    return fmt::format("{:.2g}%", percent);
}

std::string count_of(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string listed(std::span<const std::string> names, std::size_t most) {
    if (names.size() <= 1) {
        return names.empty() ? std::string() : names.front();
    }
    if (names.size() <= most) {
        return fmt::format("{} and {}", fmt::join(names.first(names.size() - 1), ", "), names.back());
    }
    return fmt::format("{} and {} more", fmt::join(names.first(most), ", "), grouped(names.size() - most));
}

std::string time_text(Time time) {
    return fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::localtime(std::chrono::system_clock::to_time_t(time)));
}

std::string valid_utf8(std::string_view bytes) {
    return escaped(bytes, false);
}

std::string printable(std::string_view bytes) {
    return escaped(bytes, true);
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view kSpace = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& character : lower) {
        if (character >= 'A' && character <= 'Z') {
            character = static_cast<char>(character - 'A' + 'a');
        }
    }
    return lower;
}

}  // namespace ckptscope
