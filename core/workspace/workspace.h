#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/analysis/history/drift.h"
#include "core/analysis/integrity/verify.h"
#include "core/analysis/values/statistics.h"
#include "core/formats/registry.h"

namespace ckptscope {

enum class Inspecting : std::uint8_t {
    Each,
    /// See `newest_of_same_sizes`.
    Cheaply,
};

namespace archive {
class Mounts;
}

/// All that a path leads to. It has a checkpoint or the reason why there is none, and perhaps a run.
struct BrowseResult {
    std::optional<Run> run;
    std::optional<Checkpoint> checkpoint;
    std::optional<Error> failure;
    /// The save of `run` that was opened, or that failed to open.
    std::string save;
};

/// Opens any path that a user gives as a checkpoint or a run. It writes only to its cache. Thread-safe.
class Workspace {
public:
    /// All formats, on the local disk and in object stores.
    explicit Workspace(std::shared_ptr<const Cache> cache = Cache::of_user());
    Workspace(Registry registry, std::shared_ptr<const Storage> storage,
              std::shared_ptr<const Cache> cache = std::make_shared<Cache>());

    /// A copy whose downloads are charged to `job`, and stop if it is cancelled.
    Workspace for_job(const JobContext& job) const;
    /// A copy that lists each folder only once, for opening many saves of a run.
    Workspace snapshot() const;
    /// A copy for a storage that streams from other machines.
    Workspace with_remote_measuring(RemoteMeasuring measure) const;
    /// A copy whose `verify` skips what `verify_share` has recorded in `passed`.
    Workspace trusting(std::shared_ptr<const Cache> passed) const;

    const Registry& registry() const { return registry_; }
    /// The given storage, wrapped so that each archive also appears as a folder.
    const Storage& storage() const { return *storage_; }
    const std::shared_ptr<const archive::Mounts>& mounts() const { return mounts_; }
    const Cache& cache() const { return *cache_; }
    /// It may be empty.
    const RemoteMeasuring& remote_measuring() const { return remote_measuring_; }

    /// Opens the checkpoint that `path` names or is a file of, with all its parts. For a run's folder, opens
    /// its representative save and adds the run's findings.
    Checkpoint open(const std::string& path, JobContext& job) const { return open_with_run(path, job).first; }

    /// Like `open`, but lists the blocks and the scales of quantized weights, and not their real values.
    Checkpoint open_stored(const std::string& path, JobContext& job) const;
    /// Like `open`, but replays an increment on its base to give a whole model. For a run's folder, includes
    /// the increment that training would resume with.
    Checkpoint open_whole(const std::string& path, JobContext& job) const;

    /// Returns `path`, unless it is a run's folder that opens as an exported model: then the save to resume
    /// from.
    std::string save_to_continue(const std::string& path, JobContext& job) const;

    /// For a run, verifies what training would resume from: even a half-written save if the framework would
    /// pick it, and the increment that it would apply.
    VerifiedSave verify(const std::string& path, JobContext& job) const;

    /// The complete save before this one in its run, or else the one after. Null if there is none that opens.
    CheckpointPtr neighbour_of(const Checkpoint& checkpoint, JobContext& job) const;

    /// The run that `path` is, or is in.
    Run list_run(const std::string& path, JobContext& job) const;

    /// The checkpoint together with its run, so that a save that does not open still shows its neighbours.
    /// An increment comes replayed, if it has a base.
    /// Throws only if there is neither.
    BrowseResult browse(const std::string& path, JobContext& job) const;

    /// Reads the index of every complete save, to find damage, true steps and signs of another run, which
    /// names do not show.
    void inspect_saves(Run& run, JobContext& job, Inspecting which = Inspecting::Each) const;

    /// Adds pins, `ShelvedSave`s and any interrupted change. Runs that this class returns have them already.
    void annotate(Run& run, JobContext& job) const;

    RunLog read_log(const Run& run, JobContext& job) const;

    /// See `trace_drift`.
    Drift drift(const Run& run, JobContext& job, const std::function<void(const Drift&)>& on_save = {}) const;
    /// See `bisect_not_finite`.
    std::optional<Drift> bisect(const Run& run, JobContext& job) const;

private:
    /// The run is there only if `path` names it.
    std::pair<Checkpoint, std::optional<Run>> open_with_run(const std::string& path, JobContext& job,
                                                            bool decodes = true) const;

    Registry registry_;
    std::shared_ptr<const archive::Mounts> mounts_;
    std::shared_ptr<const Storage> storage_;
    std::shared_ptr<const Cache> cache_;
    std::shared_ptr<const Cache> passed_ = std::make_shared<Cache>();
    RemoteMeasuring remote_measuring_;
};

}  // namespace ckptscope
