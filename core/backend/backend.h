#pragma once

#include "core/backend/changes.h"
#include "core/export/value_export.h"
#include "core/model/checkpoint/vocabulary.h"
#include "core/model/edit/commit_outcome.h"
#include "core/model/graph/cross_check.h"
#include "core/model/results/comparison.h"
#include "core/model/results/diagnosis.h"
#include "core/model/results/drift.h"
#include "core/model/results/matrix.h"
#include "core/model/results/picture.h"
#include "core/model/results/run_comparison.h"
#include "core/model/results/run_overview.h"
#include "core/model/results/table_survey.h"
#include "core/model/results/trash.h"
#include "core/model/results/verification.h"
#include "core/model/run/live.h"
#include "core/model/tensor/slice.h"

namespace ckptscope {

/// What can be done at a path, and at what cost.
struct LocationInfo {
    /// It lies in an object store, so every byte that is read comes over a network.
    bool is_remote = false;
    /// `ssh://box` if it is on a host, which then does the work. Empty for this machine.
    std::string host;
    /// The machine that does the work has `sbatch`. False until a host is connected.
    bool has_slurm = false;
    /// The archive that it is or lies in. Empty if there is none.
    std::string archive;

    bool is_archived() const { return !archive.empty(); }
    bool can_be_changed() const { return !is_remote && !is_archived(); }
};

/// All that a path leads to: a graph, or else a checkpoint, a run or both.
struct Browsed {
    /// The path of the run, or else of the checkpoint or the graph.
    std::string path;
    bool is_graph = false;
    std::optional<Run> run;
    /// The save of `run` that was opened, or that failed to open.
    std::string save;
    CheckpointPtr checkpoint;
    std::optional<Error> failure;
    /// The handle for `Backend::poll`. Null where polling would cost money.
    HandlePtr watch;
    std::optional<Listener> listener;
};

enum class Opening : std::uint8_t {
    Plain,
    /// An increment is replayed on its base, which gives a whole model.
    Replayed,
    /// Quantized weights are not decoded, so their blocks and scales are the variables.
    StoredTensors,
};

/// Which pieces have their checksums checked before their values are returned.
enum class ValueChecks : std::uint8_t {
    None,
    /// Only those with replicas, where the outcome decides which copy is read.
    OfReplicas,
    /// Also those that are small, or are read whole anyway.
    WhereCheap,
    /// All that are touched, even if that reads much more than was asked for.
    All,
};

/// Scattered values of a variable.
struct BoxValues {
    struct Part {
        Box box;
        Values values{DType::Opaque};
        /// A box that cannot be read is split until only single elements fail.
        std::optional<Error> failure;
    };

    std::vector<Part> parts;
    bool has_skipped_a_check = false;
};

/// Whether the self-contained program may be copied to a host that needs it.
enum class Installing : std::uint8_t { No, IfNeeded };

/// The interface to checkpoints for the desktop app, the command line and the library. Thread-safe.
///
/// Only plain values and handles go in and out, so that a call can cross a pipe. A call that takes a job may
/// be slow, reports its progress to the job, and throws `Aborted` if it is cancelled. Other calls return at
/// once.
class Backend {
public:
    enum class Caching : std::uint8_t { On, Off };

    /// For this machine's disks, and for object stores.
    static std::shared_ptr<const Backend> local(Caching caching = Caching::On);
    /// For those, and for `ssh://` and `HOST:PATH`. `askpass` is the program that asks for passwords. If it
    /// is empty, `ssh` asks in its usual way.
    static std::shared_ptr<const Backend> with_hosts(std::string askpass = {});

    virtual ~Backend() = default;

    virtual LocationInfo location_of(const std::string& path) const = 0;
    /// The bytes that have come over a network so far.
    virtual std::uint64_t downloaded() const = 0;

    // Hosts. The first call for a host connects to it. Once that connection is lost, calls throw
    // `Error::Kind::Disconnected` until `connect` is called, and what was opened before must be opened again.

    /// Does nothing if `path` is not on a host, or if that is connected.
    virtual void connect(const std::string& path, Installing installing, JobContext& job) const = 0;
    /// Each as `LocationInfo::host` has it.
    virtual std::vector<std::string> lost_hosts() const = 0;

    // Opening

