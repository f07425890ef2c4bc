#include "core/edit/plan/saving.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/analysis/history/folder_reuse.h"
#include "core/base/path.h"
#include "core/edit/plan/guards.h"
#include "core/edit/plan/latest_copy.h"
#include "core/edit/plan/metrics_in_names.h"
#include "core/edit/plan/removing.h"
#include "core/edit/resolve/step_counters.h"
#include "core/edit/retention/save_health.h"
#include "core/formats/endings.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {
namespace {

class Saver {
public:
    Saver(const EditTarget& target, WriteRequest request, const Destination& destination, JobContext& job)
        : target_(&target),
          request_(std::move(request)),
          base_(request_.resolved.base.get()),
          destination_(&destination),
          job_(&job),
          planner_(target, request_.action, request_.remarks),
          files_(target, request_, destination, planner_, job) {
        request_.resolved.is_export = destination.kind == Destination::Kind::Out;
        for (ResolvedEdit& part : request_.resolved.parts) {
            part.is_export = request_.resolved.is_export;
        }
    }

    Plan out() && {
        const std::string& path = destination_->path;
        const std::string name(base_name(path));
        const bool fills_a_folder = writer().writes_a_folder() && target_->folder().names_in(name).empty() &&
                                    target_->folder().node(name).value_or(Node()).is_folder;
        if (target_->folder().storage().is_folder(path) && !writer().writes_a_folder()) {
            throw bad_request_for(
                path,
                fmt::format("this is a folder, and a {} checkpoint is named by a prefix or a file",
                            request_.format->info().title),
                fmt::format("Try {}.", join_path(path, base_->name)) +
                    Hint(Remedy::Into, "adds a save to a run"));
        }
        if (!fills_a_folder) {
            require_free(name);
        }
        Plan& plan = planner_.plan();
        require_fit(name);
        plan.kind = Plan::Kind::Unrecorded;
        plan.title += " as " + name;
        files_.write({.name = name}, nullptr, !fills_a_folder);
        const FormatInfo& format = request_.format->info();
        if (const std::string_view expected = format_expected_of(name).value_or(format.id);
            expected != format.id) {
            plan.warnings.push_back(
                fmt::format("It is written as {}, whatever its name ends in. --format {} converts it.",
                            format.title, expected));
        }
        if (target_->run.pointed_at) {
            plan.notes.emplace_back(
                "It is in a run's folder, but the run's state file and the stored counter stay as they are.");
        }
        return std::move(planner_).finish();
    }

    Plan into() && {
        const Run& run = target_->run;
        const RunPolicy& policy = *target_->policy();
        Plan& plan = planner_.plan();
        require_known_options();
        require_no_trainer(*target_, destination_->force, plan, *job_);
        const std::uint64_t own_step = base_->plain_counter ? base_->plain_counter->value
                                                            : NumberedName(base_->name).count().value_or(0);
        const std::uint64_t step =
            destination_->step.value_or(next_step(run, base_->path).value_or(own_step));
        require_ranks_kept();
        const std::string name = with_fair_metrics(policy.name_save(run, *base_, step, destination_->options),
                                                   run, request_.resolved, plan);
        require_free(name);
        plan.title += " as " + name;
        plan.written_step = step;
        const bool is_set = policy.numbers_by_counter() && !destination_->keeps_counter &&
                            set_counters(*target_, request_.resolved, step, plan, *job_);
        const Save save = files_.write(next_save(name, step), run.representative(), true);
        planner_.resume_from(name);
        set_aside_increments_after(planner_, run, step);
        for (const Save& later : run.saves) {
            if (later.step > step && run.resumes_by_number()) {
                planner_.remove(later, Step::Action::SetAside);
            }
        }
        require_fit(name);
        if (run.saves.empty()) {
            plan.notes.push_back(fmt::format("This starts a new run in {}.", run.folder));
        }
        warn_if_unloadable();
        retire_older(step);
        if (policy.numbers_by_counter()) {
            warn_of_overwrites(planner_.saves_after(), name,
                               is_set ? step : counter_in(*target_, request_.resolved, *job_), plan);
        } else {
            std::vector<Save> later = planner_.saves_after();
            std::erase_if(later, [step](const Save& other) { return other.step <= step; });
            warn_of_overwrites(later, name, step, plan);
        }
        update_latest(planner_, *target_, save, files_.written(), destination_->force, *job_);
        plan.advise(advice_after(planner_, *target_, save));
        return std::move(planner_).finish();
    }

