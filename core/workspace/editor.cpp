#include "core/workspace/editor.h"

#include <fmt/format.h>

#include "core/analysis/history/folder_reuse.h"
#include "core/base/path.h"
#include "core/edit/commit/commit.h"
#include "core/edit/commit/recovery.h"
#include "core/edit/plan/pinning.h"
#include "core/edit/resolve/adapter_edits.h"
#include "core/edit/resolve/dropped_variables.h"
#include "core/edit/resolve/optimizer_state.h"
#include "core/edit/resolve/resolve_edit.h"
#include "core/edit/resolve/row_choices.h"
#include "core/edit/resolve/step_counters.h"
#include "core/edit/resolve/stored_twice.h"
#include "core/edit/resolve/table_edits.h"
#include "core/edit/resolve/vocabulary_axes.h"
#include "core/formats/writable_format.h"
#include "core/io/local_storage.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/run/loss_curve.h"
#include "core/workspace/edit_targets.h"
#include "core/workspace/row_files.h"
#include "core/workspace/written_draft.h"

namespace ckptscope {
namespace {

bool is_restored_variable(const Match& match) {
    return match.slot.empty() && match.fit != Match::Fit::Kept;
}

std::string action_of(const OpenDraft& draft, const std::vector<Match>& matches) {
    const auto first = std::ranges::find_if(matches, is_restored_variable);
    if (draft.adapter) {
        return fmt::format("Save {} merged with {}", draft.base->name, (*draft.adapter)->name);
    }
    if (first == matches.end()) {
        return (draft.averaged.empty() ? "Save " : "Save a mean with ") + draft.base->name;
    }
    std::vector<std::string> sources;
    for (const OpenRestoration& restoration : draft.restorations) {
        if (std::ranges::count(sources, restoration.source->name) == 0) {
            sources.push_back(restoration.source->name);
        }
    }
    const auto count = static_cast<std::uint64_t>(std::ranges::count_if(matches, is_restored_variable));
    const std::string rows =
        first->fit == Match::Fit::Rows && first->reads_source() ? count_of(first->rows, "row") + " of " : "";
    return fmt::format(
        "Restore {} of {} from {}",
        count == 1 ? rows + draft.base->variables[first->target].display_name() : count_of(count, "variable"),
        draft.base->name, listed(sources));
}

EditTarget target_for(const EditTargets& targets, const Checkpoint& base, const FormatInfo& format,
                      const Destination& destination) {
    if (destination.kind == Destination::Kind::InPlace) {
        return targets.around(base);
    }
    if (destination.kind == Destination::Kind::Out) {
        return targets.at(parent_path(destination.path));
    }
    const auto accepts = [&format](const RunLayout& layout) {
        return layout.policy() != nullptr && layout.policy()->accepts(format);
    };
    EditTarget target = targets.at(destination.path, [&](const RunLayout& layout) {
        return accepts(layout) && layout.policy()->starts_runs_with(base);
    });
    if (target.layout == nullptr || !accepts(*target.layout)) {
        throw bad_request_for(
            destination.path,
            fmt::format("a {} run cannot hold a {} checkpoint", target.run.framework, format.title),
            Hint(Remedy::Format, "converts it"));
    }
    return target;
}

/// The absolute path of the new checkpoint, or of the run.
std::string destination_path(const EditTargets& targets, const Storage& storage,
                             const Destination& destination, const Format& format, const Checkpoint& base) {
    if (destination.path.empty()) {
        throw bad_request("there is no place to write to");
    }
    std::string path = absolute_path(destination.path);
    if (destination.kind == Destination::Kind::Out) {
        if (destination.path.ends_with('/') && !storage.status(path) && !format.writer()->writes_a_folder()) {
            throw bad_request_for(
                path,
                fmt::format("this names a folder, and a {} checkpoint is named by a prefix or a file",
                            format.info().title),
                fmt::format("Try {}.", join_path(path, "model")));
        }
        return path;
    }
    std::string home = storage.status(path) || targets.is_checkpoint(path) ? targets.home_of(path) : path;
    // A run in a subfolder is the destination only if the base belongs to it.
    if (home != path && is_within(home, path) && !targets.is_checkpoint(path)) {
        return is_within(base.path, home) ? home : path;
    }
    if (home != path && is_within(home, path)) {
        throw bad_request_for(path, "this is a whole model, and not a run",
                              Hint(Remedy::InPlace, "replaces its variables"));
    }
    return home;
}

/// Variables that are not restored must be as training would load them: with the run's increment applied.
OpenDraft with_live_increment(const Workspace& workspace, OpenDraft draft, const Destination& destination,
                              JobContext& job) {
    if (draft.restorations.empty() || destination.kind != Destination::Kind::Into ||
        parent_path(draft.base->path) != absolute_path(destination.path)) {
        return draft;
    }
    const Run run = EditTargets(workspace, job.quiet()).at(absolute_path(destination.path)).run;
    if (const Save* increment = run.applied_increment();
        increment != nullptr && draft.base->name == run.resume) {
        draft.base = std::make_shared<const Checkpoint>(workspace.open_whole(increment->path, job.quiet()));
    }
    return draft;
}

/// The save that a path names. For a run's folder, its representative save.
const Save& save_meant(const EditTargets& targets, const EditTarget& target, const std::string& path) {
    const Save* representative = target.run.representative();
    return path == target.run.folder && representative != nullptr ? *representative
                                                                  : targets.save_at(target, path);
}

/// For example a SavedModel, which is named after its folder and not after its variables.
bool is_a_whole_model(const Workspace& workspace, const Save& save, JobContext& job) {
    try {
        return is_sound(save) && base_name(save.path) == save.name &&
               workspace.open(save.path, job).name != save.name;
    } catch (const Error&) {
        return false;  // What is encrypted or damaged can still be deleted.
    }
}

}  // namespace

std::vector<FormatInfo> Editor::formats() const {
    std::vector<FormatInfo> infos;
    for (const std::shared_ptr<const Format>& format : workspace_.registry().formats) {
        if (format->writer() != nullptr && !format->info().has_fixed_layout) {
            infos.push_back(format->info());
        }
    }
    return infos;
}

std::vector<RunOption> Editor::run_options(std::string_view framework) const {
    std::vector<RunOption> options;
    for (const std::shared_ptr<const RunLayout>& layout : workspace_.registry().layouts) {
        if (layout->policy() != nullptr && (framework.empty() || framework == layout->framework())) {
            std::ranges::copy(layout->policy()->options(), std::back_inserter(options));
        }
    }
    return options;
}

std::shared_ptr<const Format> Editor::format_named(std::string_view id) const {
    for (const std::shared_ptr<const Format>& format : workspace_.registry().formats) {
        if (format->writer() != nullptr && format->info().id == id) {
            return format;
        }
    }
    std::vector<std::string> ids;
    std::ranges::transform(formats(), std::back_inserter(ids),
                           [](const FormatInfo& info) { return std::string(info.id); });
    throw bad_request(fmt::format("the format {} cannot be written", id),
                      Hint(Remedy::Format, "takes " + listed(ids, ids.size())));
}

Proposal Editor::propose(const OpenDraft& draft, const Destination& destination, JobContext& job) const {
    Proposal proposal{.draft = draft};
    try {
        Remarks remarks;
        const Registry& registry = workspace_.registry();
        const std::shared_ptr<const Format> format = format_named(format_meant(registry, draft, destination));
        OpenDraft written = with_written_parts(with_live_increment(workspace_, draft, destination, job),
                                               *format->writer(), destination, remarks);
        written = written.base->format.id == format->info().id
                      ? with_state_placed(registry, std::move(written), job.quiet())
                      : for_merging(registry, std::move(written), remarks);
        written = with_equal_weights_tied(with_adapter_names(std::move(written)), job.quiet());
        std::vector<RowInputs> inputs;
        std::ranges::transform(
            written.restorations, std::back_inserter(inputs), [&](const OpenRestoration& each) {
                return read_row_inputs(workspace_.storage(), *draft.base, each, *row_cache_, job.quiet());
            });
        written = with_state_matched(
            with_vocabularies_followed(std::move(written), inputs),
            [&](const Checkpoint& save) { return workspace_.neighbour_of(save, job); }, job);
        proposal.draft = join_tables(with_all_dropped(std::move(written)));
        require_same_words(workspace_.storage(), proposal.draft, *row_cache_, job.quiet());
        match(proposal, inputs, destination.keep_last || !destination.options.empty(), remarks, job);
        proposal.plan = plan_saving(
            proposal,
            {.format = format, .remarks = std::move(remarks), .asks_to_strip = draft.strips_optimizer},
            destination, job);
    } catch (const Error& error) {
        proposal.refusal = error;
    }
    return proposal;
}

void Editor::match(Proposal& proposal, const std::vector<RowInputs>& inputs, bool must_forecast,
                   Remarks& remarks, JobContext& job) const {
    const OpenDraft& draft = proposal.draft;
    std::vector<Match>& matches = proposal.matches = match_restorations(draft);
    if (matches.empty() && !draft.restorations.empty()) {
        throw bad_request("no variable is left to restore");
    }
    refuse_other_scales(draft, matches);
    choose_rows(draft, inputs, matches, workspace_.cache(), *row_cache_, remarks, job.quiet());
    require_fitting(draft, matches);
    if (matches.empty() && !must_forecast) {
        return;
    }
    const NotFiniteForecast& forecast = proposal.forecast.emplace(count_not_finite(
        draft, matches, must_forecast, workspace_.cache(), workspace_.remote_measuring(), job));
    if (!matches.empty() && std::ranges::none_of(matches, is_restored_variable)) {
        throw bad_request_for(draft.base->path, "the variables to restore have no row with NaN or Inf",
                              forecast.is_clean() ? "" : forecast.text());
    }
    if (!forecast.not_finite.empty()) {
        remarks.warnings.push_back(forecast.text());
    } else if (forecast.unchecked > 0 || std::ranges::any_of(matches, &Match::not_finite_before)) {
        remarks.notes.push_back(forecast.text());
    }
}

Plan Editor::plan_saving(const Proposal& proposal, WriteRequest request, Destination destination,
                         JobContext& job) const {
    const OpenDraft& draft = proposal.draft;
    const std::vector<Match>& matches = proposal.matches;
    request.action = action_of(draft, matches);
    request.is_clean = proposal.forecast && proposal.forecast->is_clean();
    request.resolved = resolve_edit(draft, matches, request.format->info(), destination.force,
                                    workspace_.cache(), request.remarks, job);
    for (const ResolvedEdit& part : request.resolved.parts) {
        request.part_formats.push_back(part.is_left_out ? nullptr : format_named(part.base->format.id));
    }
    Save whole;
    describe_weights(*draft.base, whole);
    request.has_optimizer = whole.has_optimizer && !draft.strips_optimizer && !draft.selected;
    request.is_clean = request.is_clean && !request.resolved.gains_non_finite;

    const auto is_main = [&draft](const Match& match) {
        return draft.base->variables[match.target].part == 0 &&
               draft.restorations[match.restoration].rows.kind == RowChoice::Kind::All;
    };
    if (draft.restorations.size() == 1 &&
        std::ranges::count_if(matches, is_main) < std::ssize(request.resolved.items)) {
        note_mixed_steps(*draft.base, *draft.restorations[0].source, request.remarks, job.quiet());
    }
    const EditTargets targets(workspace_, job.quiet(), health_cache_);
    if (destination.kind != Destination::Kind::InPlace) {
        destination.path =
            destination_path(targets, workspace_.storage(), destination, *request.format, *draft.base);
    }
    const EditTarget target = target_for(targets, *draft.base, request.format->info(), destination);
    return targets.watched(ckptscope::plan_saving(target, std::move(request), destination, job), target,
                           checkpoints_of(draft));
}

std::vector<Plan> Editor::plan_removal(const std::vector<std::string>& paths, RemoveOptions how,
                                       JobContext& job) const {
    const EditTargets targets(workspace_, job.quiet(), health_cache_);
    // Keyed by the canonical path of each run's folder. Each run's paths all use one spelling of the folder.
    std::map<std::string, std::pair<std::string, std::vector<std::string>>> by_run;
    for (const std::string& path : paths) {
        const std::string located = targets.located(path);
        if (const std::string part = absolute_path(path);
            part != located && is_within(part, located) && workspace_.storage().is_folder(part)) {
            throw bad_request_for(part, fmt::format("this is only a part of the save {}", base_name(located)),
                                  "Name that to remove all of it." +
                                      Hint(Remedy::StripOptimizer, "keeps its weights, and frees the rest"));
        }
        const std::string home = targets.home_of(path);
        auto& [folder, named] =
            by_run.try_emplace(workspace_.storage().canonical(home), home, std::vector<std::string>())
                .first->second;
        named.push_back(is_within(located, home) ? folder + located.substr(home.size()) : located);
    }
    std::vector<Plan> plans;
    for (const auto& [canonical, run] : by_run) {
        const EditTarget target = targets.at(run.first);
        std::vector<const Save*> saves;
        for (const std::string& path : run.second) {
            const Save& save = targets.save_at(target, path);
            if (is_a_whole_model(workspace_, save, job.quiet())) {
                throw bad_request_for(
                    path, "these are the variables of a whole model, and not one of a run's saves");
            }
            if (std::ranges::count(saves, &save) == 0) {
                saves.push_back(&save);
            }
        }
        plans.push_back(targets.watched(ckptscope::plan_removal(target, saves, how, job), target));
    }
    return plans;
}

Plan Editor::plan_pruning(const std::string& run, const PruneOptions& pruning, JobContext& job) const {
    const EditTargets targets(workspace_, job.quiet(), health_cache_);
    const EditTarget target = targets.at(workspace_.list_run(run, job.quiet()).folder);
    const RunLog log = pruning.rules.best ? workspace_.read_log(target.run, job.quiet()) : RunLog();
    return targets.watched(ckptscope::plan_pruning(target, pruning, log, job), target);
}

Plan Editor::plan_resume(const std::string& path, bool force, JobContext& job) const {
    const EditTargets targets(workspace_, job.quiet(), health_cache_);
    const EditTarget target = targets.at(workspace_.list_run(path, job.quiet()).folder);
    const bool is_run_file = target.layout != nullptr && target.layout->is_run_file(base_name(path)) &&
                             !targets.is_checkpoint(path);
    const std::string located = targets.located(path);
    const std::string meant =
        is_run_file || is_within(target.run.folder, located) ? target.run.folder : located;
    // Here any file of a save selects that save, even a discriminator's file.
    const auto holder = std::ranges::find_if(target.run.saves, [&](const Save& each) {
        return parent_path(meant) == target.run.folder &&
               std::ranges::count(each.files, base_name(meant)) > 0;
    });
    const Save& save = holder != target.run.saves.end() ? *holder : save_meant(targets, target, meant);
    // Given a run's folder, this only repairs the state file, so the latest increment is kept.
    const Save* latest = target.run.find_increment(target.run.latest_increment.value_or(""));
    const bool keeps_it = meant == target.run.folder && latest != nullptr && latest->base == save.name &&
                          latest->state == SaveState::Complete;
    return targets.watched(ckptscope::plan_resume(target, keeps_it ? *latest : save, force, job), target);
}

Plan Editor::plan_pin(const std::string& path, bool keeps_copy, JobContext& job) const {
    const EditTargets targets(workspace_, job);
    const EditTarget target = targets.at(targets.home_of(path));
    return targets.watched(
        ckptscope::plan_pin(target, save_meant(targets, target, targets.located(path)), keeps_copy, job),
        target);
}

Plan Editor::plan_unpin(const std::string& path, JobContext& job) const {
    const EditTargets targets(workspace_, job);
    const EditTarget target = targets.at(targets.home_of(path));
    const std::string located = targets.located(path);
    const std::string name(base_name(located));
    return targets.watched(
        ckptscope::plan_unpin(
            target, target.ledger.pins().contains(name) ? name : save_meant(targets, target, located).name),
        target);
}

Plan Editor::plan_undo(const std::string& run, UndoOptions which, JobContext& job) const {
    const EditTargets targets(workspace_, job);
    EditTarget target = targets.at(targets.known_home_of(run));
    if (target.layout == nullptr) {  // Its last save is gone, so only the journal knows whose run it is.
        const std::vector<PastChange> changes = read_trash(target.ledger).changes;
        target = targets.at(target.run.folder, [&changes](const RunLayout& layout) {
            return std::ranges::count(changes, layout.framework(), &PastChange::framework) > 0;
        });
    }
    return targets.watched(ckptscope::plan_undo(target, which, job), target);
}

Plan Editor::plan_emptying(const std::string& run, JobContext& job) const {
    const EditTargets targets(workspace_, job);
    return ckptscope::plan_emptying(targets.at(targets.known_home_of(run)));
}

Trash Editor::trash(const std::string& run, JobContext& job) const {
    return read_trash(Ledger(Folder(workspace_.storage(), EditTargets(workspace_, job).known_home_of(run))));
}

void Editor::commit(const Plan& plan, JobContext& job) const {
    ckptscope::commit(workspace_.storage(), plan, job);
}

std::vector<std::string> Editor::recover(const std::string& path, JobContext& job) const {
    return ckptscope::recover(Folder(workspace_.storage(), EditTargets(workspace_, job).home_of(path)));
}

}  // namespace ckptscope
