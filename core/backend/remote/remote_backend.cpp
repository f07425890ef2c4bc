#include "core/backend/remote/remote_backend.h"

#include <fmt/format.h>

#include "core/backend/local/local_backend.h"
#include "core/backend/remote/remote_planning.h"
#include "core/backend/remote/ssh.h"
#include "core/base/path.h"
#include "core/io/local_file.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope {
namespace {

/// Null stands for this machine.
using Machine = std::shared_ptr<Connection>;

Machine machine_of(const CheckpointPtr& checkpoint) {
    const HostOrigin* origin = checkpoint ? HostOrigin::of(*checkpoint) : nullptr;
    return origin != nullptr ? origin->kept->required_connection() : nullptr;
}

Machine machine_of(const HandlePtr& handle) {
    const auto* own = dynamic_cast<const HostHandle*>(handle.get());
    return own != nullptr ? own->kept->required_connection() : nullptr;
}

/// Tells the user how much a job on the files of two machines is about to stream.
void announce_streaming(std::initializer_list<std::pair<std::string_view, std::uint64_t>> sides,
                        JobContext& job) {
    if (job.slurm()) {
        throw bad_request("Slurm's tasks read the disks of one cluster, and these files are on two machines");
    }
    std::vector<std::string> parts;
    for (const auto& [path, bytes] : sides) {
        if (is_on_a_host(path)) {
            parts.push_back(fmt::format("{} from {}", byte_text(bytes), host_title_of(path)));
        }
    }
    job.set_status(parts.empty() ? "" : "streaming up to " + listed(parts));
}

std::uint64_t bytes_matched(const Checkpoint& checkpoint, const ComparisonRequest& request) {
    try {
        const Checkpoint& compared = request.main_parts_only ? main_part(checkpoint) : checkpoint;
        std::uint64_t bytes = 0;
        for (const std::size_t index :
             select_variables(compared, request.filter.match, request.filter.exclude)) {
            bytes += compared.variables[index].bytes();
        }
        return bytes;
    } catch (const Error&) {
        return checkpoint.bytes();  // The filter is meant for the other side's names.
    }
}

class RemoteBackend final : public Backend {
public:
    explicit RemoteBackend(HostAccess access)
        : hosts_(std::move(access)), local_(local_backend(hosts_.workspace())) {}

    LocationInfo location_of(const std::string& path) const override {
        std::optional<HostName> host;
        try {
            host = hosts_.host_of(path);
        } catch (const Error&) {
            // Ignored: opening the path says what is wrong with it.
        }
        LocationInfo location = local_->location_of(host ? hosts_.streamed_path(path) : path);
        if (host) {
            const Machine machine = hosts_.known(*host);
            location.host = hosts_.root_of(*host);
            location.has_slurm = machine && machine->server().has_slurm;
        }
        return location;
    }

    std::uint64_t downloaded() const override { return local_->downloaded(); }

    void connect(const std::string& path, Installing installing, JobContext& job) const override {
        if (const std::optional<HostName> host = hosts_.host_of(path)) {
            hosts_.connect(*host, installing, job);
        }
    }

    std::vector<std::string> lost_hosts() const override { return hosts_.lost(); }

    Browsed browse(const std::string& path, JobContext& job) const override {
        return at<&Backend::browse>(path, job);
    }

    CheckpointPtr open(const std::string& path, Opening how, JobContext& job) const override {
        CheckpointPtr checkpoint = at<&Backend::open>(path, job, how);
        protocol::require(checkpoint != nullptr, "checkpoint");
        return checkpoint;
    }

    std::string read_document(const CheckpointPtr& checkpoint, std::size_t index, std::uint64_t most_bytes,
                              JobContext& job) const override {
        return on<&Backend::read_document>(machine_of(checkpoint), job, checkpoint, index, most_bytes);
    }

    Verification verify(const CheckpointPtr& checkpoint, JobContext& job) const override {
        Verification result = on<&Backend::verify>(machine_of(checkpoint), job, checkpoint);
        protocol::check_against(*checkpoint, result);
        return result;
    }

    VerifiedSave verify_path(const std::string& path, JobContext& job) const override {
        return at<&Backend::verify_path>(path, job);
    }

    std::optional<std::string> as_folder_of_runs(const std::string& path, JobContext& job) const override {
        return at<&Backend::as_folder_of_runs>(path, job);
    }

    FolderSearch find_runs(const std::string& folder, const std::function<void(FoundRun)>& take,
                           JobContext& job) const override {
        return at<&Backend::find_runs>(folder, job, take);
    }

    RunSummary summarise(const FoundRun& found, JobContext& job) const override {
        return on<&Backend::summarise>(hosts_.at(found.path, job), job, found);
    }

