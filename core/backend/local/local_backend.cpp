#include "core/backend/local/local_backend.h"

#include "core/analysis/compare/compare_runs.h"
#include "core/analysis/compare/compare_saves.h"
#include "core/analysis/integrity/verify_share.h"
#include "core/analysis/matrix/norms.h"
#include "core/analysis/matrix/rows.h"
#include "core/analysis/matrix/spectrum.h"
#include "core/analysis/values/cast_loss.h"
#include "core/analysis/values/histogram.h"
#include "core/analysis/values/picture.h"
#include "core/analysis/values/row_survey.h"
#include "core/analysis/values/statistics.h"
#include "core/analysis/values/table_survey.h"
#include "core/backend/local/planning.h"
#include "core/backend/slurm/job_array.h"
#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/edit/commit/outcome.h"
#include "core/edit/resolve/step_counters.h"
#include "core/io/child_process.h"
#include "core/io/local_storage.h"
#include "core/keyed/finding_keys.h"
#include "core/model/source/variable_reader.h"
#include "core/workspace/archiver.h"
#include "core/workspace/editor.h"
#include "core/workspace/graphs.h"
#include "core/workspace/live_trainer.h"
#include "core/workspace/run_checker.h"
#include "core/workspace/run_finder.h"
#include "core/workspace/run_summary.h"
#include "core/workspace/run_watcher.h"
#include "core/workspace/vocabulary_file.h"

namespace ckptscope {

namespace {

struct Watch final : Handle {
    Watch(const Workspace& workspace, const Run& run) : watcher(workspace, run) {}

    RunWatcher watcher;
};

ReadContext context_for(ValueChecks checks, JobContext& job) {
    const Checksums unless_none =
        checks == ValueChecks::OfReplicas ? Checksums::OfReplicas : Checksums::Check;
    ReadContext context(job, checks == ValueChecks::None ? Checksums::Ignore : unless_none);
    if (checks == ValueChecks::All) {
        context.check_whole_pieces();
    }
    return context;
}

void read_or_split(VariableReader& reader, DType dtype, const Box& box, std::vector<BoxValues::Part>& parts) {
    BoxValues::Part part{.box = box, .values = Values(dtype)};
    try {
        reader.read(box, part.values);
    } catch (const Error& error) {
        part.failure = error;
    }
    if (!part.failure || box.count() <= 1) {
        parts.push_back(std::move(part));
        return;
    }
    const auto axis = static_cast<std::size_t>(
        std::ranges::find_if(box.shape, [](std::uint64_t length) { return length > 1; }) - box.shape.begin());
    Box first = box;
    Box second = box;
    first.shape[axis] /= 2;
    second.start[axis] += first.shape[axis];
    second.shape[axis] -= first.shape[axis];
    read_or_split(reader, dtype, first, parts);
    read_or_split(reader, dtype, second, parts);
}

class LocalBackend final : public Backend {
public:
    explicit LocalBackend(Workspace workspace) : workspace_(std::move(workspace)) {}

    LocationInfo location_of(const std::string& path) const override {
        static const bool has_slurm = is_on_the_path("sbatch");
        return {.is_remote = is_in_a_store(path),
                .has_slurm = has_slurm,
                .archive = is_named_as_archived(path) ? archive_named_in(path) : ""};
    }

    std::uint64_t downloaded() const override { return workspace_.storage().downloaded(); }

    void connect(const std::string& /*path*/, Installing /*installing*/, JobContext& /*job*/) const override {
    }
    std::vector<std::string> lost_hosts() const override { return {}; }

    Browsed browse(const std::string& path, JobContext& job) const override {
        const Workspace workspace = workspace_.for_job(job);
        workspace.storage().refresh();
        BrowseResult found;
        try {
            found = workspace.browse(path, job);
        } catch (const Error&) {
            // A folder is a run even before its first save, if a trainer listens there.
            found.run = is_remote(path) ? std::nullopt : RunWatcher::awaited_run(workspace, path, job);
            if (!found.run && Graphs(workspace).is_graph(path)) {
                return {.path = absolute_path(path), .is_graph = true};
            }
            if (!found.run) {
                throw;
            }
        }
        Browsed browsed{.path = found.run ? found.run->folder : found.checkpoint->path,
                        .run = std::move(found.run),
                        .save = std::move(found.save),
                        .failure = std::move(found.failure)};
        if (found.checkpoint) {
            browsed.checkpoint = std::make_shared<const Checkpoint>(*std::move(found.checkpoint));
        }
        if (browsed.run && !is_remote(path)) {
            const auto watch = std::make_shared<Watch>(workspace_, *browsed.run);
            browsed.listener = watch->watcher.listener();
            browsed.watch = watch;
        }
        return browsed;
    }