    /// Throws only if the path leads to nothing at all. A save that does not open still shows its run.
    virtual Browsed browse(const std::string& path, JobContext& job) const = 0;
    /// For a run's folder, opens the save that training resumes from.
    virtual CheckpointPtr open(const std::string& path, Opening how, JobContext& job) const = 0;
    /// The start of one of `Checkpoint::documents`, as UTF-8.
    virtual std::string read_document(const CheckpointPtr& checkpoint, std::size_t index,
                                      std::uint64_t most_bytes, JobContext& job) const = 0;
    virtual Verification verify(const CheckpointPtr& checkpoint, JobContext& job) const = 0;
    /// For a run, covers everything that training would resume from.
    virtual VerifiedSave verify_path(const std::string& path, JobContext& job) const = 0;

    // Folders of runs

    /// The absolute path, if it is best shown as a list of runs, rather than as one run or checkpoint.
    virtual std::optional<std::string> as_folder_of_runs(const std::string& path, JobContext& job) const = 0;
    /// Passes each run or model to `take` as it is found, at any depth. It reads few indexes, and no values.
    virtual FolderSearch find_runs(const std::string& folder, const std::function<void(FoundRun)>& take,
                                   JobContext& job) const = 0;
    virtual RunSummary summarise(const FoundRun& found, JobContext& job) const = 0;

    // Runs

    virtual Run list_run(const std::string& path, JobContext& job) const = 0;
    /// Adds what only the saves' indexes show: damage, stored steps and signs of another run.
    virtual Run inspect_saves(Run run, JobContext& job) const = 0;
    virtual RunLog read_log(const Run& run, JobContext& job) const = 0;
    /// `on_save`, unless empty, is called with the partial result after each save.
    virtual Drift drift(const Run& run, const std::function<void(const Drift&)>& on_save,
                        JobContext& job) const = 0;
    /// A quick answer before the whole drift: if the newest save has NaN or Inf, a partial drift of the save
    /// where they begin and the one before it. It reads about log2(N) saves.
    virtual std::optional<Drift> bisect(const Run& run, JobContext& job) const = 0;
    /// The verdict on a run whose drift is known. With a partial drift it is quick, and reports only damage
    /// and NaN.
    virtual Diagnosis diagnose(const Run& run, const Drift& drift, Verifying verifying,
                               JobContext& job) const = 0;
    /// Lists, reads and judges a run, a standalone checkpoint, or one save with those before it.
    virtual RunCheck check(const std::string& path, JobContext& job) const = 0;
    /// Both runs should have been through `inspect_saves`.
    virtual RunComparison compare_runs(const Run& a, const Run& b, JobContext& job) const = 0;
    /// What has changed since the last call. Only one call at a time may use a watch.
    virtual RunUpdate poll(const HandlePtr& watch, JobContext& job) const = 0;
    virtual TrainerReply ask_trainer(const TrainerCommand& command, JobContext& job) const = 0;

    // Values

    /// Passes the results to `take` in batches. If `bins` is 0, they have no histograms.
    virtual void statistics(const CheckpointPtr& checkpoint, const std::vector<std::size_t>& variables,
                            std::size_t bins,
                            const std::function<void(std::vector<VariableStatistics>)>& take,
                            JobContext& job) const = 0;
    /// Counts the values into empty bins.
    virtual Histogram histogram(const VariableRef& variable, const Histogram& bins,
                                JobContext& job) const = 0;
    /// One picture, or three if `before` is given: `before`, `variable`, and their difference.
    virtual std::vector<Picture> pictures(const VariableRef& variable, const VariableRef& before,
                                          const PictureRequest& request, JobContext& job) const = 0;
    /// The rows with NaN or Inf, and the `most` rows that changed most since `before`, which may be null.
    virtual RowSurvey survey_rows(const VariableRef& variable, const VariableRef& before, std::size_t most,
                                  JobContext& job) const = 0;
    /// Up to about `most` values from all over the variable.
    virtual std::vector<double> sample(const VariableRef& variable, std::uint64_t most,
                                       JobContext& job) const = 0;
    /// Passes row-major chunks to `consume`. Returns whether a checksum was skipped.
    virtual bool read_slice(const VariableRef& variable, const Slice& slice, ValueChecks checks,
                            const std::function<void(const Values&)>& consume, JobContext& job) const = 0;
    /// `scope` holds all of `boxes`, and decides which checks are cheap.
    virtual BoxValues read_boxes(const VariableRef& variable, const Box& scope, const std::vector<Box>& boxes,
                                 ValueChecks checks, JobContext& job) const = 0;
    virtual Comparison compare(const ComparisonRequest& request, JobContext& job) const = 0;
    /// What a cast would lose, for those of `variables` that are floats of another dtype.
    virtual std::vector<VariableCastLoss> cast_losses(const CheckpointPtr& checkpoint,
                                                      const std::vector<std::size_t>& variables, DType target,
                                                      JobContext& job) const = 0;

