#pragma once

#include "core/edit/commit/trash.h"
#include "core/edit/plan/removing.h"
#include "core/edit/plan/saving.h"
#include "core/edit/plan/undoing.h"
#include "core/edit/resolve/restoring.h"
#include "core/edit/resolve/row_inputs.h"
#include "core/edit/retention/save_health.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// The result of planning a draft: a plan, or the reason why there is none.
struct Proposal {
    /// With one variable for each keyed table. The matches refer to this.
    OpenDraft draft;
    /// The table of what is restored. It is filled in even if the draft is refused.
    std::vector<Match> matches;
    std::optional<NotFiniteForecast> forecast;
    std::optional<Plan> plan;
    std::optional<Error> refusal;
};

/// Turns a user's paths and options into plans, and commits them. Planning writes nothing, and a plan that is
/// refused throws. Any thread may use it.
class Editor {
public:
    /// The plans of one command or dialog share the caches.
    explicit Editor(Workspace workspace,
                    std::shared_ptr<HealthCache> health_cache = std::make_shared<HealthCache>(),
                    std::shared_ptr<RowCache> row_cache = std::make_shared<RowCache>())
        : workspace_(std::move(workspace)),
          health_cache_(std::move(health_cache)),
          row_cache_(std::move(row_cache)) {}

    /// The formats that can be written.
    std::vector<FormatInfo> formats() const;
    /// The options for the next save of one framework's runs, or of all frameworks if `framework` is empty.
    std::vector<RunOption> run_options(std::string_view framework = {}) const;

    /// Throws only when cancelled.
    Proposal propose(const OpenDraft& draft, const Destination& destination, JobContext& job) const;

    /// A plan for each run that the saves are in. A path must name a save, and not a run.
    std::vector<Plan> plan_removal(const std::vector<std::string>& paths, RemoveOptions how,
                                   JobContext& job) const;
    Plan plan_pruning(const std::string& run, const PruneOptions& pruning, JobContext& job) const;
    /// Here and in `plan_pin`, a run's folder means its representative save.
    Plan plan_resume(const std::string& path, bool force, JobContext& job) const;
    Plan plan_pin(const std::string& path, bool keeps_copy, JobContext& job) const;
    Plan plan_unpin(const std::string& path, JobContext& job) const;
    Plan plan_undo(const std::string& run, UndoOptions which, JobContext& job) const;
    Plan plan_emptying(const std::string& run, JobContext& job) const;

    Trash trash(const std::string& run, JobContext& job) const;

    void commit(const Plan& plan, JobContext& job) const;
    /// Finishes or rolls back interrupted changes in the folder of `path`, and returns what it did. A commit
    /// also does this, but then refuses its plan if the recovery has made it outdated.
    std::vector<std::string> recover(const std::string& path, JobContext& job) const;

private:
    /// Fills in the proposal's matches and forecast, and throws if one of the matches is refused.
    void match(Proposal& proposal, const std::vector<RowInputs>& inputs, bool must_forecast, Remarks& remarks,
               JobContext& job) const;
    Plan plan_saving(const Proposal& proposal, WriteRequest request, Destination destination,
                     JobContext& job) const;
    std::shared_ptr<const Format> format_named(std::string_view id) const;

    Workspace workspace_;
    std::shared_ptr<HealthCache> health_cache_;
    std::shared_ptr<RowCache> row_cache_;
};

}  // namespace ckptscope