    Run list_run(const std::string& path, JobContext& job) const override {
        return at<&Backend::list_run>(path, job);
    }

    Run inspect_saves(Run run, JobContext& job) const override {
        Run inspected = on_run<&Backend::inspect_saves>(run, job);
        protocol::require(inspected.saves.size() == run.saves.size(), "run");
        return inspected;
    }

    RunLog read_log(const Run& run, JobContext& job) const override {
        return on_run<&Backend::read_log>(run, job);
    }

    Drift drift(const Run& run, const std::function<void(const Drift&)>& on_save,
                JobContext& job) const override {
        const Machine machine = hosts_.at(run.folder, job);
        if (!machine) {
            return local_->drift(run, on_save, job);
        }
        const std::function<void(const Drift&)> on_checked_save = [&](const Drift& so_far) {
            protocol::check_against(run, so_far);
            on_save(so_far);
        };
        Drift whole = machine->call<&Backend::drift>(job, run, on_save ? on_checked_save : on_save);
        protocol::check_against(run, whole);
        return whole;
    }

    std::optional<Drift> bisect(const Run& run, JobContext& job) const override {
        std::optional<Drift> found = on_run<&Backend::bisect>(run, job);
        if (found) {
            protocol::check_against(run, *found);
        }
        return found;
    }

    Diagnosis diagnose(const Run& run, const Drift& drift, Verifying verifying,
                       JobContext& job) const override {
        // A partial drift is judged without reading a file.
        return on<&Backend::diagnose>(drift.is_complete ? hosts_.at(run.folder, job) : nullptr, job, run,
                                      drift, verifying);
    }

    RunCheck check(const std::string& path, JobContext& job) const override {
        return at<&Backend::check>(path, job);
    }

    RunComparison compare_runs(const Run& a, const Run& b, JobContext& job) const override {
        if (hosts_.host_of(a.folder) == hosts_.host_of(b.folder)) {
            return on_run<&Backend::compare_runs>(a, job, b);
        }
        announce_streaming({{a.folder, a.bytes()}, {b.folder, b.bytes()}}, job);
        return local_->compare_runs(a, b, job);
    }

    RunUpdate poll(const HandlePtr& watch, JobContext& job) const override {
        return on<&Backend::poll>(machine_of(watch), job, watch);
    }

    TrainerReply ask_trainer(const TrainerCommand& command, JobContext& job) const override {
        if (command.restore_from && hosts_.host_of(*command.restore_from) != hosts_.host_of(command.run)) {
            throw bad_request_for(*command.restore_from, "this is not on the trainer's machine",
                                  "Save it into the run's folder first.");
        }
        return on<&Backend::ask_trainer>(hosts_.at(command.run, job), job, command);
    }

    void statistics(const CheckpointPtr& checkpoint, const std::vector<std::size_t>& variables,
                    std::size_t bins, const std::function<void(std::vector<VariableStatistics>)>& take,
                    JobContext& job) const override {
        const std::function<void(std::vector<VariableStatistics>)> take_checked =
            [&](std::vector<VariableStatistics> batch) {
                check_numbers(*checkpoint, batch | std::views::keys);
                take(std::move(batch));
            };
        on<&Backend::statistics>(machine_of(checkpoint), job, checkpoint, variables, bins, take_checked);
    }

    Histogram histogram(const VariableRef& variable, const Histogram& bins, JobContext& job) const override {
        Histogram counted = on_variable<&Backend::histogram>(variable, job, bins);
        protocol::require(counted.counts.size() == bins.counts.size(), "histogram");
        return counted;
    }

    std::vector<Picture> pictures(const VariableRef& variable, const VariableRef& before,
                                  const PictureRequest& request, JobContext& job) const override {
        std::vector<Picture> all = on_pair<&Backend::pictures>(variable, before, job, request);
        protocol::require(all.size() == (before ? 3U : 1U), "picture");
        return all;
    }

    RowSurvey survey_rows(const VariableRef& variable, const VariableRef& before, std::size_t most,
                          JobContext& job) const override {
        return on_pair<&Backend::survey_rows>(variable, before, job, most);
    }

    std::vector<double> sample(const VariableRef& variable, std::uint64_t most,
                               JobContext& job) const override {
        return on_variable<&Backend::sample>(variable, job, most);
    }

    bool read_slice(const VariableRef& variable, const Slice& slice, ValueChecks checks,
                    const std::function<void(const Values&)>& consume, JobContext& job) const override {
        std::uint64_t left = element_count(slice.shape);
        const std::function<void(const Values&)> consume_checked = [&](const Values& values) {
            protocol::require(values.dtype() == variable->dtype && values.size() <= left, "list of values");
            left -= values.size();
            consume(values);
        };
        const bool has_skipped_a_check =
            on_variable<&Backend::read_slice>(variable, job, slice, checks, consume_checked);
        protocol::require(left == 0, "list of values");
        return has_skipped_a_check;
    }

