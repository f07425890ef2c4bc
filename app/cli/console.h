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

/// Where a command prints. Whatever goes through `line` or a `Table` is made printable first, so that no
/// name in a checkpoint can steer the terminal.
struct Console {
    Sink out;
    Sink err;
    bool has_colour = false;
    /// Puts a yes-or-no question to the user. Empty where there is no terminal.
    std::function<bool(std::string_view)> ask;
    /// Starts a new progress bar, after something has been printed. May be empty.
    std::function<JobContext&()> begin_work;
    /// Takes what is not worth freeing piece by piece, since the program is about to end. May be empty.
    std::function<void(std::shared_ptr<const void>)> abandon;

    void line(std::string_view text = {}, Tone tone = Tone::Plain) const;
    /// `text` must be printable already.
    std::string toned(std::string text, Tone tone) const;
};

/// Aligned columns for people.
class Table {
public:
    enum class Align : std::uint8_t { Left, Right };
    struct Column {
        std::string title;
        Align align = Align::Left;
    };

    explicit Table(const std::vector<Column>& columns);

    void add(std::vector<std::string> cells, Tone tone = Tone::Plain);
    /// Leaves out the columns that have nothing in them.
    void print(const Console& console) const;

private:
    struct Row {
        std::vector<std::string> cells;
        Tone tone;
    };

    std::vector<Align> aligns_;
    std::vector<Row> rows_;
};

using enum Table::Align;

}  // namespace ckptscope::cli