    /// `statistics` for one variable, without a histogram. Throws if it cannot be read.
    Statistics statistics_of(const VariableRef& variable, JobContext& job) const {
        Outcome<Statistics> outcome;
        statistics(
            variable.checkpoint(), {variable.index()}, 0,
            [&outcome](std::vector<VariableStatistics> batch) {
                for (VariableStatistics& each : batch) {
                    outcome = std::move(each.second);
                }
            },
            job);
        return value_of(std::move(outcome));
    }

    /// `read_slice`, as the exporters take it. It must not outlive the backend or the job.
    ValueStream stream_of(const VariableRef& variable, const Slice& slice, ValueChecks checks,
                          JobContext& job) const {
        return {variable->name, variable->dtype, slice.shape,
                [=, this, &job](const auto& consume) { read_slice(variable, slice, checks, consume, job); }};
    }

    // Matrices. A row is one of the variable's `MatrixView`. For a table from `join_tables`, rows go by key.
    // `before` may be null. If it is not, it has the same shape, and the result is of the difference.

    virtual MatrixNorms norms(const VariableRef& variable, const VariableRef& before,
                              JobContext& job) const = 0;
    virtual std::vector<FarOutlier> far_outliers(const CheckpointPtr& checkpoint, JobContext& job) const = 0;
    virtual Spectrum spectrum(const VariableRef& variable, const VariableRef& before, std::size_t count,
                              JobContext& job) const = 0;
    virtual std::vector<Neighbour> nearest_rows(const VariableRef& variable, std::int64_t row,
                                                std::size_t most, JobContext& job) const = 0;
    virtual std::vector<RowInSave> follow_row(const Run& run, const std::string& variable, std::int64_t row,
                                              JobContext& job) const = 0;
    virtual VocabularyPtr read_vocabulary(const std::string& path, JobContext& job) const = 0;
    /// The path of the tokenizer or vocabulary beside a checkpoint. Empty if there is none.
    virtual std::string find_vocabulary(const CheckpointPtr& checkpoint, JobContext& job) const = 0;

    // Keyed tables

    virtual TableSurvey survey_table(const TableRef& table, JobContext& job) const = 0;
    virtual std::optional<KeyRecord> look_up(const TableRef& table, std::int64_t key,
                                             JobContext& job) const = 0;
    /// Passes every row to `consume`, in ascending order of the keys.
    virtual void read_rows(const TableRef& table,
                           const std::function<void(std::int64_t key, Bytes row)>& consume,
                           JobContext& job) const = 0;

    // Graphs

    /// The path of the graph that came with a save, or nothing. `opened` is null if the save did not open.
    virtual std::string find_graph(const std::string& save, const CheckpointPtr& opened,
                                   JobContext& job) const = 0;
    /// Checks the graph against `checkpoint`, or if that is null, against the one beside it.
    virtual GraphReport inspect_graph(const std::string& path, const CheckpointPtr& checkpoint,
                                      JobContext& job) const = 0;

    // Changes

    virtual std::vector<FormatInfo> writable_formats() const = 0;
    /// The options for the next save of a framework's runs, or of all frameworks if `framework` is empty.
    virtual std::vector<RunOption> run_options(std::string_view framework) const = 0;
    /// For one command or dialog. Its plans share a cache, since a dialog plans again at each keystroke.
    virtual HandlePtr begin_planning() const = 0;
    /// It writes nothing. A refusal is part of the preview, and is not thrown.
    virtual Preview plan(const HandlePtr& planning, const ChangeRequest& request, JobContext& job) const = 0;
    /// Carries out exactly what was previewed, or refuses if the files have changed since.
    virtual void commit(const HandlePtr& preview_id, JobContext& job) const = 0;
    /// For a commit during which the connection was lost. It waits for the commit to end.
    virtual CommitOutcome outcome_of(const PlanSummary& plan, JobContext& job) const = 0;
    /// Finishes or rolls back an interrupted change, and says what it did.
    virtual std::vector<std::string> recover(const std::string& path, JobContext& job) const = 0;
    virtual Trash trash(const std::string& run, JobContext& job) const = 0;
};

using BackendPtr = std::shared_ptr<const Backend>;

}  // namespace ckptscope