    CheckpointPtr open(const std::string& path, Opening how, JobContext& job) const override {
        const Workspace workspace = workspace_.for_job(job);
        switch (how) {
            case Opening::Replayed:
                return std::make_shared<const Checkpoint>(workspace.open_whole(path, job));
            case Opening::StoredTensors:
                return std::make_shared<const Checkpoint>(workspace.open_stored(path, job));
            default: return std::make_shared<const Checkpoint>(workspace.open(path, job));
        }
    }

    std::string read_document(const CheckpointPtr& checkpoint, std::size_t index, std::uint64_t most_bytes,
                              JobContext& job) const override {
        return decode_text(read_head(checkpoint->documents.at(index), most_bytes, job.link())).text;
    }

    Verification verify(const CheckpointPtr& checkpoint, JobContext& job) const override {
        const slurm::ReadingAhead ahead(workspace_, job);
        ahead.read({.verified = {checkpoint->path}});
        return verify_the_rest(*checkpoint, ahead.passed(), ahead.rest());
    }

    VerifiedSave verify_path(const std::string& path, JobContext& job) const override {
        const slurm::ReadingAhead ahead(workspace_.for_job(job), job);
        const Workspace& workspace = ahead.workspace();
        if (ahead.is_wanted()) {
            const std::set<std::string> paths = {
                workspace.open(path, job.quiet()).path,
                workspace.open(workspace.save_to_continue(path, job.quiet()), job.quiet()).path};
            ahead.read({.verified = {paths.begin(), paths.end()}});
        }
        return workspace.verify(path, ahead.rest());
    }

    std::optional<std::string> as_folder_of_runs(const std::string& path, JobContext& job) const override {
        const Workspace workspace = workspace_.for_job(job);
        workspace.storage().refresh();
        return is_a_folder_of_runs(workspace, path, job) ? std::optional(absolute_path(path)) : std::nullopt;
    }

    FolderSearch find_runs(const std::string& folder, const std::function<void(FoundRun)>& take,
                           JobContext& job) const override {
        return ckptscope::find_runs(workspace_.for_job(job), folder, take, job);
    }

    RunSummary summarise(const FoundRun& found, JobContext& job) const override {
        return ckptscope::summarise(workspace_.for_job(job), found, job.quiet());
    }

    Run list_run(const std::string& path, JobContext& job) const override {
        return workspace_.for_job(job).list_run(path, job);
    }

    Run inspect_saves(Run run, JobContext& job) const override {
        workspace_.for_job(job).inspect_saves(run, job, Inspecting::Cheaply);
        return run;
    }

    RunLog read_log(const Run& run, JobContext& job) const override {
        return workspace_.for_job(job).read_log(run, job);
    }

    Drift drift(const Run& run, const std::function<void(const Drift&)>& on_save,
                JobContext& job) const override {
        const slurm::ReadingAhead ahead(workspace_, job);
        if (ahead.is_wanted()) {
            ahead.read({.drift = run});
        }
        return workspace_.for_job(job).drift(run, ahead.rest(), on_save);
    }

    std::optional<Drift> bisect(const Run& run, JobContext& job) const override {
        return workspace_.for_job(job).bisect(run, job);
    }

    Diagnosis diagnose(const Run& run, const Drift& drift, Verifying verifying,
                       JobContext& job) const override {
        return RunChecker(workspace_.for_job(job)).diagnose(run, drift, verifying, job);
    }

