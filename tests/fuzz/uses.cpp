#include "tests/fuzz/uses.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "core/analysis/compare/comparison.h"
#include "core/analysis/integrity/verify.h"
#include "core/analysis/matrix/norms.h"
#include "core/analysis/matrix/spectrum.h"
#include "core/analysis/values/table_survey.h"
#include "core/base/limits.h"
#include "core/base/name_pattern.h"
#include "core/base/path.h"
#include "core/edit/live/listeners.h"
#include "core/io/local_storage.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/shard_layout.h"
#include "core/model/tensor/slice.h"
#include "core/remote/replies.h"
#include "core/workspace/archiver.h"
#include "core/workspace/editor.h"
#include "core/workspace/graphs.h"
#include "core/workspace/vocabulary_file.h"
#include "tests/support/scratch.h"

namespace ckptscope::test {
namespace {

/// A few bytes may rightly stand for terabytes, as a sparse matrix does, and reading those takes its time.
constexpr std::uint64_t kMostRead = limits::kMiB;

class Observer {
public:
    /// Goes on after an `Error`, as a user would with the next job.
    void attempt(const std::function<void()>& work) {
        try {
            work();
        } catch (const Error& error) {
            observed_.findings.push_back(Finding::error(error.problem()));
        }
    }

    void note(const auto&... facts) { observed_.facts += fmt::format("{}\n", std::tie(facts...)); }
    void add(const Findings& findings) {
        std::ranges::copy(findings, std::back_inserter(observed_.findings));
    }

    void parse(const std::string& path) { verify(workspace.open(path, job), job); }

    void browse(const std::string& path) {
        BrowseResult opening = workspace.browse(path, job);
        if (opening.failure) {
            add({Finding::error(opening.failure->problem())});
        }
        if (opening.run) {
            attempt([&] { survey(*opening.run); });
        }
        if (opening.checkpoint) {
            attempt([&] { read(std::make_shared<Checkpoint>(*std::move(opening.checkpoint))); });
        }
    }

    /// Leaves out the run and the analyses, which would take most of the time.
    void repair(const std::string& path) {
        const auto save = std::make_shared<const Checkpoint>(workspace.open(path, job));
        OpenDraft draft{.base = save, .restorations = {{.source = save, .slots = Slots::Zero}}};
        for (const Variable& variable : save->variables) {
            if (variable.role == Role::Weight) {
                draft.restorations[0].targets.insert(variable.name);
            }
        }
        if (inspect(*save)) {
            rehearse_draft(draft);
        }
    }

    void produce(const NewFile& file) {
        if (file.produce && file.bytes <= kMostRead) {
            ReadContext context(job);
            file.produce(context, [](std::string_view /*bytes*/) {});
        }
    }

    /// Does all but write.
    void rehearse(const Plan& plan) {
        for (const Step& step : plan.steps) {
            require_inside(step.name);
            require_inside(step.from);
            for (const NewFile& file : step.files) {
                require_inside(file.name);
                attempt([&] { produce(file); });
            }
        }
    }

    Observed result() && { return std::move(observed_); }

    Workspace workspace{Registry::built_in(), std::make_shared<LocalStorage>()};
    JobContext job;

private:
    static void require_inside(const std::string& name) {
        if (name.starts_with('/') || std::ranges::count(split(name, '/'), "..") > 0 ||
            name.find('\0') != std::string::npos) {
            throw std::logic_error("a plan leads out of its folder: " + name);
        }
    }

    /// A sound run may have nothing to undo or to resume from, so a refusal is no finding.
    void rehearse_if_planned(const std::function<Plan()>& plan) {
        try {
            rehearse(plan());
        } catch (const Error& refusal) {
            note("refused", static_cast<int>(refusal.kind()));
        }
    }