    Plan in_place() && {
        const auto old = std::ranges::find_if(
            target_->run.saves, [this](const Save& save) { return is_within(base_->path, save.path); });
        require_no_hub_cache();
        if (!base_->base_path.empty()) {
            throw bad_request_for(
                base_->path, "an increment cannot be replaced by a full checkpoint",
                Hint(Remedy::Into, "adds it to the run") + Hint(Remedy::Out, "writes it elsewhere"));
        }
        if (old == target_->run.saves.end()) {
            throw bad_request_for(base_->path, "it is no longer where it was opened");
        }
        const bool is_a_part = is_a_part_of_a_save(*target_, *base_);
        if (request_.format->info().framework != base_->format.framework) {
            throw bad_request_for(base_->path, "it cannot be replaced by a checkpoint of another framework",
                                  Hint(Remedy::Out, "writes it elsewhere"));
        }
        require_ranks_kept();
        if ((writer().writes_a_folder() || is_a_part) && target_->folder().is_link(old->name)) {
            throw bad_request_for(base_->path, "this is a link, and nothing is changed through one",
                                  "Name its target instead.");
        }
        const bool has_a_graph = is_a_part ? old->path == base_->path && base_->name != base_name(base_->path)
                                           : base_->name != old->name;
        if (has_a_graph && !request_.resolved.keeps_names() && !destination_->force) {
            throw needs_force(
                base_->path,
                "these are the variables of a whole model, whose graph is not edited and "
                "needs each of them by its name",
                Hint(Remedy::Out, "writes them elsewhere") + Hint(Remedy::Force, "writes them here"));
        }
        Plan& plan = planner_.plan();
        plan.title += " in place";
        require_no_trainer(*target_, destination_->force, plan, *job_);
        const Save replaced = old_version(*old);
        planner_.remove(replaced, Step::Action::Trash, "the old version");
        files_.write({.name = old->name, .step = old->step, .pattern = old->pattern, .time = old->time},
                     &replaced, false);
        if (const Save* latest = latest_of(target_->run);
            latest != nullptr && latest != &*old && !target_->folder().is_link(latest->name)) {
            plan.notes.push_back(
                fmt::format("Training resumes from {}, which stays as it is.", latest->name));
        }
        if (old->name == target_->run.pointed_at || old->name == target_->run.resume) {
            warn_if_unloadable();
        }
        require_fit(old->name);
        const std::optional<std::size_t> counter =
            base_->save_counter ? base_->save_counter : base_->step_counter;
        const auto keeps = [this](std::size_t index) {
            return std::ranges::count(request_.resolved.items, &base_->variables[index],
                                      &ResolvedEdit::Item::stored) > 0;
        };
        if (counter && target_->policy() != nullptr && target_->policy()->numbers_by_counter() &&
            (!keeps(*counter) || !keeps(base_->step_counter.value_or(*counter)))) {
            warn_of_overwrites(target_->run.saves, old->name, counter_in(*target_, request_.resolved, *job_),
                               plan);
        }
        return std::move(planner_).finish();
    }

private:
    const WritableFormat& writer() const { return *request_.format->writer(); }

