#include "app/cli/changes.h"

#include "app/cli/plan_report.h"
#include "core/edit/commit/commit.h"
#include "core/io/local_storage.h"
#include "core/model/checkpoint/selection.h"
#include "core/workspace/archiver.h"

namespace ckptscope::cli {
namespace {

/// Starts a report by settling what was interrupted where the change is to be made, since a plan goes by the
/// folder as it is.
PlanReport begin(const ChangeCall& call, const std::vector<std::string>& paths) {
    PlanReport report;
    for (const std::string& path : call.consent.is_dry_run ? std::vector<std::string>() : paths) {
        for (const std::string& sentence : call.editor().recover(path, *call.job)) {
            report.recovered.push_back(sentence);
            if (!call.json) {
                call.console->line(sentence, Tone::Warning);
            }
        }
    }
    return report;
}

void require_consent(const ChangeCall& call, const PlanReport& report) {
    const Console& console = *call.console;
    if (call.consent.is_given || std::ranges::none_of(report.plans, &Plan::takes_saves_away)) {
        return;
    }
    if (!console.ask) {
        throw Error(Error::Kind::BadRequest,
                    {.file = report.plans[0].folder,
                     .cause = "this removes or replaces saves, and there is no terminal to ask on",
                     .hint = "Nothing was changed. --yes goes ahead."});
    }
    if (call.json) {
        report.print({.out = console.err});
    }
    if (!console.ask("Go ahead?")) {
        throw Error(Error::Kind::Cancelled, {.cause = "nothing was changed"});
    }
}

Exit carry_out(const ChangeCall& call, PlanReport report, std::vector<Plan> plans) {
    const Console& console = *call.console;
    report.plans = std::move(plans);
    if (!call.json) {
        report.print(console);
    }
    for (const Plan* plan : report.with_preludes()) {
        require_room(plan->folder, plan->bytes_needed(), plan->space);
    }
    if (!call.consent.is_dry_run) {
        require_consent(call, report);
        for (const Plan& plan : report.plans) {
            call.editor().commit(plan, console.begin_work ? console.begin_work() : *call.job);
        }
        report.is_committed = true;
    }
    call.json ? report.write(console) : report.print_outcome(console);
    return report.has_losses() ? Exit::No : Exit::Done;
}

Exit take_away(const ChangeCall& call, PlanReport report, std::vector<Plan> plans,
               const std::optional<std::string>& archive) {
    if (archive) {
        Archiver(*call.workspace).archive_first(plans, *archive, *call.job);
    }
    return carry_out(call, std::move(report), std::move(plans));
}

Exit change(const ChangeCall& call, const std::function<Plan(const Editor&, JobContext&)>& make_plan) {
    PlanReport report = begin(call, {call.path});
    return carry_out(call, std::move(report), {make_plan(call.editor(), *call.job)});
}

PlanReport begin_writing(const ChangeCall& call, const Destination& destination) {
    return begin(call, {destination.kind == Destination::Kind::InPlace || destination.path.empty()
                            ? call.path
                            : destination.path});
}

Exit write(const ChangeCall& call, PlanReport report, const Draft& draft, const WriteOptions& options) {
    Proposal proposal = call.editor().propose(draft, options.destination, *call.job);
    report.draft = proposal.draft;
    report.matches = std::move(proposal.matches);
    if (proposal.refusal) {
        if (!call.json) {
            report.print(*call.console);
        }
        throw Error(*proposal.refusal);
    }
    for (const std::string& pattern : options.filter.exclude) {
        if (select_variables(*draft.base, {}, {pattern}).size() == draft.base->variables.size()) {
            proposal.plan->warnings.push_back("--exclude " + pattern + " matches no variable.");
        }
    }
    return carry_out(call, std::move(report), {*std::move(proposal.plan)});
}

CheckpointPtr open_whole(const ChangeCall& call, const std::string& path) {
    return std::make_shared<const Checkpoint>(call.workspace->open_whole(path, *call.job));
}

CheckpointPtr open_base(const ChangeCall& call, const Destination& destination) {
    if (destination.kind == Destination::Kind::InPlace) {  // Of a run, only the full save can be replaced.
        Checkpoint stored = call.workspace->open(call.path, *call.job);
        if (stored.replayed_path.empty()) {
            return std::make_shared<const Checkpoint>(std::move(stored));
        }
    }
    return open_whole(call, destination.kind == Destination::Kind::Into &&
                                    absolute_path(destination.path) == absolute_path(call.path)
                                ? call.workspace->save_to_continue(call.path, *call.job)
                                : call.path);
}

std::set<std::string> names_of(const Checkpoint& checkpoint, const std::vector<std::size_t>& variables) {
    std::set<std::string> names;
    for (const std::size_t index : variables) {
        names.insert(checkpoint.variables[index].name);
    }
    return names;
}

std::set<std::string> names_matching(const Checkpoint& checkpoint, const Filter& filter) {
    return names_of(checkpoint, select_variables(checkpoint, filter.match, filter.exclude));
}

}  // namespace

Exit save(const ChangeCall& call, const WriteOptions& options) {
    PlanReport report = begin_writing(call, options.destination);
    Draft draft{.base = open_base(call, options.destination),
                .strips_optimizer = options.strips_optimizer,
                .ids = options.ids,
                .drops_filtered = options.drops_filtered,
                .least_count = options.least_count,
                .cast = options.cast,
                .renames = options.renames,
                .shards = options.shards,
                .format = options.format};
    if (!options.filter.match.empty()) {
        draft.selected = names_matching(*draft.base, {.match = options.filter.match});
    }
    const std::set<std::string> kept = names_matching(*draft.base, {.exclude = options.filter.exclude});
    for (const Variable& variable : draft.base->variables) {
        if (!kept.contains(variable.name)) {
            draft.dropped.insert(variable.name);
        }
    }
    for (const std::string& path : options.averaged) {
        draft.averaged.push_back(open_whole(call, path));
    }
    for (const auto& [pattern, parts] : options.partitions) {
        for (const std::string& name : names_matching(*draft.base, {.match = {pattern}})) {
            draft.partitions[name] = parts;
        }
    }
    return write(call, std::move(report), draft, options);
}

Exit restore(const ChangeCall& call, const WriteOptions& options, const RestoreOptions& how) {
    PlanReport report = begin_writing(call, options.destination);
    Draft draft{.base = open_base(call, options.destination), .ids = options.ids};
    draft.restorations.push_back(
        {.source = open_whole(call, how.source),
         .targets =
             names_of(*draft.base, select_targets(*draft.base, options.filter.match, options.filter.exclude)),
         .renames = options.renames,
         .slots = how.slots,
         .overlap = how.overlap});
    return write(call, std::move(report), draft, options);
}

Exit resume_from(const ChangeCall& call, bool force) {
    return change(call, [&](const Editor& editor, JobContext& job) {
        return editor.plan_resume(call.path, force, job);
    });
}

Exit rm(const ChangeCall& call, const std::vector<std::string>& paths, RemoveOptions how,
        const std::optional<std::string>& archive) {
    PlanReport report = begin(call, paths);
    return take_away(call, std::move(report), call.editor().plan_removal(paths, how, *call.job), archive);
}

Exit prune(const ChangeCall& call, const PruneOptions& pruning, const std::optional<std::string>& archive) {
    PlanReport report = begin(call, {call.path});
    return take_away(call, std::move(report), {call.editor().plan_pruning(call.path, pruning, *call.job)},
                     archive);
}

Exit pack(const ChangeCall& call, const std::vector<std::string>& paths, const std::string& out) {
    return carry_out(call, {}, {Archiver(*call.workspace).plan_packing(paths, out, *call.job)});
}

Exit unpack(const ChangeCall& call, const std::string& out) {
    PlanReport report = begin(call, out.empty() ? std::vector<std::string>() : std::vector{out});
    return carry_out(call, std::move(report),
                     {Archiver(*call.workspace).plan_unpacking(call.path, out, *call.job)});
}

Exit pin(const ChangeCall& call, bool keeps_copy) {
    return change(call, [&](const Editor& editor, JobContext& job) {
        return editor.plan_pin(call.path, keeps_copy, job);
    });
}

Exit unpin(const ChangeCall& call) {
    return change(call,
                  [&](const Editor& editor, JobContext& job) { return editor.plan_unpin(call.path, job); });
}

Exit undo(const ChangeCall& call, UndoOptions which) {
    return change(
        call, [&](const Editor& editor, JobContext& job) { return editor.plan_undo(call.path, which, job); });
}

Exit trash(const ChangeCall& call, bool empties) {
    if (empties) {
        return change(call, [&](const Editor& editor, JobContext& job) {
            return editor.plan_emptying(call.path, job);
        });
    }
    const Trash listed = call.editor().trash(call.path, *call.job);
    call.json ? write_trash(*call.console, listed) : print_trash(*call.console, listed);
    return Exit::Done;
}

Exit recover(const ChangeCall& call) {
    PlanReport report = begin(call, {call.path});
    report.is_committed = true;
    if (report.recovered.empty()) {
        std::ignore = call.editor().trash(call.path, *call.job);  // Explains a path that leads to nothing.
    }
    if (call.json) {
        report.write(*call.console);
    } else if (report.recovered.empty()) {
        call.console->line("No change was interrupted here.");
    }
    return Exit::Done;
}

}  // namespace ckptscope::cli
