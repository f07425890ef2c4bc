#include <fmt/format.h>

#include <map>

#include "app/cli/report.h"
#include "core/base/natural_order.h"

namespace ckptscope::cli {
namespace {

/// A variable or a group, with its change from the baseline to each save.
struct ChangeLine {
    std::string name;
    std::string readable_name;
    std::vector<double> relative_l2;
    std::vector<std::string> statuses;
    std::vector<std::uint64_t> not_finite;

    std::string text(std::size_t column) const {
        if (not_finite[column] > 0) {
            return "NaN";
        }
        return statuses[column] == "changed" && !std::isnan(relative_l2[column])
                   ? percent_text(relative_l2[column])
                   : statuses[column];
    }
};

class ChangeColumns {
public:
    explicit ChangeColumns(std::size_t count) : count_(count) {}

    void add(std::size_t column, const Comparison& result, std::optional<GroupBy> by) {
        if (!by) {
            for (const ComparisonRow& row : result.rows) {
                set(row.pairing.name, result.readable_name(row), column, row.difference.relative_l2,
                    row.status, row.difference.not_finite_b);
            }
            return;
        }
        for (const auto& [group, total] : result.totals(*by)) {
            set(group.name, group.name, column, total.relative_l2(),
                total.changed > 0 ? Status::Changed : Status::Same, total.not_finite_b);
        }
    }

    std::vector<ChangeLine> lines;

private:
    void set(const std::string& name, const std::string& readable_name, std::size_t column,
             double relative_l2, Status status, std::uint64_t not_finite) {
        const auto [found, is_new] = index_of_.emplace(name, lines.size());
        if (is_new) {
            lines.push_back({.name = name,
                             .readable_name = readable_name,
                             .relative_l2 = std::vector(count_, kUndefined),
                             .statuses = std::vector<std::string>(count_, "absent"),
                             .not_finite = std::vector<std::uint64_t>(count_)});
        }
        ChangeLine& line = lines[found->second];
        line.relative_l2[column] = relative_l2;
        line.statuses[column] = name_of(status);
        line.not_finite[column] = not_finite;
    }

    std::size_t count_;
    std::map<std::string, std::size_t> index_of_;
};

void print_columns(const Console& console, const std::vector<std::string>& names,
                   const std::vector<ChangeLine>& lines) {
    std::vector<Table::Column> titles = {"Name"};
    std::ranges::transform(names, std::back_inserter(titles), right);
    Table table(titles);
    for (const ChangeLine& line : lines) {
        std::vector<std::string> cells = {line.readable_name};
        for (std::size_t column = 0; column < names.size(); ++column) {
            cells.push_back(line.text(column));
        }
        table.add(std::move(cells));
    }
    table.print(console);
}

}  // namespace

Exit diff_many(const Invocation& call, const DiffOptions& options) {
    if (options.request.top_rows > 0 || options.spectrum > 0) {
        throw bad_request("--rows and --spectrum compare two checkpoints only");
    }
    std::vector<std::string> others = options.more;
    others.insert(others.begin(), options.other);
    ComparisonRequest request = options.request;
    request.a = call.backend->open(call.path, Opening::Replayed, call.job->quiet());
    ChangeColumns columns(others.size());
    std::vector<std::string> names;
    std::vector<std::string> paths;
    std::vector<std::string> sources = source_paths(*request.a);
    Findings findings;
    bool is_same = true;
    call.job->expect(others.size());
    for (const std::string& other : others) {
        JobContext part(*call.job, 1);
        request.b = call.backend->open(other, Opening::Replayed, part.quiet());
        const Comparison result = call.backend->compare(request, part);
        columns.add(names.size(), result, options.by);
        names.push_back(std::ranges::count(names, request.b->name) > 0 ? request.b->path : request.b->name);
        paths.push_back(request.b->path);
        std::ranges::move(source_paths(*request.b), std::back_inserter(sources));
        std::ranges::copy_if(
            result.findings, std::back_inserter(findings),
            [&findings](const Finding& finding) { return std::ranges::count(findings, finding) == 0; });
        is_same = is_same && result.is_same();
    }
    std::vector<ChangeLine>& lines = columns.lines;
    if (!options.by) {
        std::ranges::sort(lines, natural_less, &ChangeLine::name);
    }
    const auto csv_record = [&](std::size_t row) {
        Record record = {{"name", lines[row].name}};
        for (std::size_t column = 0; column < names.size(); ++column) {
            record.push_back({names[column], lines[row].relative_l2[column]});
        }
        return record;
    };
    if (export_csv(call, lines.size(), csv_record, findings, sources)) {
        return is_same ? Exit::Done : Exit::No;
    }
    if (call.json) {
        JsonWriter json = begin_json(*call.console);
        json.field("baseline", request.a->path);
        json.field("checkpoints", paths);
        json.objects(options.by ? "groups" : "variables", lines, [&json](const ChangeLine& line) {
            json.field("name", line.name);
            json.field("status", line.statuses);
            json.field("relative_l2", line.relative_l2);
            json.field("nonfinite", line.not_finite);
        });
        end_json(json, findings);
    } else {
        call.console->heading(request.a->name, "change from it to each save, relative L2");
        print_columns(*call.console, names, lines);
        print_findings(*call.console, findings);
    }
    return is_same ? Exit::Done : Exit::No;
}

}  // namespace ckptscope::cli