    /// Only a Trainer's run has saves of weights alone.
    void require_ranks_kept() const {
        const FormatInfo& format = request_.format->info();
        const bool is_allowed =
            request_.asks_to_strip && target_->policy() != nullptr && target_->policy()->accepts(format);
        if (base_->format.has_fixed_layout && format.id != base_->format.id && !is_allowed) {
            throw bad_request_for(
                base_->path,
                "training resumes from the ranks' files, so a merged model cannot take their place",
                Hint(Remedy::Out, "writes it elsewhere"));
        }
    }

    void require_free(const std::string& name) const {
        const Save* save = target_->run.find(name);
        if ((save != nullptr && save->state != SaveState::Missing) || target_->folder().has(name) ||
            request_.format->locate(target_->folder().storage(), target_->folder() / name) ==
                target_->folder() / name) {
            throw name_is_taken(target_->folder() / name,
                                destination_->kind == Destination::Kind::Into ? "step" : "name");
        }
    }

    void require_fit(std::string_view name) const {
        if (target_->policy() != nullptr) {
            target_->policy()->require_fit(target_->folder().storage(), target_->run, request_.resolved,
                                           destination_->kind, name);
        }
    }

    /// A blob is named by the hash of its bytes, and other models and revisions share it.
    void require_no_hub_cache() const {
        static const RE2 cached(R"(.*/(?:models|datasets|spaces)--[^/]+/(?:blobs|snapshots)/.*)",
                                RE2::Latin1);
        if (RE2::FullMatch(base_->path, cached)) {
            throw bad_request_for(base_->path,
                                  "this is in a Hugging Face cache, whose files must match the Hub's",
                                  Hint(Remedy::Out, "writes the result elsewhere"));
        }
    }

    /// The new save joins the series that its name matches, if it has that series' weights.
    Save next_save(const std::string& name, std::uint64_t step) const {
        const NumberedName numbered(name);
        Save save{.name = name,
                  .step = numbered.count() ? std::optional(step) : std::nullopt,
                  .pattern = numbered.pattern()};
        save.has_not_finite = !request_.is_clean || !is_the_runs_model();
        const Save* model = nullptr;
        for (const Save& other : target_->run.saves) {
            model = !other.pattern.empty() && NumberedName(other.name).pattern() == numbered.pattern()
                        ? &other
                        : model;
        }
        describe_weights(written_model(), save);
        save.has_optimizer = request_.has_optimizer;
        save.pattern = model != nullptr ? model->pattern : save.pattern;
        // Weights from another training must not count as this one's last good save.
        save.has_not_finite = save.has_not_finite || !is_base_of_series(save.pattern);
        return save;
    }

    bool is_base_of_series(const std::string& pattern) const {
        const Run& run = target_->run;
        return run.find_increment(base_->path) != nullptr ||
               std::ranges::any_of(run.saves, [&](const Save& save) {
                   return is_within(base_->path, save.path) &&
                          (save.pattern == pattern || &save == latest_of(run));
               });
    }

    void require_known_options() const {
        const std::vector<RunOption> known = target_->policy()->options();
        for (const auto& [name, value] : destination_->options) {
            if (std::ranges::count(known, name, &RunOption::name) == 0) {
                throw bad_request_for(target_->run.folder, fmt::format("--{} does not apply to a {} run",
                                                                       name, target_->run.framework));
            }
        }
    }

    /// If the model has no folder of its own, its unchanged parts stay where they are.
    Save old_version(Save old) const {
        const Folder& folder = target_->folder();
        if (target_->layout != nullptr) {
            return old;
        }
        old.files = {old.name};
        const auto add = [&](const std::string& path) {
            const std::string name = path.substr(std::min(path.size(), folder.path().size() + 1));
            const std::string entry = name.substr(0, name.find('/'));
            if (is_within(path, folder.path()) && folder.has(entry) &&
                std::ranges::count(old.files, entry) == 0) {
                old.files.push_back(entry);
            }
        };
        for (const FilePtr& shard : base_->shards) {
            if (parent_path(shard->path()) == folder.path()) {
                add(shard->path());
            }
        }
        for (const ResolvedEdit& part : request_.resolved.parts) {
            add(part.base->path);
            std::ranges::for_each(part.base->shards, add, &File::path);
        }
        return old;
    }

