#include <fmt/format.h>

#include "app/cli/report.h"

namespace ckptscope::cli {
namespace {

Record record_of_point(const RunComparison::Point& point) {
    return {{"step", point.position},
            {"a", point.save_a},
            {"b", point.save_b},
            {"variables", std::uint64_t{point.variables}},
            {"l2", point.distance.l2},
            {"relative_l2", point.distance.relative_l2()},
            {"nonfinite_a", point.distance.not_finite_a},
            {"nonfinite_b", point.distance.not_finite_b}};
}

}  // namespace

Exit compare_runs(const Invocation& call, const std::string& other) {
    const auto inspected = [&call](const std::string& path) {
        return call.backend->inspect_saves(call.backend->list_run(path, call.job->quiet()),
                                           call.job->quiet());
    };
    const Run a = inspected(call.path);
    const Run b = inspected(other);
    const RunComparison result = call.backend->compare_runs(a, b, *call.job);
    std::vector<std::string> sources = source_paths(a);
    std::ranges::move(source_paths(b), std::back_inserter(sources));
    const Console& console = *call.console;
    if (export_csv(
            call, result.points.size(),
            [&result](std::size_t row) { return record_of_point(result.points[row]); }, result.findings,
            sources)) {
        return Exit::Done;
    }
    if (call.json) {
        JsonWriter json = begin_json(console);
        json.field("a", a.folder);
        json.field("b", b.folder);
        json.objects("distances", result.points, [&json](const RunComparison::Point& point) {
            write_fields(json, record_of_point(point));
        });
        json.objects("settings", result.settings, [&json](const RunComparison::Setting& setting) {
            json.field("name", setting.name);
            json.field("a", setting.a);
            json.field("b", setting.b);
        });
        end_json(json, result.findings);
        return Exit::Done;
    }
    console.heading(a.folder + " → " + b.folder,
                    fmt::format("the distance of the weights at each common {}", a.unit));
    Table points({"A", "B", right("Relative"), right("L2"), right("NaN, Inf in A"), right("NaN, Inf in B")});
    for (const RunComparison::Point& point : result.points) {
        points.add({point.save_a, point.save_b, percent_text(point.distance.relative_l2()),
                    figure_text(point.distance.l2),
                    point.distance.not_finite_a > 0 ? grouped(point.distance.not_finite_a) : "",
                    point.distance.not_finite_b > 0 ? grouped(point.distance.not_finite_b) : ""});
    }
    points.print(console);
    Table settings({"Setting", "A", "B"});
    for (const RunComparison::Setting& setting : result.settings) {
        settings.add({setting.name, setting.a.value_or("(not set)"), setting.b.value_or("(not set)")});
    }
    settings.print_section(console);
    if (result.settings.empty()) {
        console.line();
        console.line("No stored setting differs.");
    }
    print_findings(console, result.findings);
    return Exit::Done;
}

}  // namespace ckptscope::cli
