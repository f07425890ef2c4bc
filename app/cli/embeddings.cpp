#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/base/natural_order.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/results/table_survey.h"

namespace ckptscope::cli {
namespace {

std::vector<std::uint64_t> rows_by_part(const KeyedRows& rows) {
    std::vector<std::uint64_t> counts(rows.part_starts.size() - 1);
    std::ranges::generate(counts, [&rows, part = std::size_t{0}]() mutable { return rows.rows_in(part++); });
    return counts;
}

void write_frequencies(JsonWriter& json, std::string_view name, const std::optional<Frequencies>& counts) {
    json.key(name);
    if (!counts) {
        json.null();
        return;
    }
    std::vector<std::uint64_t> edges(counts->bins.size() + 1);
    std::ranges::generate(edges, [bin = std::size_t{0}]() mutable { return Frequencies::least_in(bin++); });
    json.begin_object();
    json.field("sum", counts->sum);
    json.field("seen_once", counts->seen_once());
    json.field("edges", edges);
    json.field("counts", counts->bins);
    json.end_object();
}

void write_survey(JsonWriter& json, const TableSurvey& survey) {
    write_frequencies(json, "frequency", survey.admitted);
    write_frequencies(json, "filtered_frequency", survey.filtered);
    json.objects("hottest", survey.hottest, [&json](const TableSurvey::Hot& hot) {
        json.field("key", std::to_string(hot.key));
        json.field("freq", hot.count);
    });
    json.key("age");
    if (survey.ages) {
        std::vector<double> edges(survey.ages->counts.size() + 1);
        std::ranges::generate(edges,
                              [&survey, bin = std::size_t{0}]() mutable { return survey.ages->edge(bin++); });
        json.begin_object();
        json.field("unknown", survey.unknown_ages);
        json.field("edges", edges);
        json.field("counts", survey.ages->counts);
        json.end_object();
    } else {
        json.null();
    }
    std::vector<std::string> keys;
    std::ranges::transform(survey.wild_keys, std::back_inserter(keys),
                           [](std::int64_t key) { return std::to_string(key); });
    json.field("wild_rows", survey.wild_count);
    json.field("wild_keys", keys);
}

void write_tables(const Console& console, const Checkpoint& checkpoint, const std::vector<TablePtr>& tables,
                  const TableSurvey* survey) {
    JsonWriter json = begin_json(console, checkpoint);
    json.objects("tables", tables, [&](const TablePtr& table) {
        json.field("name", table->name.text());
        json.field("rows", table->admitted.size());
        json.field("dim", table->dim());
        json.field("partitions", table->parts.size());
        json.field("dtype", name_of(table->admitted.values->dtype));
        json.field("key_dtype", name_of(table->admitted.keys.dtype));
        json.field("bytes", table->bytes());
        json.field("slot_of", unless_empty(table->slot_of));
        json.field("filtered", table->filtered.size());
        json.field("rows_on_ssd", table->rows_outside());
        json.field("rows_per_part", rows_by_part(table->admitted));
        json.field("imbalance", table->imbalance());
        if (survey != nullptr) {
            write_survey(json, *survey);
        }
    });
    end_json(json, checkpoint.findings);
}

void print_tables(const Console& console, const std::vector<TablePtr>& tables) {
    const auto unless_zero = [](std::uint64_t count) { return count > 0 ? grouped(count) : ""; };
    Table listing({"Table", right("Rows"), right("Dim"), right("Parts"), right("Skew"), right("Filtered"),
                   right("On SSD"), right("Size")});
    for (const TablePtr& table : tables) {
        const bool has_skew = table->parts.size() > 1 && table->imbalance();
        listing.add(
            {table->name.text(), grouped(table->admitted.size()), grouped(table->dim()),
             grouped(table->parts.size()), has_skew ? fmt::format("{:.2f}×", *table->imbalance()) : "",
             unless_zero(table->filtered.size()), unless_zero(table->rows_outside()),
             byte_text(table->bytes())},
            table->slot_of.empty() ? Tone::Plain : Tone::Muted);
    }
    tables.empty() ? console.line("This checkpoint has no keyed table.") : listing.print(console);
    if (std::ranges::any_of(tables, &KeyedTable::has_side_files)) {
        console.line("Rows on SSD are only counted, so the other statistics of their tables are partial.",
                     Tone::Muted);
    }
}

std::string bar_of(std::uint64_t count, const std::vector<std::uint64_t>& all) {
    constexpr std::uint64_t kLongest = 30;
    const std::uint64_t most = std::max<std::uint64_t>(1, std::ranges::max(all));
    std::string bar;
    for (std::uint64_t block = 0; block * most < count * kLongest; ++block) {
        bar += "█";
    }
    return bar;
}

void print_parts(const Console& console, const KeyedTable& table) {
    const std::vector<std::uint64_t> rows = rows_by_part(table.admitted);
    Table parts({right("Part"), right("Rows"), right("Filtered"), ""});
    for (std::size_t part = 0; part < rows.size(); ++part) {
        parts.add({std::to_string(table.parts[part].number), grouped(rows[part]),
                   table.filtered.size() > 0 ? grouped(table.filtered.rows_in(part)) : "",
                   bar_of(rows[part], rows)});
    }
    parts.print_section(console);
}

void print_frequencies(const Console& console, const TableSurvey& survey) {
    console.line();
    if (!survey.admitted && !survey.filtered) {
        console.line("This table does not record how often its keys were seen.", Tone::Muted);
        return;
    }
    std::vector<std::uint64_t> admitted = survey.admitted.value_or(Frequencies()).bins;
    std::vector<std::uint64_t> filtered = survey.filtered.value_or(Frequencies()).bins;
    admitted.resize(std::max(admitted.size(), filtered.size()));
    filtered.resize(admitted.size());
    Table bins({right("Seen from"), right("Keys"), right("Filtered"), ""});
    for (std::size_t bin = 0; bin < admitted.size(); ++bin) {
        if (admitted[bin] + filtered[bin] > 0) {
            bins.add({grouped(Frequencies::least_in(bin)), grouped(admitted[bin]),
                      filtered[bin] > 0 ? grouped(filtered[bin]) : "", bar_of(admitted[bin], admitted)});
        }
    }
    bins.print(console);
    Table hottest({right("Hottest key"), right("Seen")});
    for (const TableSurvey::Hot& hot :
         std::span(survey.hottest).first(std::min<std::size_t>(survey.hottest.size(), 5))) {
        hottest.add({std::to_string(hot.key), grouped(hot.count)});
    }
    console.line();
    hottest.print(console);
}

void print_ages(const Console& console, const TableSurvey& survey) {
    constexpr std::size_t kBinsALine = 4;
    console.line();
    if (!survey.ages) {
        console.line("This table does not record when its keys were updated.", Tone::Muted);
        return;
    }
    std::vector<std::uint64_t> lines((survey.ages->counts.size() + kBinsALine - 1) / kBinsALine);
    for (std::size_t bin = 0; bin < survey.ages->counts.size(); ++bin) {
        lines[bin / kBinsALine] += survey.ages->counts[bin];
    }
    Table ages({right("Steps idle, from"), right("Keys"), ""});
    for (std::size_t line = 0; line < lines.size(); ++line) {
        ages.add({grouped(static_cast<std::uint64_t>(survey.ages->edge(line * kBinsALine))),
                  grouped(lines[line]), bar_of(lines[line], lines)});
    }
    if (survey.unknown_ages > 0) {
        ages.add({"unknown", grouped(survey.unknown_ages), ""});
    }
    ages.print(console);
}

void print_survey(const Console& console, const KeyedTable& table, const TableSurvey& survey) {
    if (table.parts.size() > 1) {
        print_parts(console, table);
    }
    print_frequencies(console, survey);
    print_ages(console, survey);
    if (survey.wild_count > 0) {
        console.line();
        console.line(
            fmt::format(
                "NaN, Inf or huge values are in {}. The first keys are {}.",
                count_of(survey.wild_count, "row"),
                fmt::join(
                    std::span(survey.wild_keys).first(std::min<std::size_t>(survey.wild_keys.size(), 10)),
                    ", ")),
            Tone::Warning);
    }
}

void write_raw(const Invocation& call, const TableRef& table) {
    constexpr std::size_t kBufferBytes = std::size_t{64} * 1024;
    std::string buffer;
    call.backend->read_rows(
        table,
        [&](std::int64_t key, Bytes row) {
            buffer.append(chars_of(bytes_of(key))).append(chars_of(row));
            if (buffer.size() >= kBufferBytes) {
                call.console->out(std::exchange(buffer, {}));
            }
        },
        *call.job);
    call.console->out(buffer);
}

}  // namespace

Exit embeddings(const Invocation& call, const EmbeddingsOptions& options) {
    const CheckpointPtr opened = call.open();
    const Checkpoint& checkpoint = *opened;
    std::vector<TablePtr> tables =
        options.name.empty() ? checkpoint.tables : std::vector{find_table(checkpoint, options.name)};
    std::ranges::sort(tables, natural_less, [](const TablePtr& table) { return table->name.text(); });
    if (options.key) {
        return look_up_key(call, opened, tables, options);
    }
    if (options.raw) {
        write_raw(call, {opened, tables[0]});
        return Exit::Done;
    }
    const std::optional<TableSurvey> survey =
        options.name.empty() ? std::nullopt
                             : std::optional(call.backend->survey_table({opened, tables[0]}, *call.job));
    if (call.json) {
        write_tables(*call.console, checkpoint, tables, survey ? &*survey : nullptr);
        return Exit::Done;
    }
    print_heading(*call.console, checkpoint);
    print_tables(*call.console, tables);
    if (survey) {
        print_survey(*call.console, *tables[0], *survey);
    }
    print_findings(*call.console, checkpoint.findings);
    return Exit::Done;
}

}  // namespace ckptscope::cli
