#include "core/model/tensor/row_set.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"

namespace ckptscope {

namespace {

constexpr std::string_view kSpaces = " \t\r";
constexpr std::string_view kRowSeparators = " \t\r,;[]\"'";

void for_each_word(std::string_view text, std::string_view separators, const auto& visit) {
    for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
        const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
        visit(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
}

/// Visits the lines without their comments, and skips those that are then empty.
void for_each_line_in(std::string_view text, const auto& visit) {
    for_each_word(text, "\r\n", [&visit](std::string_view line) {
        line = trimmed(line.substr(0, line.find('#')));
        if (!line.empty()) {
            visit(line);
        }
    });
}

Error bad_row(std::string_view word, std::string_view fault, Hint hint) {
    return bad_request(fmt::format("\"{}\" in the list of rows {}", printable(word.substr(0, 40)), fault),
                       std::move(hint));
}

/// NumPy and pandas write whole numbers as 3.0 or 3.000e+00. A spreadsheet's 1.23457E+11 has lost digits.
std::int64_t row_number(std::string_view text, std::string_view word) {
    if (const std::optional<std::int64_t> number = parse_number<std::int64_t>(text)) {
        return *number;
    }
    static const RE2 as_float(R"(-?\d+\.(\d*)(?:[eE]\+?(\d{1,2}))?)");
    std::string decimals;
    std::string exponent;
    const double value = parse_number<double>(text).value_or(0.5);
    if (!RE2::FullMatch(text, as_float, &decimals, &exponent) || value != std::trunc(value)) {
        throw bad_row(word, "is neither a whole number nor a range", "A list looks like 3,17,100:200.");
    }
    if (parse_number<std::size_t>(exponent).value_or(0) > decimals.size() || std::abs(value) >= 0x1p53) {
        throw bad_row(word, "may have been rounded", "Write it as an integer, with all its digits.");
    }
    return static_cast<std::int64_t>(value);
}

RowSet::Range range_of(std::string_view word) {
    static const RE2 inclusive("(\\d+)(?:-|–)(\\d+)");
    if (word.ends_with(':')) {
        throw bad_row(word, "has no end", "Give both ends, as in 100:200.");
    }
    RowSet::Range range;
    if (const std::size_t colon = word.find(':'); colon != std::string_view::npos) {
        range = {.first = colon == 0 ? 0 : row_number(word.substr(0, colon), word),
                 .last = row_number(word.substr(colon + 1), word)};
        if (range.last <= range.first) {
            throw bad_row(word, "is empty", "As in Python, a range stops before its end.");
        }
        --range.last;
    } else if (!RE2::FullMatch(word, inclusive, &range.first, &range.last)) {
        range.first = range.last = row_number(word, word);
    } else if (range.last < range.first) {
        throw bad_row(word, "runs backwards", {});
    }
    return range;
}

/// Where spaces or lines separate the rows, "4,242" may be one number. So may "400,001" anywhere.
void reject_thousands(std::string_view word, bool is_one_of_several) {
    static const RE2 in_groups(R"(["']?\d{1,3}(?:,\d{3})+["']?,?)");
    static const RE2 padded_group(R"((?:^|,)[1-9]\d{0,2},0\d\d(?:,|$))");
    if (word.find(',') < word.size() - 1 &&
        ((is_one_of_several && RE2::FullMatch(word, in_groups)) || RE2::PartialMatch(word, padded_group))) {
        throw bad_row(word, "may be one number or several",
                      "Leave out thousands separators, or put a space after each comma.");
    }
}

/// In a table of ids and counts, or one with pandas' index, every line has the same number of fields.
void reject_columns(std::string_view text) {
    std::optional<std::size_t> columns;
    std::size_t lines = 0;
    bool is_a_table = text.find('[') == std::string_view::npos;
    for_each_line_in(text, [&](std::string_view line) {
        std::size_t fields = line.starts_with(',') ? 1 : 0;
        for_each_word(line, kRowSeparators, [&fields](std::string_view /*word*/) { ++fields; });
        is_a_table = is_a_table && fields > 1 && fields == columns.value_or(fields) && !line.ends_with(',');
        columns = fields;
        ++lines;
    });
    if (is_a_table && lines > 1) {
        throw bad_request(fmt::format("the list of rows has {} columns", *columns),
                          "Keep only the column of the rows or ids.");
    }
}

/// The first line of a CSV file names its column.
bool is_a_heading(std::string_view line) {
    static const RE2 name(R"(["']?[\pL_][\pL\d_ ]*["']?,?)");
    static const RE2 names(R"([^\d]*[\pL_][^\d]*)");
    if (!RE2::FullMatch(line, name) && RE2::FullMatch(line, names)) {
        throw bad_row(line, "names several columns", "Keep only the column of the rows or ids.");
    }
    return RE2::FullMatch(line, name);
}

}  // namespace

