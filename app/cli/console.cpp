#include "app/cli/console.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace ckptscope::cli {
namespace {

/// The width of UTF-8 text in terminal columns. Chinese, Japanese and Korean characters (from U+3000) and
/// emoji take two columns.
std::size_t display_width(std::string_view text) {
    std::size_t width = 0;
    for (const char character : text) {
        const auto byte = static_cast<unsigned char>(character);
        width += static_cast<std::size_t>((byte & 0xC0U) != 0x80U) + static_cast<std::size_t>(byte >= 0xE3U);
    }
    return width;
}

}  // namespace

void Console::line(std::string_view text, Tone tone) const {
    out(toned(printable(text), tone) + '\n');
}

void Console::tell(std::string_view status) const {
    if (!status.empty()) {
        (print_above_bar ? print_above_bar : err)(fmt::format("ckptscope-cli: {}\n", printable(status)));
    }
}

void Console::heading(std::string_view title, std::string_view rest) const {
    out(fmt::format("{}  {}\n\n", toned(printable(title), Tone::Strong), rest));
}

std::string Console::toned(std::string text, Tone tone) const {
    constexpr std::array kCodes = {"", "1", "2", "33", "1;33"};
    if (!has_colour || tone == Tone::Plain) {
        return text;
    }
    return fmt::format("\x1B[{}m{}\x1B[0m", kCodes.at(static_cast<std::size_t>(tone)), text);
}

Table::Table(const std::vector<Column>& columns) : columns_(columns) {
    std::vector<std::string> titles;
    std::ranges::transform(columns, std::back_inserter(titles), &Column::title);
    add(std::move(titles), Tone::Muted);
}

void Table::add(std::vector<std::string> cells, Tone tone) {
    cells.resize(columns_.size());
    for (std::string& cell : cells) {
        cell = printable(cell);
    }
    rows_.push_back({.cells = std::move(cells), .tone = tone});
}

void Table::print(const Console& console) const {
    constexpr std::size_t kWidestAligned = 100;  // One long name should not push all rows apart.
    std::vector<std::size_t> widths(columns_.size());
    for (std::size_t column = 0; column < widths.size(); ++column) {
        for (const Row& row : std::span(rows_).subspan(1)) {
            widths[column] =
                std::max(widths[column], std::min(display_width(row.cells[column]), kWidestAligned));
        }
        if (widths[column] > 0) {
            widths[column] = std::max(widths[column], display_width(rows_.front().cells[column]));
        }
    }
    for (const Row& row : rows_) {
        std::string text;
        for (std::size_t column = 0; column < widths.size(); ++column) {
            const std::string& cell = row.cells[column];
            const std::string padding(widths[column] - std::min(display_width(cell), widths[column]), ' ');
            if (widths[column] > 0) {
                text.append(columns_[column].is_right_aligned ? padding + cell : cell + padding).append("  ");
            }
        }
        text.erase(text.find_last_not_of(' ') + 1);
        console.out(console.toned(std::move(text), row.tone) + '\n');
    }
}

void Table::print_section(const Console& console) const {
    if (rows_.size() > 1) {
        console.line();
        print(console);
    }
}

Table::Column right(const std::string& title) {
    Table::Column column(title);
    column.is_right_aligned = true;
    return column;
}

}  // namespace ckptscope::cli