    void survey(Run& run) {
        workspace.inspect_saves(run, job);
        add(run.findings);
        note(run.framework, run.pointed_at.value_or(run.resume.value_or("")), run.shelved.size());
        for (const Save* save : run.with_increments()) {
            note(save->name, name_of(save->state), save->step.value_or(0), save->keep_reason);
        }
        const RunLog log = workspace.read_log(run, job);
        add(log.findings);
        for (const ScalarSeries& series : log.series) {
            for (const ScalarSeries::Point& point : series.points) {
                note(series.name, point.position, point.value);
            }
        }
        const Editor editor(workspace);
        rehearse_if_planned([&] { return editor.plan_undo(run.folder, {.force = true}, job); });
        rehearse_if_planned([&] { return editor.plan_emptying(run.folder, job); });
        if (!run.saves.empty()) {
            rehearse_if_planned([&] { return editor.plan_resume(run.saves.front().path, true, job); });
        }
    }

    /// Returns whether it is small enough to go on with.
    bool inspect(const Checkpoint& checkpoint) {
        note(checkpoint.format.id, ShardLayout::of(checkpoint).shards.size());
        for (const Fact& fact : checkpoint.facts) {
            note(fact.name, fact.children.size());
        }
        for (const Variable& variable : checkpoint.variables) {
            note(variable.display_name(), name_of(variable.dtype), variable.shape, variable.slice_count());
        }
        add(verify(checkpoint, job).findings);
        const auto is_small = [](const Variable& each) { return each.count() + each.bytes() <= kMostRead; };
        return std::ranges::all_of(checkpoint.variables, is_small);
    }

    void read(const CheckpointPtr& checkpoint) {
        if (inspect(*checkpoint)) {
            scan(*checkpoint);
            rewrite(checkpoint);
        }
    }

    void scan(const Checkpoint& checkpoint) {
        std::vector<std::size_t> all(checkpoint.variables.size());
        std::iota(all.begin(), all.end(), 0);
        measure(checkpoint, all, 4, workspace.cache(), job,
                [this](const std::vector<VariableStatistics>& batch) {
                    for (const auto& [index, outcome] : batch) {
                        note(index, outcome.value.l2, outcome.failure.has_value());
                    }
                });
        const Checkpoint whole = join_tables(checkpoint);
        note(tally(compare(whole, whole, pair_variables(whole, whole, {}), {}, workspace.cache(), job)));
        for (const Variable& variable : whole.variables) {
            if (const std::optional<MatrixView> view = MatrixView::of(variable, whole.format)) {
                attempt([&] {
                    note(norms_of(whole, variable, nullptr, job).rows.outliers,
                         spectrum_of(variable, nullptr, *view, 2, job).singular_values.size());
                });
            }
        }
        for (const TablePtr& table : checkpoint.tables) {
            attempt([&] { note(survey_table(*table, std::nullopt, job).wild_count); });
        }
    }

    /// As it is, and with an edit, since writers parse more than readers do.
    void rewrite(const CheckpointPtr& checkpoint) {
        OpenDraft edited{.base = checkpoint};
        if (!checkpoint->variables.empty()) {
            edited.dropped = {checkpoint->variables.back().name};
        }
        rehearse_draft({.base = checkpoint});
        rehearse_draft(edited);
    }

    void rehearse_draft(const OpenDraft& draft) {
        const std::string out = join_path(parent_path(parent_path(draft.base->path)), "copy");
        const Proposal proposal = Editor(workspace).propose(draft, {.path = out, .force = true}, job);
        note("planned", proposal.plan.has_value());
        if (proposal.plan) {
            for (const std::string& warning : proposal.plan->warnings) {
                add({Finding::warning({.cause = warning})});
            }
            rehearse(*proposal.plan);
        }
    }

