#include "core/backend/local/planning.h"

#include <filesystem>

#include "core/base/path.h"
#include "core/edit/commit/commit.h"
#include "core/io/local_storage.h"
#include "core/workspace/archiver.h"
#include "core/workspace/editor.h"
#include "core/workspace/graphs.h"

namespace ckptscope {

namespace {

template <typename... Cases>
struct RequestVisitor : Cases... {  // NOLINT(misc-multiple-inheritance): this is how lambdas are overloaded
    using Cases::operator()...;
};
template <typename... Cases>
RequestVisitor(Cases...) -> RequestVisitor<Cases...>;

std::set<std::string> names_at(const Checkpoint& checkpoint, const std::vector<std::size_t>& variables) {
    std::set<std::string> names;
    for (const std::size_t index : variables) {
        names.insert(checkpoint.variables[index].name);
    }
    return names;
}

void apply_patterns(const request::Patterns& patterns, OpenDraft& draft) {
    const Checkpoint& base = *draft.base;
    // Each throws for a mistyped pattern, which would write what was meant to be left out.
    for (std::size_t number = 0; const auto& [match, exclude] : patterns.targets) {
        OpenRestoration& restoration = draft.restorations.at(number++);
        const std::set<std::string> excluded = names_at(base, select_variables(base, exclude, {}));
        restoration.targets = names_at(base, select_targets(base, match, exclude));
        restoration.rows.unrelated = exclude.empty() ? std::set<std::string>() : excluded;
        std::ranges::copy_if(restoration.targets,
                             std::inserter(restoration.rows.unconfirmed, restoration.rows.unconfirmed.end()),
                             [&base, names = std::set(match.begin(), match.end())](const std::string& name) {
                                 return !names.contains(name) &&
                                        !names.contains(base.variables[*base.index_of(name)].display_name());
                             });
    }
    const auto& [match, exclude] = patterns.filter;
    std::ignore = select_variables(base, exclude, {});
    if (!match.empty()) {
        draft.selected = names_at(base, select_variables(base, match, {}));
    }
    const std::set<std::string> kept = names_at(base, select_variables(base, {}, exclude));
    for (const Variable& variable : base.variables) {
        if (!kept.contains(variable.name)) {
            draft.dropped.insert(variable.name);
        }
    }
    for (const auto& [pattern, parts] : patterns.partitions) {
        for (const std::string& name : names_at(base, select_variables(base, {pattern}, {}))) {
            draft.partitions[name] = parts;
        }
    }
}

/// Slots, scales and tied weights are restored with their weight, which must not overrule the user.
void require_excluded_untouched(const Preview& preview, const std::vector<NameFilter>& targets) {
    const Checkpoint& base = *preview.draft.base;
    std::vector<std::vector<std::size_t>> allowed;
    std::ranges::transform(targets, std::back_inserter(allowed), [&base](const NameFilter& filter) {
        return select_variables(base, {}, filter.exclude);
    });
    for (const Match& match : preview.matches) {
        if (match.fit != Match::Fit::Kept &&
            !std::ranges::binary_search(allowed.at(match.restoration), match.target)) {
            throw bad_request("it is excluded, but belongs to a weight that is restored",
                              Hint(Remedy::KeepSlots, "leaves optimizer state as it is") +
                                  "Otherwise exclude that weight too.")
                .in_variable(base.variables[match.target].name);
        }
    }
}

CheckpointPtr open_base(const Workspace& workspace, const std::string& path, const Destination& destination,
                        JobContext& job) {
    if (destination.kind == Destination::Kind::InPlace) {  // Of a run, only the full save can be replaced.
        if (Checkpoint stored = workspace.open(path, job); stored.replayed_path.empty()) {
            return std::make_shared<const Checkpoint>(std::move(stored));
        }
    }
    const bool continues_the_run =
        destination.kind == Destination::Kind::Into && absolute_path(destination.path) == absolute_path(path);
    return std::make_shared<const Checkpoint>(
        workspace.open_whole(continues_the_run ? workspace.save_to_continue(path, job) : path, job));
}

/// About how much writing the draft reads over a network.
std::uint64_t streamed_bytes_of(const OpenDraft& draft, const std::vector<Match>& matches, const Plan& plan) {
    std::uint64_t bytes = is_remote(draft.base->path)
                              ? std::min(draft.base->bytes(),
                                         std::max(plan.bytes_needed(), draft.cast ? draft.base->bytes() : 0))
                              : 0;
    for (const Match& match : matches) {
        if (const Checkpoint& source = *draft.restorations[match.restoration].source;
            match.reads_source() && is_remote(source.path)) {
            bytes += source.variables[*match.source].bytes();
        }
    }
    for (const CheckpointPtr& other : draft.adapter ? std::vector{*draft.adapter} : draft.averaged) {
        bytes += is_remote(other->path) ? other->bytes() : 0;
    }
    return bytes;
}

Plan plan_writing(const Workspace& workspace, const Editor& editor, const request::Write& write,
                  Preview& preview, JobContext& job) {
    const auto open = [&](const CheckpointName& name) {
        if (name.path.empty()) {
            throw bad_request("there is no source yet", "Choose the checkpoint to restore from.");
        }
        Checkpoint other = workspace.open_whole(name.path, job.quiet());
        // Messages name both, and two runs often have saves of one name.
        if (other.name == preview.draft.base->name && other.path != preview.draft.base->path) {
            other.name = join_path(base_name(parent_path(other.path)), other.name);
        }
        return std::make_shared<const Checkpoint>(std::move(other));
    };
    OpenDraft& draft = preview.draft = {Edits(write.draft)};
    const CheckpointPtr base = draft.base =
        open_base(workspace, write.draft.base.path, write.destination, job.quiet());
    for (const auto& [source, targets, renames, slots, overlap, rows] : write.draft.restorations) {
        draft.restorations.push_back({open(source), targets, renames, slots, overlap, rows});
    }
    std::ranges::transform(write.draft.averaged, std::back_inserter(draft.averaged), open);
    if (write.draft.adapter) {
        draft.adapter = open(*write.draft.adapter);
    }
    if (write.patterns) {
        apply_patterns(*write.patterns, draft);
    }
    Proposal proposal = editor.propose(draft, write.destination, job);
    draft = std::move(proposal.draft);
    preview.matches = std::move(proposal.matches);
    preview.forecast = std::move(proposal.forecast);
    if (const auto missing = std::ranges::find(preview.matches, Match::Fit::Missing, &Match::fit);
        missing != preview.matches.end()) {
        preview.suggestions = suggest_sources(draft, draft.restorations[missing->restoration]);
    }
    if (proposal.refusal) {
        proposal.refusal->raise();
    }
    if (write.patterns) {
        require_excluded_untouched(preview, write.patterns->targets);
    }
    proposal.plan->bytes_streamed = streamed_bytes_of(draft, preview.matches, *proposal.plan);
    return *std::move(proposal.plan);
}

}  // namespace

Preview Planning::preview(const Workspace& workspace, const ChangeRequest& request, JobContext& job) {
    Preview preview;
    try {
        const auto previewed = std::make_shared<PreviewedPlans>(workspace);
        previewed->plans = plans_for(workspace, request, preview, job);
        std::ranges::transform(previewed->plans, std::back_inserter(preview.plans), PlanSummary::of);
        for (const Plan& plan : previewed->plans) {
            for (const Plan* part : {plan.prerequisite.get(), &plan}) {
                if (part != nullptr) {
                    require_room(part->folder, part->bytes_needed(), part->space);
                }
            }
        }
        preview.id = previewed;
    } catch (const Error& error) {
        preview.refusal = error;
    }
    return preview;
}

std::vector<Plan> Planning::plans_for(const Workspace& workspace, const ChangeRequest& request,
                                      Preview& preview, JobContext& job) {
    using Plans = std::vector<Plan>;
    const Editor editor(workspace, health_cache_, row_cache_);
    const Archiver archiver(workspace);
    const auto archived = [&](Plans plans, const std::optional<std::string>& archive) {
        if (archive) {
            archiver.archive_first(plans, *archive, job);
        }
        return plans;
    };
    const RequestVisitor visitor{
        [&](const request::Write& r) { return Plans{plan_writing(workspace, editor, r, preview, job)}; },
        [&](const request::Remove& r) {
            return archived(editor.plan_removal(r.saves, r.options, job), r.archive);
        },
        [&](const request::Prune& r) {
            return archived({editor.plan_pruning(r.run, r.options, job)}, r.archive);
        },
        [&](const request::ResumeFrom& r) { return Plans{editor.plan_resume(r.save, r.force, job)}; },
        [&](const request::Pin& r) { return Plans{editor.plan_pin(r.save, r.keeps_copy, job)}; },
        [&](const request::Unpin& r) { return Plans{editor.plan_unpin(r.save, job)}; },
        [&](const request::Undo& r) { return Plans{editor.plan_undo(r.run, r.options, job)}; },
        [&](const request::EmptyTrash& r) { return Plans{editor.plan_emptying(r.run, job)}; },
        [&](const request::Pack& r) { return Plans{archiver.plan_packing(r.paths, r.out, job)}; },
        [&](const request::Unpack& r) {
            Plan plan = archiver.plan_unpacking(r.path, r.out, job);
            plan.bytes_streamed = is_remote(r.path) ? plan.bytes_needed() : 0;
            return Plans{std::move(plan)};
        },
        [&](const request::ApplySavePass& r) { return Plans{plan_save_pass(workspace, r, preview, job)}; }};
    return std::visit(visitor, request);
}

Plan Planning::plan_save_pass(const Workspace& workspace, const request::ApplySavePass& pass,
                              Preview& preview, JobContext& job) {
    const Graphs graphs(workspace);
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const GraphRewrite>& rewrite =
        rewrites_[{pass.graph, std::filesystem::path(pass.out).extension()}];
    if (!rewrite) {
        rewrite = std::make_shared<const GraphRewrite>(graphs.apply_save_pass(pass.graph, pass.out, job));
    }
    preview.graph = rewrite;
    return graphs.plan_writing(*rewrite, pass.out, job);
}

}  // namespace ckptscope
