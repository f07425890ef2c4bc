#include "core/workspace/graphs.h"

#include <fmt/format.h>

#include "core/analysis/graph/coverage_builder.h"
#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/edit/plan/planner.h"
#include "core/formats/graph_format.h"
#include "core/io/local_storage.h"
#include "core/workspace/edit_targets.h"

namespace ckptscope {
namespace {

constexpr std::string_view kGraphsHint =
    "The graphs that open are TensorFlow's .meta, graph.pbtxt, graph.pb and SavedModel, and GraphEngine's "
    "ge_proto_*.txt, .air and .om.";

std::optional<Encoding> encoding_for(std::string_view name) {
    const std::string lower = lower_case(name);
    if (lower.ends_with(".txt") || lower.ends_with(".pbtxt")) {
        return Encoding::Text;
    }
    return lower.ends_with(".air") || lower.ends_with(".pb") ? std::optional(Encoding::Binary) : std::nullopt;
}

void note_uncompared(const Error& error, Coverage& coverage) {
    Problem problem = error.problem();
    if (error.kind() != Error::Kind::Unrecognised) {
        problem.cause += ", so the graph is not compared with it";
        coverage.findings.push_back(Finding::warning(std::move(problem)));
    } else if (coverage.info.needs_checkpoint && coverage.count(Coverage::Persistence::Saved) > 0) {
        coverage.findings.push_back(
            Finding::error({.file = coverage.info.path,
                            .cause = "the model's variables are not beside it, so it cannot be loaded"}));
    } else {
        coverage.notes.emplace_back("There is no checkpoint beside it to compare with.");
    }
}

}  // namespace

const GraphFormat* Graphs::format_of(const FilePtr& file) const {
    if (file->fault() == nullptr && file->size() > 0 && !detect_placeholder(file)) {
        for (const std::shared_ptr<const GraphFormat>& format : workspace_.registry().graphs) {
            if (format->recognises(file)) {
                return format.get();
            }
        }
    }
    return nullptr;
}

const GraphFormat& Graphs::require_format(const FilePtr& file) const {
    if (const GraphFormat* format = format_of(file)) {
        return *format;
    }
    if (file->fault() != nullptr || file->size() == 0 || detect_placeholder(file)) {
        throw Error(Error::Kind::Unrecognised, describe_unrecognised(file));
    }
    throw Error(Error::Kind::Unrecognised, {.file = file->path(),
                                            .cause = "this is no graph that ckptscope reads",
                                            .hint = std::string(kGraphsHint)});
}

bool Graphs::is_graph(const std::string& path) const {
    const std::string absolute = absolute_path(path);
    return workspace_.storage().is_file(absolute) &&
           format_of(workspace_.storage().file(absolute)) != nullptr;
}

std::optional<std::string> Graphs::beside(const std::string& checkpoint) const {
    for (const std::shared_ptr<const GraphFormat>& format : workspace_.registry().graphs) {
        if (std::optional<std::string> graph = format->graph_beside(workspace_.storage(), checkpoint)) {
            return graph;
        }
    }
    return std::nullopt;
}

std::optional<std::string> Graphs::beside(const Checkpoint& checkpoint) const {
    return beside(checkpoint.base_path.empty() ? checkpoint.path : checkpoint.base_path);
}

std::optional<std::string> Graphs::only_graph_in(const std::string& folder) const {
    std::vector<std::string> names;
    const std::shared_ptr<const Listing> listing = workspace_.storage().list(folder);
    for (const Entry& entry : *listing) {
        if (is_graph(join_path(folder, entry.name))) {
            names.push_back(entry.name);
        }
    }
    if (names.size() > 1) {
        throw bad_request_for(folder, "the folder holds several graphs",
                              fmt::format("Name one of {}.", listed(names, 5)));
    }
    return names.empty() ? std::nullopt : std::optional(join_path(folder, names[0]));
}

std::string Graphs::locate(const std::string& path, JobContext& job) const {
    std::string absolute = absolute_path(path);
    const Storage& storage = workspace_.storage();
    if (is_graph(absolute) ||
        (storage.is_file(absolute) && !EditTargets(workspace_, job.quiet()).is_checkpoint(absolute))) {
        return absolute;
    }
    std::optional<std::string> graph;
    try {
        graph = beside(workspace_.open_whole(absolute, job.quiet()));
    } catch (const Error&) {
        // A trainer writes its graph before its first save, and a damaged save may have a sound one.
        graph = storage.status(absolute) ? beside(EditTargets(workspace_, job.quiet()).located(absolute))
                                         : std::nullopt;
        graph = !graph && storage.is_folder(absolute) ? only_graph_in(absolute) : graph;
        if (!graph) {
            throw;
        }
    }
    if (!graph) {
        throw Error(Error::Kind::NotFound, {.file = absolute,
                                            .cause = "no graph came with this checkpoint",
                                            .hint = std::string(kGraphsHint)});
    }
    return *graph;
}

GraphReport Graphs::inspect(const std::string& path, JobContext& job) const {
    const FilePtr file = workspace_.storage().file(locate(path, job));
    const GraphFormat& format = require_format(file);
    GraphReport report{.coverage = trace_coverage(format.read(file, job), job)};
    const bool is_named = file->path() == absolute_path(path);
    if (const std::optional<std::string> checkpoint =
            is_named ? format.checkpoint_beside(file->path()) : path) {
        try {
            report.cross_check =
                cross_check(report.coverage, workspace_.open_whole(*checkpoint, job.quiet()));
        } catch (const Error& error) {
            note_uncompared(error, report.coverage);
        }
    }
    return report;
}

GraphReport Graphs::inspect(const std::string& path, const Checkpoint& checkpoint, JobContext& job) const {
    const FilePtr file = workspace_.storage().file(locate(path, job));
    GraphReport report{.coverage = trace_coverage(require_format(file).read(file, job), job)};
    report.cross_check = cross_check(report.coverage, checkpoint);
    return report;
}

GraphRewrite Graphs::apply_save_pass(const std::string& path, const std::string& out, JobContext& job) const {
    const FilePtr file = workspace_.storage().file(locate(path, job));
    GraphRewrite rewrite = require_format(file).apply_save_pass(file, encoding_for(out), job);
    rewrite.file.source = file->path();
    return rewrite;
}

Plan Graphs::plan_writing(const GraphRewrite& rewrite, const std::string& out, JobContext& job) const {
    if (out.empty() || out.ends_with('/')) {
        throw bad_request("the new graph needs a file name");
    }
    if (rewrite.file.bytes == 0) {
        throw bad_request("the pass leaves nothing of this graph");
    }
    const std::string path = absolute_path(out);
    const std::string name(base_name(path));
    const EditTarget target = EditTargets(workspace_, job.quiet()).at(parent_path(path));
    if (target.folder().has(name)) {
        throw name_is_taken(path);
    }
    Planner planner(target, fmt::format("Write the graph after the save pass as {}", name));
    Plan& plan = planner.plan();
    plan.kind = Plan::Kind::Unrecorded;
    plan.written = path;
    plan.notes.push_back(rewrite.summary());
    NewFile file = rewrite.file;
    file.name = name;
    plan.steps = writes_of({std::move(file)});
    plan.steps[0].reason = rewrite.encoding == Encoding::Text ? "as text" : "as binary";
    plan.check = [formats = workspace_.registry().graphs, &storage = workspace_.storage(), name](
                     const std::string& folder, JobContext& checking) {
        const FilePtr staged = storage.file(join_path(folder, name));
        const auto format =
            std::ranges::find_if(formats, [&staged](const auto& each) { return each->recognises(staged); });
        if (format == formats.end()) {
            throw damaged(staged->path(), "what was written is not a graph");
        }
        std::ignore = (*format)->read(staged, checking);
    };
    return std::move(planner).finish();
}

}  // namespace ckptscope