    RunCheck check(const std::string& path, JobContext& job) const override {
        const slurm::ReadingAhead ahead(workspace_.for_job(job), job);
        const auto read_ahead = [&ahead](const Run& run, const Save* verified) {
            ahead.read(
                {.drift = run,
                 .verified = verified != nullptr ? std::vector{verified->path} : std::vector<std::string>()});
        };
        const RunChecker checker(ahead.workspace());
        return ahead.is_wanted() ? checker.check(path, ahead.rest(), read_ahead) : checker.check(path, job);
    }

    RunComparison compare_runs(const Run& a, const Run& b, JobContext& job) const override {
        return ckptscope::compare_runs(a, b, save_opener(job), workspace_.cache(), job);
    }

    RunUpdate poll(const HandlePtr& watch, JobContext& job) const override {
        return dynamic_cast<Watch&>(*watch).watcher.look(job);
    }

    TrainerReply ask_trainer(const TrainerCommand& command, JobContext& job) const override {
        const LiveTrainer trainer(workspace_, command.run, job);
        return command.restore_from
                   ? trainer.restore(*command.restore_from, command.force, command.timeout, job)
                   : trainer.save(command.and_stop, command.timeout, job);
    }

    void statistics(const CheckpointPtr& checkpoint, const std::vector<std::size_t>& variables,
                    std::size_t bins, const std::function<void(std::vector<VariableStatistics>)>& take,
                    JobContext& job) const override {
        const slurm::ReadingAhead ahead(workspace_, job);
        if (ahead.is_wanted()) {
            ahead.read({.statistics = {{checkpoint->path, variables, bins}}});
        }
        measure(*checkpoint, variables, bins, workspace_.cache(), ahead.rest(), take);
    }

    Histogram histogram(const VariableRef& variable, const Histogram& bins, JobContext& job) const override {
        return count_values(*variable, bins, job);
    }

    std::vector<Picture> pictures(const VariableRef& variable, const VariableRef& before,
                                  const PictureRequest& request, JobContext& job) const override {
        return draw_pictures(*variable, before.get(), request, job);
    }

    RowSurvey survey_rows(const VariableRef& variable, const VariableRef& before, std::size_t most,
                          JobContext& job) const override {
        return ckptscope::survey_rows(*variable, before.get(), most, job);
    }

    std::vector<double> sample(const VariableRef& variable, std::uint64_t most,
                               JobContext& job) const override {
        return sample_values(*variable, most, job);
    }

    bool read_slice(const VariableRef& variable, const Slice& slice, ValueChecks checks,
                    const std::function<void(const Values&)>& consume, JobContext& job) const override {
        ReadContext context = context_for(checks, job);
        context.read_stored_padding();
        stream_slice(*variable, slice, context, consume);
        return context.has_skipped_a_check();
    }

    BoxValues read_boxes(const VariableRef& variable, const Box& scope, const std::vector<Box>& boxes,
                         ValueChecks checks, JobContext& job) const override {
        ReadContext context = context_for(checks, job);
        VariableReader reader(*variable, scope, context);
        BoxValues result;
        for (const Box& box : boxes) {
            read_or_split(reader, variable->dtype, box, result.parts);
        }
        result.has_skipped_a_check = context.has_skipped_a_check();
        return result;
    }

    Comparison compare(const ComparisonRequest& request, JobContext& job) const override {
        const slurm::ReadingAhead ahead(workspace_, job);
        if (ahead.is_wanted()) {
            slurm::Work::Comparison work{request.a->path, request.b->path, request};
            work.request.a = work.request.b = nullptr;
            ahead.read({.comparison = std::move(work)});
        }
        return compare_saves(request, workspace_.cache(), ahead.rest());
    }

    std::vector<VariableCastLoss> cast_losses(const CheckpointPtr& checkpoint,
                                              const std::vector<std::size_t>& variables, DType target,
                                              JobContext& job) const override {
        return ckptscope::cast_losses(*checkpoint, variables, target, job);
    }

    MatrixNorms norms(const VariableRef& variable, const VariableRef& before,
                      JobContext& job) const override {
        return norms_of(*variable.checkpoint(), *variable, before.get(), job);
    }

    std::vector<FarOutlier> far_outliers(const CheckpointPtr& checkpoint, JobContext& job) const override {
        return far_outliers_in(*checkpoint, workspace_.cache(), job);
    }

