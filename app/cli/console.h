#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/job_context.h"
#include "core/export/json_writer.h"
#include "core/export/output_file.h"

namespace ckptscope::cli {

enum class Tone : std::uint8_t { Plain, Strong, Muted, Warning, Error };

/// A command's output. Text passed to `line` or a `Table` is escaped, so that a name in a checkpoint cannot
/// send control codes to the terminal.
struct Console {
    Sink out;
    Sink err;
    bool has_colour = false;
    /// Asks the user a yes-or-no question. Empty if there is no terminal.
    std::function<bool(std::string_view)> ask;
    /// Starts a new progress bar, after something has been printed. May be empty.
    std::function<JobContext&()> begin_work;
    /// Prints a line on standard error, above the progress bar. May be empty.
    std::function<void(std::string_view)> print_above_bar;
    /// Leaks an object on purpose, because freeing it just before exit wastes time. May be empty.
    std::function<void(std::shared_ptr<const void>)> abandon;

    void line(std::string_view text = {}, Tone tone = Tone::Plain) const;
    /// Says on standard error what a job waits for, unless `status` is empty.
    void tell(std::string_view status) const;
    /// A bold title with `rest`, which must be printable, beside it. An empty line follows.
    void heading(std::string_view title, std::string_view rest) const;
    /// `text` must be printable already.
    std::string toned(std::string text, Tone tone) const;
};

/// A text table with aligned columns.
class Table {
public:
    struct Column {
        // NOLINTNEXTLINE(*-explicit-constructor): most columns have only a title
        Column(std::convertible_to<std::string> auto text) : title(std::move(text)) {}

        std::string title;
        bool is_right_aligned = false;
    };

    explicit Table(const std::vector<Column>& columns);

    void add(std::vector<std::string> cells, Tone tone = Tone::Plain);
    /// Omits empty columns.
    void print(const Console& console) const;
    /// Prints an empty line and the table, or nothing if the table has no rows.
    void print_section(const Console& console) const;

private:
    struct Row {
        std::vector<std::string> cells;
        Tone tone;
    };

    std::vector<Column> columns_;
    std::vector<Row> rows_;
};

/// A column that is aligned to the right.
Table::Column right(const std::string& title);

}  // namespace ckptscope::cli