RowSet::RowSet(std::deque<std::int64_t> singles, std::vector<Range> ranges) : singles_(std::move(singles)) {
    std::ranges::sort(ranges, {}, &Range::first);
    for (const Range& range : ranges) {
        if (!ranges_.empty() && range.first <= ranges_.back().last) {
            ranges_.back().last = std::max(ranges_.back().last, range.last);
        } else {
            ranges_.push_back(range);
        }
    }
    std::ranges::sort(singles_);
    singles_.erase(std::ranges::unique(singles_).begin(), singles_.end());
    std::erase_if(singles_, [this](std::int64_t row) { return is_in_a_range(row); });
    filter_.resize((16 * singles_.size()) + 1);
    std::ranges::for_each(singles_, [this](std::int64_t row) { filter_[hash_of(row)] = true; });
}

RowSet RowSet::parse(std::string_view text) {
    std::deque<std::int64_t> singles;
    std::vector<Range> ranges;
    const auto add = [&](std::string_view word) {
        if (const std::optional<std::int64_t> row = parse_number<std::int64_t>(word)) {
            singles.push_back(*row);
        } else if (word != "and") {
            const Range range = range_of(word);
            range.first == range.last ? singles.push_back(range.first) : ranges.push_back(range);
        }
    };
    text = trimmed(text);
    const bool has_lines = text.find_first_of("\r\n") != std::string_view::npos;
    const bool has_words = text.find_first_of(" \t\r\n") != std::string_view::npos;
    bool is_first = true;
    reject_columns(text);
    for_each_line_in(text, [&](std::string_view line) {
        if (std::exchange(is_first, false) && has_lines && is_a_heading(line)) {
            return;
        }
        for_each_word(line, kSpaces, [&](std::string_view word) {
            reject_thousands(word, has_words);
            for_each_word(word, kRowSeparators, add);
        });
    });
    if (singles.empty() && ranges.empty()) {
        throw bad_request("the list of rows is empty", "A list looks like 3,17,100:200.");
    }
    return {std::move(singles), std::move(ranges)};
}

bool RowSet::is_in_a_range(std::int64_t row) const {
    const auto range = std::ranges::lower_bound(ranges_, row, {}, &Range::last);
    return range != ranges_.end() && range->first <= row;
}

std::size_t RowSet::hash_of(std::int64_t row) const {
    return XXH3_64bits(&row, sizeof(row)) % filter_.size();
}

bool RowSet::contains(std::int64_t row) const {
    return is_in_a_range(row) || (filter_[hash_of(row)] && std::ranges::binary_search(singles_, row));
}

std::uint64_t RowSet::size() const {
    std::uint64_t count = singles_.size();
    for (const Range& range : ranges_) {
        count += static_cast<std::uint64_t>(range.last) - static_cast<std::uint64_t>(range.first) + 1;
    }
    return count;
}

RowSet::Range RowSet::bounds() const {
    Range all{.first = std::numeric_limits<std::int64_t>::max(),
              .last = std::numeric_limits<std::int64_t>::min()};
    if (!singles_.empty()) {
        all = {.first = singles_.front(), .last = singles_.back()};
    }
    if (!ranges_.empty()) {
        all = {.first = std::min(all.first, ranges_.front().first),
               .last = std::max(all.last, ranges_.back().last)};
    }
    return all;
}

}  // namespace ckptscope
