#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/cli/report.h"
#include "core/base/natural_order.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/selection.h"
#include "core/model/results/statistics.h"

namespace ckptscope::cli {
namespace {

/// Integers stay exact.
Datum extreme_datum(long double value, DType dtype) {
    if (std::isnan(value) || (kind_of(dtype) != DTypeKind::Signed && kind_of(dtype) != DTypeKind::Unsigned)) {
        return static_cast<double>(value);
    }
    return value < 0 ? Datum(static_cast<std::int64_t>(value)) : Datum(static_cast<std::uint64_t>(value));
}

Record record_of(const Variable& variable, const Outcome<Statistics>& outcome) {
    const Statistics& figures = outcome.value;
    const auto counted = [&](std::uint64_t count) {
        return is_numeric(variable.dtype) && !outcome.failure ? Datum(count) : Datum();
    };
    return {{"name", variable.name},
            {"dtype", std::string(name_of(variable.dtype))},
            {"count", figures.count},
            {"nan", counted(figures.nan)},
            {"inf", counted(figures.inf)},
            {"zeros", counted(figures.zeros)},
            {"min", extreme_datum(figures.min, variable.dtype)},
            {"max", extreme_datum(figures.max, variable.dtype)},
            {"mean", figures.mean},
            {"std", figures.deviation},
            {"l2", figures.l2},
            {"error", outcome.failure ? Datum(Finding::error(*outcome.failure).message()) : Datum()}};
}

std::vector<std::string_view> flags_of(const Variable& variable, const Statistics& figures) {
    std::vector<std::string_view> flags = figures.flags(variable.dtype);
    if (variable.is_packed || is_undecoded(variable)) {
        flags.emplace_back(variable.is_packed ? "packed" : "undecoded");
    }
    return flags;
}

void write_histogram(JsonWriter& json, const Histogram& histogram) {
    if (histogram.counts.empty()) {
        json.null();
        return;
    }
    json.begin_object();
    json.key("edges").begin_array();
    for (std::size_t index = 0; index <= histogram.counts.size(); ++index) {
        json.value(histogram.edge(index));
    }
    json.end_array();
    json.field("counts", histogram.counts);
    json.end_object();
}

/// A sparkline of the histogram: one bar character for every few bins.
std::string sketch(const Histogram& histogram) {
    constexpr std::size_t kWidth = 16;
    constexpr std::array kLevels = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::vector<double> counts(std::min(kWidth, histogram.counts.size()));
    for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
        counts[bin * counts.size() / histogram.counts.size()] += static_cast<double>(histogram.counts[bin]);
    }
    std::string text;
    for (const double count : counts) {
        text += kLevels.at(
            static_cast<std::size_t>(std::ceil(count / std::ranges::max(counts) * (kLevels.size() - 1))));
    }
    return text;
}

void print_table(const Console& console, const Checkpoint& checkpoint,
                 const std::vector<VariableStatistics>& rows) {
    Table table({"Name", right("Count"), right("Min"), right("Max"), right("Mean"), right("Std"), right("L2"),
                 right("NaN"), right("Inf"), "Values", "Flags"});
    const auto unless_zero = [](std::uint64_t count) { return count == 0 ? "" : grouped(count); };
    for (const auto& [index, outcome] : rows) {
        const Variable& variable = checkpoint.variables[index];
        const Statistics& figures = outcome.value;
        const std::string flags =
            outcome.failure ? "unreadable" : fmt::format("{}", fmt::join(flags_of(variable, figures), " "));
        table.add({variable.name, grouped(figures.count), figure_text(static_cast<double>(figures.min)),
                   figure_text(static_cast<double>(figures.max)), figure_text(figures.mean),
                   figure_text(figures.deviation), figure_text(figures.l2), unless_zero(figures.nan),
                   unless_zero(figures.inf), sketch(figures.histogram), flags},
                  flags.empty() || flags == "all_zero" || flags == "packed" ? Tone::Plain : Tone::Warning);
    }
    print_heading(console, checkpoint);
    table.print(console);
}

}  // namespace

Exit stats(const Invocation& call, const NameFilter& filter, std::size_t bins) {
    const CheckpointPtr opened = call.open();
    const Checkpoint& checkpoint = *opened;
    std::vector<VariableStatistics> rows;
    call.backend->statistics(
        opened, select_variables(checkpoint, filter.match, filter.exclude), bins,
        [&rows](std::vector<VariableStatistics> batch) {
            std::ranges::move(batch, std::back_inserter(rows));
        },
        *call.job);
    std::ranges::sort(rows, natural_less, [&](const VariableStatistics& row) -> std::string_view {
        return checkpoint.variables[row.first].name;
    });
    std::ranges::stable_sort(
        rows, {}, [&](const VariableStatistics& row) { return checkpoint.variables[row.first].part; });
    Findings findings = checkpoint.findings;
    for (const auto& [index, outcome] : rows) {
        if (outcome.failure) {
            findings.push_back(Finding::error(*outcome.failure));
        }
    }
    const auto csv_record = [&](std::size_t row) {
        return record_of(checkpoint.variables[rows[row].first], rows[row].second);
    };
    if (export_csv(call, rows.size(), csv_record, findings, source_paths(checkpoint))) {
        return Exit::Done;
    }
    if (!call.json) {
        print_table(*call.console, checkpoint, rows);
        print_findings(*call.console, findings);
        return Exit::Done;
    }
    JsonWriter json = begin_json(*call.console, checkpoint);
    const auto write_variables = [&](std::uint32_t part) {
        const auto own = std::ranges::equal_range(rows, part, {}, [&](const VariableStatistics& row) {
            return checkpoint.variables[row.first].part;
        });
        json.objects("variables", own, [&](const VariableStatistics& row) {
            const Variable& variable = checkpoint.variables[row.first];
            Record record = record_of(variable, row.second);
            record.front().datum = std::string(name_in_part(checkpoint, variable));
            write_fields(json, record);
            json.field("flags", flags_of(variable, row.second.value));
            if (bins > 0) {
                write_histogram(json.key("histogram"), row.second.value.histogram);
            }
        });
    };
    write_variables(0);
    write_parts(json, checkpoint, write_variables);
    end_json(json, findings);
    return Exit::Done;
}

}  // namespace ckptscope::cli
