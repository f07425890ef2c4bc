#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/base/natural_order.h"
#include "core/base/path.h"

namespace ckptscope::cli {
namespace {

struct Found {
    std::vector<FoundRun> runs;
    std::vector<FoundRun> models;
    FolderSearch search;
};

void write_runs(const Console& console, const Found& found) {
    JsonWriter json = begin_json(console);
    json.field("path", found.search.folder);
    json.objects("runs", found.runs, [&json](const FoundRun& run) {
        json.field("path", run.path);
        json.field("framework", run.framework);
        json.field("saves", run.saves);
        json.field("bytes", run.bytes);
        json.field("last_step", run.last_step);
        json.field("unit", run.unit);
        json.field("resume", run.resume);
        json.field("time", run.time ? std::optional(unix_seconds(*run.time)) : std::nullopt);
        json.field("link_target", unless_empty(run.link_target));
    });
    json.objects("models", found.models, [&json](const FoundRun& model) {
        json.field("path", model.path);
        json.field("format", model.framework);
        json.field("bytes", model.bytes);
    });
    json.field("data_folders", found.search.data_folders);
    end_json(json, found.search.unread);
}

std::string name_below(const std::string& folder, const std::string& path) {
    const std::string start = join_path(folder, {});
    return path == folder ? "." : path.substr(path.starts_with(start) ? start.size() : 0);
}

void print_runs(const Console& console, const Found& found) {
    const auto name_in_folder = std::bind_front(name_below, found.search.folder);
    std::uint64_t bytes = 0;
    Table table(
        {"Run", "Framework", right("Saves"), right("Size"), right("Last step"), "Resumes from", "Last save"});
    for (const std::vector<FoundRun>* all : {&found.runs, &found.models}) {
        for (const FoundRun& run : *all) {
            const std::string unit = run.unit == "step" ? "" : fmt::format("{} ", run.unit);
            table.add(
                {name_in_folder(run.path), std::string(run.framework), run.is_model ? "" : grouped(run.saves),
                 byte_text(run.bytes), run.last_step ? unit + grouped(*run.last_step) : "",
                 run.resume.value_or(""), run.time ? time_text(*run.time) : ""},
                run.is_model ? Tone::Muted : Tone::Plain);
            bytes += run.bytes;
        }
    }
    console.heading(
        found.search.folder,
        fmt::format("{}{} · {}", count_of(found.runs.size(), "run"),
                    found.models.empty() ? "" : fmt::format(" and {} more in no run", found.models.size()),
                    byte_text(bytes)));
    if (!found.runs.empty() || !found.models.empty()) {
        table.print(console);
    }
    if (std::vector<std::string> data = found.search.data_folders; !data.empty()) {
        std::ranges::transform(data, data.begin(), name_in_folder);
        console.line(fmt::format("Left out, because their files hold no weights: {}.", listed(data, 5)),
                     Tone::Muted);
    }
    print_findings(console, found.search.unread);
}

}  // namespace

Exit runs(const Invocation& call) {
    Found found;
    found.search = call.backend->find_runs(
        call.path,
        [&found](FoundRun run) { (run.is_model ? found.models : found.runs).push_back(std::move(run)); },
        *call.job);
    std::ranges::sort(found.runs, natural_less, &FoundRun::path);
    std::ranges::sort(found.models, natural_less, &FoundRun::path);
    call.json ? write_runs(*call.console, found) : print_runs(*call.console, found);
    return Exit::Done;
}

}  // namespace ckptscope::cli