    Spectrum spectrum(const VariableRef& variable, const VariableRef& before, std::size_t count,
                      JobContext& job) const override {
        return spectrum_of(*variable, before.get(), MatrixView::required(*variable, *variable.checkpoint()),
                           count, job);
    }

    std::vector<Neighbour> nearest_rows(const VariableRef& variable, std::int64_t row, std::size_t most,
                                        JobContext& job) const override {
        return ckptscope::nearest_rows(*variable.checkpoint(), *variable, row, most, job);
    }

    std::vector<RowInSave> follow_row(const Run& run, const std::string& variable, std::int64_t row,
                                      JobContext& job) const override {
        return ckptscope::follow_row(run, save_opener(job), variable, row, job);
    }

    VocabularyPtr read_vocabulary(const std::string& path, JobContext& job) const override {
        return std::make_shared<const Vocabulary>(
            ckptscope::read_vocabulary(workspace_.for_job(job).storage(), absolute_path(path), job));
    }

    std::string find_vocabulary(const CheckpointPtr& checkpoint, JobContext& job) const override {
        return vocabulary_beside(workspace_.for_job(job).storage(), *checkpoint);
    }

    TableSurvey survey_table(const TableRef& table, JobContext& job) const override {
        return ckptscope::survey_table(*table.table, stored_step_of(*table.checkpoint, job), job);
    }

    std::optional<KeyRecord> look_up(const TableRef& table, std::int64_t key,
                                     JobContext& job) const override {
        return ckptscope::look_up(*table.table, key, job);
    }

    void read_rows(const TableRef& table, const std::function<void(std::int64_t, Bytes)>& consume,
                   JobContext& job) const override {
        stream_by_key(table.table->admitted, job, consume);
    }

    std::string find_graph(const std::string& save, const CheckpointPtr& opened,
                           JobContext& job) const override {
        const Graphs graphs(workspace_.for_job(job));
        return (opened ? graphs.beside(*opened) : graphs.beside(save)).value_or("");
    }

    GraphReport inspect_graph(const std::string& path, const CheckpointPtr& checkpoint,
                              JobContext& job) const override {
        const Graphs graphs(workspace_.for_job(job));
        return checkpoint ? graphs.inspect(path, *checkpoint, job) : graphs.inspect(path, job);
    }

    std::vector<FormatInfo> writable_formats() const override { return Editor(workspace_).formats(); }

    std::vector<RunOption> run_options(std::string_view framework) const override {
        return Editor(workspace_).run_options(framework);
    }

    HandlePtr begin_planning() const override { return std::make_shared<Planning>(); }

    Preview plan(const HandlePtr& planning, const ChangeRequest& request, JobContext& job) const override {
        return dynamic_cast<Planning&>(*planning).preview(workspace_.for_job(job), request, job);
    }

    void commit(const HandlePtr& preview_id, JobContext& job) const override {
        for (const Plan& plan : dynamic_cast<PreviewedPlans&>(*preview_id).plans) {
            Editor(workspace_).commit(plan, job);
        }
    }

    CommitOutcome outcome_of(const PlanSummary& plan, JobContext& job) const override {
        return ckptscope::outcome_of(workspace_.storage(), plan, job);
    }

    std::vector<std::string> recover(const std::string& path, JobContext& job) const override {
        return Editor(workspace_).recover(path, job);
    }

    Trash trash(const std::string& run, JobContext& job) const override {
        return Editor(workspace_).trash(run, job);
    }

private:
    std::function<Checkpoint(const Save&)> save_opener(JobContext& job) const {
        return [workspace = workspace_.for_job(job), &job](const Save& save) {
            return workspace.open(save.path, job.quiet());
        };
    }

    Workspace workspace_;
};

}  // namespace

BackendPtr local_backend(Workspace workspace) {
    return std::make_shared<LocalBackend>(std::move(workspace));
}

BackendPtr Backend::local(Caching caching) {
    return local_backend(Workspace(caching == Caching::On ? Cache::of_user() : std::make_shared<Cache>()));
}

}  // namespace ckptscope