    BoxValues read_boxes(const VariableRef& variable, const Box& scope, const std::vector<Box>& boxes,
                         ValueChecks checks, JobContext& job) const override {
        BoxValues result = on_variable<&Backend::read_boxes>(variable, job, scope, boxes, checks);
        for (const BoxValues::Part& part : result.parts) {
            protocol::require(part.box.lies_within(variable->shape) && part.values.dtype() == variable->dtype,
                              "list of values");
        }
        return result;
    }

    Comparison compare(const ComparisonRequest& request, JobContext& job) const override {
        if (const Machine machine = machine_of(request.a); machine == machine_of(request.b)) {
            return on<&Backend::compare>(machine, job, request);
        }
        announce_streaming({{request.a->path, bytes_matched(*request.a, request)},
                            {request.b->path, bytes_matched(*request.b, request)}},
                           job);
        ComparisonRequest here = request;
        here.a = streamed(request.a, job);
        here.b = streamed(request.b, job);
        return local_->compare(here, job);
    }

    std::vector<VariableCastLoss> cast_losses(const CheckpointPtr& checkpoint,
                                              const std::vector<std::size_t>& variables, DType target,
                                              JobContext& job) const override {
        std::vector<VariableCastLoss> losses =
            on<&Backend::cast_losses>(machine_of(checkpoint), job, checkpoint, variables, target);
        check_numbers(*checkpoint, losses | std::views::keys);
        return losses;
    }

    MatrixNorms norms(const VariableRef& variable, const VariableRef& before,
                      JobContext& job) const override {
        return on_pair<&Backend::norms>(variable, before, job);
    }

    std::vector<FarOutlier> far_outliers(const CheckpointPtr& checkpoint, JobContext& job) const override {
        std::vector<FarOutlier> outliers =
            on<&Backend::far_outliers>(machine_of(checkpoint), job, checkpoint);
        check_numbers(*checkpoint, outliers | std::views::transform(&FarOutlier::variable));
        return outliers;
    }

    Spectrum spectrum(const VariableRef& variable, const VariableRef& before, std::size_t count,
                      JobContext& job) const override {
        return on_pair<&Backend::spectrum>(variable, before, job, count);
    }

    std::vector<Neighbour> nearest_rows(const VariableRef& variable, std::int64_t row, std::size_t most,
                                        JobContext& job) const override {
        return on_variable<&Backend::nearest_rows>(variable, job, row, most);
    }

    std::vector<RowInSave> follow_row(const Run& run, const std::string& variable, std::int64_t row,
                                      JobContext& job) const override {
        return on_run<&Backend::follow_row>(run, job, variable, row);
    }

    VocabularyPtr read_vocabulary(const std::string& path, JobContext& job) const override {
        VocabularyPtr vocabulary = at<&Backend::read_vocabulary>(path, job);
        protocol::require(vocabulary != nullptr, "vocabulary");
        return vocabulary;
    }

    std::string find_vocabulary(const CheckpointPtr& checkpoint, JobContext& job) const override {
        return on<&Backend::find_vocabulary>(machine_of(checkpoint), job, checkpoint);
    }

    TableSurvey survey_table(const TableRef& table, JobContext& job) const override {
        return on<&Backend::survey_table>(machine_of(table.checkpoint), job, table);
    }

    std::optional<KeyRecord> look_up(const TableRef& table, std::int64_t key,
                                     JobContext& job) const override {
        std::optional<KeyRecord> record =
            on<&Backend::look_up>(machine_of(table.checkpoint), job, table, key);
        protocol::require(!record || record->part < table.table->parts.size(), "table");
        return record;
    }

    void read_rows(const TableRef& table, const std::function<void(std::int64_t, Bytes)>& consume,
                   JobContext& job) const override {
        on<&Backend::read_rows>(machine_of(table.checkpoint), job, table, consume);
    }

    std::string find_graph(const std::string& save, const CheckpointPtr& opened,
                           JobContext& job) const override {
        return on<&Backend::find_graph>(opened ? machine_of(opened) : hosts_.at(save, job), job,
                                        protocol::PathArgument{&save}, opened);
    }

    GraphReport inspect_graph(const std::string& path, const CheckpointPtr& checkpoint,
                              JobContext& job) const override {
        if (!checkpoint || machine_of(checkpoint) == hosts_.at(path, job)) {
            return at<&Backend::inspect_graph>(path, job, checkpoint);
        }
        // Only the checkpoint's index is needed, and that is here already.
        return local_->inspect_graph(hosts_.streamed_path(path), checkpoint, job);
    }

