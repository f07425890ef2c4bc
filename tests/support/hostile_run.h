#pragma once

#include <fmt/format.h>

#include <cmath>

#include "tests/support/graphs.h"
#include "tests/support/runs.h"
#include "tests/support/tables.h"

namespace ckptscope::test {

/// Spelt in bytes, so that it does not turn this file around.
inline const std::string kRightToLeft = {'\xE2', '\x80', '\xAE'};
inline constexpr std::string_view kHostileStem = "=<b>m\x1b[31m\xff";

/// Names that would steer a label, a terminal, a spreadsheet or a path.
inline std::vector<std::string> hostile_names() {
    return {"<b>bold</b><img src=x>", "=cmd|' /c calc'!A0",
            "@SUM(1)&amp;",           "../../../up",
            "/tmp/ckptscope-stray",   "..",
            "a\nforged\r\a\b",        "\xff\xc3/\xc2\x9b" + kRightToLeft,
            "\x1b]0;title\a\x1b[2J"};
}

/// The saves `kHostileStem`-1 and -2, with variables, a table, a string and a graph of such names. The second
/// has NaN. Returns their folder, whose own name is no better.
inline std::string write_hostile_run(const Scratch& folder) {
    const std::string run = "<b>run\x1b[1m\xfe";
    for (const int step : {1, 2}) {
        Bundle bundle;
        for (const std::string& name : hostile_names()) {
            bundle.add(name, {2, 1}, packed<float>({1, step == 2 ? NAN : 0}));
        }
        bundle.add_string("text", "=cmd|\x1b[2J<b>\xff");
        add_table(bundle, {.stem = "<b>table\x1b[2J", .rows = rows_of({1, 2}, static_cast<float>(step))});
        bundle.write(folder, fmt::format("{}/{}-{}", run, kHostileStem, step));
    }
    folder.write(run + "/graph.pbtxt", tf::variable("<b>lost\\033[2J", {1}, "<b>\\377") +
                                           tf::variable("<b>w", {1}) + tf::saver("<b>\\033[2J", {"<b>w"}));
    age(folder.root());
    return folder / run;
}

}  // namespace ckptscope::test