    /// The variables of the main part, as they will be.
    Checkpoint written_model() const {
        Checkpoint written{.tables = request_.resolved.tables};
        std::ranges::sort(written.tables, {}, [](const TablePtr& table) { return table->name.text(); });
        std::ranges::transform(request_.resolved.items, std::back_inserter(written.variables),
                               &ResolvedEdit::Item::variable);
        if (base_->manifest) {
            written.variables.push_back(base_->variables[*base_->manifest]);
        }
        std::ranges::sort(written.variables, {}, &Variable::name);
        return written;
    }

    /// Whether the run's program would find its variables in what is written.
    bool is_the_runs_model() const {
        const Save* model = target_->run.representative();
        if (model == nullptr || model->variables_digest.empty()) {
            return request_.resolved.keeps_names();
        }
        Save written;
        describe_weights(written_model(), written);
        return base_->has_placed_state ? written.weight_sizes == model->weight_sizes
                                       : written.variables_digest == model->variables_digest &&
                                             written.weight_names == model->weight_names;
    }

    void warn_if_unloadable() {
        const Save* model = target_->run.representative();
        if (request_.asks_to_strip && model != nullptr && model->has_optimizer && !destination_->force &&
            target_->policy() != nullptr && target_->policy()->needs_optimizer_state()) {
            throw needs_force(
                base_->path, "training would resume from the result, and fail without the optimizer's state",
                Hint(Remedy::Out, "writes it elsewhere") + Hint(Remedy::Force, "writes it here"));
        }
        if (!is_the_runs_model()) {
            planner_.plan().warnings.emplace_back(
                "Training will resume from a save that lacks variables of the run's, or has other names, "
                "dtypes or sizes. The program must expect that.");
            request_.is_clean = false;  // It must not count as the run's last good save.
        }
    }

    void retire_older(std::uint64_t step) {
        if (destination_->keep_last) {
            prune_after(planner_, *target_, {.rules = {.last = destination_->keep_last}}, {}, *job_);
        }
        const std::optional<std::string> name = target_->policy()->superseded_by(step, destination_->options);
        const std::vector<Save> saves = planner_.saves_after();
        const auto old = std::ranges::find(saves, name, &Save::name);
        if (old == saves.end()) {
            return;
        }
        std::optional<Problem> protection = protection_of(*target_, *old);
        if (const std::optional<BestSave> best =
                protection || request_.is_clean ? std::nullopt : newest_clean(*target_, saves, *job_);
            best && best->name == name) {
            protection = Problem{.cause = best->reason()};
        }
        std::vector<Verdict>& verdicts = planner_.plan().verdicts;
        std::erase_if(verdicts, [&name](const Verdict& verdict) { return verdict.save == name; });
        verdicts.push_back({.save = *name,
                            .stays = protection.has_value(),
                            .reason = protection ? protection->cause : "the new save supersedes it",
                            .bytes = old->bytes});
        if (!protection) {
            planner_.remove(*old, Step::Action::Trash);
        }
    }

    const EditTarget* target_;
    WriteRequest request_;
    const Checkpoint* base_;
    const Destination* destination_;
    JobContext* job_;
    Planner planner_;
    SaveWriter files_;
};

}  // namespace

Plan plan_saving(const EditTarget& target, WriteRequest request, const Destination& destination,
                 JobContext& job) {
    Saver saver(target, std::move(request), destination, job);
    switch (destination.kind) {
        case Destination::Kind::Into: return std::move(saver).into();
        case Destination::Kind::InPlace: return std::move(saver).in_place();
        default: return std::move(saver).out();
    }
}

}  // namespace ckptscope