    Observed observed_;
};

Observed observe(const std::function<void(Observer&)>& use) {
    Observer observer;
    observer.attempt([&] { use(observer); });
    return std::move(observer).result();
}

}  // namespace

Observed use_checkpoint(const std::string& path, Depth depth) {
    return observe(
        [&](Observer& observer) { depth == Depth::Parse ? observer.parse(path) : observer.browse(path); });
}

Observed use_run(const std::string& path, Depth depth) {
    return observe([&](Observer& observer) {
        if (depth == Depth::Parse) {
            observer.workspace.read_log(observer.workspace.list_run(path, observer.job), observer.job);
        } else {
            observer.browse(path);
        }
    });
}

Observed use_ranks(const std::string& path, Depth depth) {
    return observe(
        [&](Observer& observer) { depth == Depth::Parse ? observer.parse(path) : observer.repair(path); });
}

Observed use_archive(const std::string& path, Depth depth) {
    return observe([&](Observer& observer) {
        if (depth == Depth::Parse) {
            // A chunk of each width, and one that is stored as a difference.
            observer.attempt([&] { observer.parse(join_path(path, "more/widths.safetensors")); });
            observer.parse(join_path(path, "pass-00001"));
            return;
        }
        observer.attempt([&] { observer.browse(path); });
        observer.rehearse(Archiver(observer.workspace).plan_unpacking(path, path + "-out", observer.job));
    });
}

Observed use_graph(const std::string& path, Depth /*depth*/) {
    return observe([&](Observer& observer) {
        const Graphs graphs(observer.workspace);
        const GraphReport report = graphs.inspect(path, observer.job);
        observer.note(report.coverage.node_count, report.coverage.summary(), report.findings().size());
        for (const Coverage::Variable& variable : report.coverage.variables) {
            observer.note(variable.name, variable.shape_text(), variable.reason);
        }
        for (const char* out : {"out.txt", "out.air"}) {
            try {
                const GraphRewrite rewrite = graphs.apply_save_pass(path, out, observer.job);
                observer.note(rewrite.summary());
                observer.produce(rewrite.file);
            } catch (const Error&) {
                observer.note("no pass to", out);  // Only GraphEngine has one.
            }
        }
    });
}

Observed use_vocabulary(const std::string& path, Depth /*depth*/) {
    return observe([&](Observer& observer) {
        const Vocabulary vocabulary = read_vocabulary(observer.workspace.storage(), path, observer.job);
        observer.note(fmt::to_string(fmt::join(vocabulary.words.all(), "\n")));
    });
}

Observed use_heartbeats(const std::string& run, Depth /*depth*/) {
    return observe([&](Observer& observer) {
        for (const Listener& listener : Listeners(observer.workspace.storage(), run).look()) {
            observer.note(listener.title, listener.can_restore);
        }
    });
}

Observed use_store_reply(const std::string& path, Depth /*depth*/) {
    return observe([&](Observer& observer) {
        const std::string text = read_file(path);
        std::vector<std::string_view> lines = split(text, '\n');
        lines.resize(3);
        const remote::HttpReply reply{.status = 206,
                                      .headers = {{"content-range", std::string(lines[0])},
                                                  {"last-modified", std::string(lines[1])},
                                                  {"etag", std::string(lines[2])}},
                                      .body = text.substr(std::min(text.find('<'), text.size()))};
        observer.note(remote::version_in(reply).value_or(remote::Version{}).size,
                      remote::holds(reply, {0, 4}), remote::refusal_in(reply).code);
        const remote::Page page = remote::parse_page(reply.body).value_or(remote::Page{});
        for (const auto& [key, version] : page.objects) {
            observer.note(key, version.size, page.prefixes, page.next_token);
        }
    });
}

Observed use_store_settings(const std::string& path, Depth /*depth*/) {
    return observe([&](Observer& observer) {
        const remote::Settings settings = remote::read_settings(
            [&](std::string_view name) { return name == "AWS_CONFIG_FILE" ? path : std::string(); });
        observer.note(settings.key_id, settings.secret, settings.region, settings.endpoint,
                      settings.attempts);
    });
}

Observed use_arguments(const std::string& path, Depth /*depth*/) {
    return observe([&](Observer& observer) {
        const std::string text = read_file(path);
        std::vector<std::string_view> lines = split(text, '\n');
        lines.resize(5);
        observer.attempt([&] {
            const Slice slice = Slice::parse(lines[0], {6, 5, 4});
            observer.note(slice.shape, element_count(slice.shape) > 0 ? slice.index_of(0) : Index{});
        });
        observer.attempt([&] { observer.note(parse_shape(lines[1], 120)); });
        observer.attempt([&] { observer.note(NamePattern(std::string(lines[2])).matches("dense/kernel")); });
        observer.attempt([&] { observer.note(renamed({Rename::parse_prefix(lines[3])}, "dense/kernel")); });
        observer.attempt([&] { observer.note(renamed({Rename::parse_regex(lines[4])}, "dense/kernel")); });
    });
}

}  // namespace ckptscope::test
