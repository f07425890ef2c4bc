#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/export/output_file.h"
#include "core/export/value_export.h"
#include "core/model/checkpoint/selection.h"
#include "core/model/checkpoint/source_paths.h"

namespace ckptscope::cli {
namespace {

constexpr std::uint64_t kGap = std::numeric_limits<std::uint64_t>::max();

/// All positions up to `length`, or if there are more than `most`, both ends with `kGap` between them.
std::vector<std::uint64_t> shown_positions(std::uint64_t length, std::uint64_t most) {
    std::vector<std::uint64_t> positions;
    for (std::uint64_t position = 0; position < length; ++position) {
        if (length > most && position == most / 2) {
            positions.push_back(kGap);
            position = length - (most / 2);
        }
        positions.push_back(position);
    }
    return positions;
}

std::string element_text(const Values& values, std::size_t index, bool whole) {
    constexpr std::size_t kMostStringBytes = 60;
    if (values.dtype() != DType::String) {
        return values.text(index);
    }
    const std::string& text = values.string(index);
    return whole || text.size() <= kMostStringBytes
               ? fmt::format("\"{}\"", text)
               : fmt::format("\"{}\"... ({})", text.substr(0, kMostStringBytes), byte_text(text.size()));
}

/// The variable's axis that is printed as columns. Empty if the slice has fewer than two axes.
std::optional<std::size_t> column_axis(const Slice& slice) {
    if (slice.shape.size() < 2) {
        return std::nullopt;
    }
    std::size_t axis = slice.box.rank() - 1;
    while (slice.picked(axis) != slice.shape.back()) {  // Skip axes given as one index.
        --axis;
    }
    return axis;
}

/// The printed values as text, in row-major order.
struct PrintedValues {
    std::vector<std::string> texts;
    bool has_skipped_a_check = false;
};

PrintedValues read_all(const Invocation& call, const VariableRef& variable, const Slice& slice,
                       ValueChecks checks, bool whole) {
    PrintedValues printed;
    printed.has_skipped_a_check = call.backend->read_slice(
        variable, slice, checks,
        [&](const Values& values) {
            for (std::size_t index = 0; index < values.size(); ++index) {
                printed.texts.push_back(element_text(values, index, whole));
            }
        },
        *call.job);
    return printed;
}

PrintedValues read_corners(const Invocation& call, const VariableRef& variable, const Slice& slice,
                           ValueChecks checks, const std::vector<std::uint64_t>& rows,
                           const std::vector<std::uint64_t>& columns) {
    std::vector<Box> boxes;
    for (const std::uint64_t row : rows) {
        for (const std::uint64_t column : columns) {
            if (row != kGap && column != kGap) {
                boxes.push_back({.start = slice.index_of((row * (columns.back() + 1)) + column),
                                 .shape = Shape(slice.box.rank(), 1)});
            }
        }
    }
    const BoxValues read = call.backend->read_boxes(variable, slice.box, boxes, checks, *call.job);
    PrintedValues printed{.has_skipped_a_check = read.has_skipped_a_check};
    for (const BoxValues::Part& part : read.parts) {
        if (part.failure) {
            part.failure->raise();
        }
        printed.texts.push_back(element_text(part.values, 0, false));
    }
    return printed;
}

/// Returns whether a check was skipped.
bool print_values(const Invocation& call, const VariableRef& variable, const Slice& slice, ValueChecks checks,
                  bool all) {
    constexpr std::uint64_t kMostUncut = 1000;
    const Console& console = *call.console;
    const std::uint64_t count = element_count(slice.shape);
    const std::optional<std::size_t> across = column_axis(slice);
    const std::uint64_t width = across ? slice.shape.back() : 1;
    const bool cut = !all && count > kMostUncut;
    const std::vector<std::uint64_t> rows = shown_positions(count / width, cut ? 20 : count);
    const std::vector<std::uint64_t> columns = shown_positions(width, cut ? 8 : width);
    PrintedValues printed = cut ? read_corners(call, variable, slice, checks, rows, columns)
                                : read_all(call, variable, slice, checks, all);

    std::vector<Table::Column> titles = {right("")};
    for (const std::uint64_t column : columns) {
        const std::string title =
            across && column != kGap ? std::to_string(slice.index_of(column)[*across]) : "";
        titles.push_back(variable->dtype == DType::String ? title : right(title));
    }
    Table table(titles);
    auto next = printed.texts.begin();
    for (const std::uint64_t row : rows) {
        if (row == kGap) {
            table.add({"..."}, Tone::Muted);
            continue;
        }
        Index label = slice.index_of(row * width);
        if (across) {
            label.erase(label.begin() + static_cast<std::ptrdiff_t>(*across));
        }
        std::vector<std::string> cells = {fmt::format("{}", fmt::join(label, ","))};
        for (const std::uint64_t column : columns) {
            cells.push_back(column == kGap ? "..." : std::move(*next++));
        }
        table.add(std::move(cells));
    }
    table.print(console);
    if (cut) {
        console.line(fmt::format("{} in all. Use --slice to select some, or --all to print them all.",
                                 count_of(count, "value")),
                     Tone::Muted);
    }
    return printed.has_skipped_a_check;
}

void write_values(const Invocation& call, const DumpOptions& options, const VariableRef& variable) {
    const Checkpoint& checkpoint = *variable.checkpoint();
    const Slice slice = Slice::parse(options.slice, variable->shape);
    const auto unless_ignored = [&options](ValueChecks checks) {
        return options.ignore_checksums ? ValueChecks::None : checks;
    };
    const ValueStream values =
        call.backend->stream_of(variable, slice, unless_ignored(ValueChecks::All), *call.job);
    const auto export_to = [&](const std::string& path, std::string_view extension,
                               decltype(write_raw)* write) {
        const auto produce = [&](const Sink& sink) { write(values, sink); };
        path == "-" ? produce(call.console->out)
                    : write_export(path, extension, produce, source_paths(*variable));
    };
    if (!checkpoint.file_checksums.empty()) {
        call.console->err(
            "These values are not checked, since only the whole file has a checksum. `verify` checks it.\n");
    }
    if (options.raw) {
        write_raw(values, call.console->out);
        return;
    }
    const std::string& file = options.npy.empty() ? options.csv : options.npy;
    if (!file.empty()) {
        options.npy.empty() ? export_to(file, ".csv", write_csv) : export_to(file, ".npy", write_npy);
    }
    if (call.json && file != "-") {
        JsonWriter json = begin_json(*call.console);
        json.field("name", variable->name);
        json.field("dtype", name_of(variable->dtype));
        json.field("shape", slice.shape);
        file.empty() ? write_json(values, json.key("values")) : json.field("file", file);
        json.end_object();
    } else if (file.empty()) {
        call.console->line(
            fmt::format("{}  {}  {}", variable->name, name_of(variable->dtype), shape_text(slice.shape)),
            Tone::Strong);
        const ValueChecks checks = unless_ignored(options.all ? ValueChecks::All : ValueChecks::WhereCheap);
        const bool has_skipped_a_check =
            element_count(slice.shape) > 0 && print_values(call, variable, slice, checks, options.all);
        if (checkpoint.format.has_checksums && checkpoint.file_checksums.empty() && has_skipped_a_check) {
            call.console->line("These values were not checked against their checksum. `verify` checks them.",
                               Tone::Muted);
        }
    }
}

}  // namespace

Exit dump(const Invocation& call, const DumpOptions& options) {
    const CheckpointPtr opened = call.open();
    const Checkpoint& checkpoint = *opened;
    const VariableRef variable(opened, find_variable(checkpoint, options.name));
    try {
        write_values(call, options,
                     options.shape.empty()
                         ? variable
                         : variable.with_shape(parse_shape(options.shape, variable->count())));
    } catch (const Error& error) {
        if (!error.problem().file.empty()) {
            throw;
        }
        Problem problem = error.in_variable(variable->name).problem();
        problem.file = checkpoint.path;
        throw Error(error.kind(), std::move(problem));
    }
    return Exit::Done;
}

}  // namespace ckptscope::cli
