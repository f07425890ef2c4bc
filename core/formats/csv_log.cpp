#include "core/formats/csv_log.h"

#include <csv.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "core/codec/text_file.h"

namespace ckptscope {
namespace {

std::vector<std::string> cells_of(std::string_view line, char separator) {
    const auto add = [](void* text, std::size_t length, void* cells) {
        static_cast<std::vector<std::string>*>(cells)->emplace_back(
            trimmed({static_cast<char*>(text), length}));
    };
    std::vector<std::string> cells;
    csv_parser parser{};
    ::csv_init(&parser, 0);
    const std::unique_ptr<csv_parser, void (*)(csv_parser*)> cleanup(&parser, ::csv_free);
    ::csv_set_delim(&parser, static_cast<unsigned char>(separator));
    if (::csv_parse(&parser, line.data(), line.size(), add, nullptr, &cells) != line.size()) {
        throw std::bad_alloc();  // Unless it is strict, libcsv fails for no other reason.
    }
    ::csv_fini(&parser, add, nullptr, &cells);
    return cells;
}

/// A script may log text or lists too. `nan` and `inf` count as numbers.
bool is_text(const std::string& cell) {
    return cell.empty() || cell.starts_with('[') || cell.starts_with("\"[") ||
           (std::isalpha(static_cast<unsigned char>(cell[0])) != 0 && !parse_number<double>(cell));
}

/// pandas writes step 12 as `12.0`. `12.000` is ambiguous: the point may be a thousands separator.
std::optional<std::uint64_t> step_in(const std::string& cell) {
    static const RE2 whole(R"((\d+)(?:[.,]00?)?)");
    std::string digits;
    return RE2::FullMatch(cell, whole, &digits) ? parse_number<std::uint64_t>(digits) : std::nullopt;
}

class CsvLogReader {
public:
    CsvLogReader(std::string path, LogAxis axis) : path_(std::move(path)), axis_(axis) {}

    void add(std::string_view line) {
        ++line_number_;
        if (trimmed(line).empty() || (names_.empty() && line.starts_with("sep="))) {
            return;
        }
        names_.empty() ? read_header(line) : read_row(cells_of(line, separator_));
    }

    std::vector<ScalarSeries> finish() && {
        std::vector<ScalarSeries> all;
        for (const auto& [name, values] : columns_) {
            ScalarSeries& series = all.emplace_back(ScalarSeries{.name = name});
            for (const auto& [step, value] : values) {
                series.points.push_back({.position = static_cast<double>(step), .value = value});
            }
        }
        return all;
    }

private:
    /// Scripts and spreadsheets save with any of these separators, and libcsv has to be told which.
    void read_header(std::string_view line) {
        for (const char separator : {',', ';', '\t', '|', ' '}) {
            std::vector<std::string> names = cells_of(line, separator);
            if (const auto step = std::ranges::find(names, axis_.column, lower_case); step != names.end()) {
                step_column_ = static_cast<std::size_t>(step - names.begin());
                separator_ = separator;
                names_ = std::move(names);
                return;
            }
        }
        throw damaged(path_, fmt::format("its first line has no column named `{}`", axis_.column));
    }

    void read_row(std::vector<std::string> cells) {
        // The last row of a live run may be cut short.
        if (cells.size() < names_.size() || std::ranges::all_of(cells, &std::string::empty)) {
            return;
        }
        const std::optional<std::uint64_t> step = step_in(cells[step_column_]);
        if (!step || cells.size() > names_.size()) {
            throw damaged(
                path_, fmt::format("line {} has {}", line_number_,
                                   step ? "more cells than the first"
                                        : fmt::format("{} {} that is not a plain whole number",
                                                      axis_.column == "epoch" ? "an" : "a", axis_.column)));
        }
        for (std::size_t column = 0; column < cells.size(); ++column) {
            if (column != step_column_ && !names_[column].empty() && lower_case(names_[column]) != "epoch" &&
                !is_text(cells[column])) {
                columns_[names_[column]][*step + axis_.offset] = value_in(cells[column]);
            }
        }
    }

    double value_in(std::string cell) const {
        static const RE2 grouped_or_decimal(R"(-?[1-9]\d{0,2},\d{3})");
        // Where commas separate the cells, a comma in a number may also group thousands.
        if (separator_ != ',' || !RE2::FullMatch(cell, grouped_or_decimal)) {
            std::ranges::replace(cell, ',', '.');
        }
        const std::optional<double> value = parse_number<double>(cell);
        return value ? *value
                     : throw damaged(
                           path_, fmt::format("line {} has a cell that is not a plain number", line_number_));
    }

    std::string path_;
    LogAxis axis_;
    std::size_t line_number_ = 0;
    char separator_ = ',';
    std::vector<std::string> names_;
    std::size_t step_column_ = 0;
    /// A later row of the same step wins.
    std::map<std::string, std::map<std::uint64_t, double>> columns_;
};

}  // namespace

std::vector<ScalarSeries> read_csv_log(const FilePtr& file, Findings& findings, JobContext& job,
                                       LogAxis axis) {
    try {
        require_present(Extent::whole(file));
        CsvLogReader reader(file->path(), axis);
        for_each_line(file, job, std::bind_front(&CsvLogReader::add, &reader));
        return std::move(reader).finish();
    } catch (const Error& error) {
        findings.push_back(Finding::warning(error.problem()));
        return {};
    }
}

}  // namespace ckptscope