    std::vector<FormatInfo> writable_formats() const override { return local_->writable_formats(); }
    std::vector<RunOption> run_options(std::string_view framework) const override {
        return local_->run_options(framework);
    }
    HandlePtr begin_planning() const override { return std::make_shared<RemotePlanning>(*local_); }

    Preview plan(const HandlePtr& planning, const ChangeRequest& request, JobContext& job) const override {
        hosts_.refresh();
        return dynamic_cast<RemotePlanning&>(*planning).plan(hosts_, *local_, request, job);
    }

    void commit(const HandlePtr& preview_id, JobContext& job) const override {
        hosts_.refresh();
        on<&Backend::commit>(machine_of(preview_id), job, preview_id);
    }

    CommitOutcome outcome_of(const PlanSummary& plan, JobContext& job) const override {
        return on<&Backend::outcome_of>(hosts_.at(plan.folder, job), job, plan);
    }

    std::vector<std::string> recover(const std::string& path, JobContext& job) const override {
        return at<&Backend::recover>(path, job);
    }
    Trash trash(const std::string& run, JobContext& job) const override {
        return at<&Backend::trash>(run, job);
    }

private:
    template <auto Method, typename... Arguments>
    protocol::ResultOf<Method> on(const Machine& machine, JobContext& job,
                                  const Arguments&... arguments) const {
        return machine ? machine->call<Method>(job, arguments...) : ((*local_).*Method)(arguments..., job);
    }

    // These take the machine from the method's first argument.

    template <auto Method, typename... Arguments>
    protocol::ResultOf<Method> at(const std::string& path, JobContext& job, const Arguments&... rest) const {
        return on<Method>(hosts_.at(path, job), job, protocol::PathArgument{&path}, rest...);
    }

    template <auto Method, typename... Arguments>
    protocol::ResultOf<Method> on_run(const Run& run, JobContext& job, const Arguments&... rest) const {
        return on<Method>(hosts_.at(run.folder, job), job, run, rest...);
    }

    template <auto Method, typename... Arguments>
    protocol::ResultOf<Method> on_variable(const VariableRef& variable, JobContext& job,
                                           const Arguments&... rest) const {
        return on<Method>(machine_of(variable.checkpoint()), job, variable, rest...);
    }

    template <auto Method, typename... Arguments>
    protocol::ResultOf<Method> on_pair(const VariableRef& variable, const VariableRef& before,
                                       JobContext& job, const Arguments&... rest) const {
        if (!before || machine_of(before.checkpoint()) == machine_of(variable.checkpoint())) {
            return on_variable<Method>(variable, job, before, rest...);
        }
        announce_streaming(
            {{before.checkpoint()->path, before->bytes()}, {variable.checkpoint()->path, variable->bytes()}},
            job);
        return ((*local_).*Method)(streamed(variable, job), streamed(before, job), rest..., job);
    }

    static void check_numbers(const Checkpoint& checkpoint, auto&& variables) {
        for (const std::size_t variable : variables) {
            protocol::check_variable_number(checkpoint, variable);
        }
    }

    /// The same checkpoint, opened on this machine.
    CheckpointPtr streamed(const CheckpointPtr& checkpoint, JobContext& job) const {
        const HostOrigin* origin = HostOrigin::of(*checkpoint);
        if (origin == nullptr) {
            return checkpoint;
        }
        const std::scoped_lock lock(origin->mutex);
        if (!origin->streamed) {
            Checkpoint here = hosts_.workspace().for_job(job.quiet()).open(checkpoint->path, job.quiet());
            // The host may have warned of the run, such as that its newest save is broken.
            std::ranges::copy_if(checkpoint->findings, std::back_inserter(here.findings),
                                 [own = here.findings](const Finding& each) {
                                     return std::ranges::count(own, each.file, &Finding::file) == 0;
                                 });
            origin->streamed = std::make_shared<const Checkpoint>(std::move(here));
        }
        return has_joined_tables(*checkpoint) ? join_tables(origin->streamed) : origin->streamed;
    }

    VariableRef streamed(const VariableRef& variable, JobContext& job) const {
        const CheckpointPtr checkpoint = streamed(variable.checkpoint(), job);
        const std::optional<std::size_t> index = checkpoint->index_of(variable->name);
        if (!index || checkpoint->variables[*index].count() != variable->count()) {
            throw changed_meanwhile(checkpoint->path);
        }
        return VariableRef(checkpoint, *index).viewed_as(variable->shape, variable->shape_is_known);
    }

    Hosts hosts_;
    BackendPtr local_;
};

}  // namespace

BackendPtr remote_backend(HostAccess access) {
    return std::make_shared<RemoteBackend>(std::move(access));
}

BackendPtr Backend::with_hosts(std::string askpass) {
    return remote_backend(through_ssh(std::move(askpass)));
}

}  // namespace ckptscope
