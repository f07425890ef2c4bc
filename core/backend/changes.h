#pragma once

#include <variant>

#include "core/backend/references.h"
#include "core/model/checkpoint/selection.h"
#include "core/model/edit/destination.h"
#include "core/model/edit/draft.h"
#include "core/model/edit/match.h"
#include "core/model/edit/options.h"
#include "core/model/edit/plan_summary.h"
#include "core/model/graph/graph_rewrite.h"

// The changes that a backend can plan, and what it answers.
namespace ckptscope {

namespace request {

/// Variables chosen by name or glob, which the backend looks up in the base.
struct Patterns {
    /// What to write.
    NameFilter filter;
    /// What to restore, for each of the draft's restorations.
    std::vector<NameFilter> targets;
    /// Each pattern with its new number of parts.
    std::vector<std::pair<std::string, std::uint64_t>> partitions;
};

struct Write {
    Draft draft;
    Destination destination;
    std::optional<Patterns> patterns;
};

/// With an `archive`, what is deleted is packed into that file first.
struct Remove {
    std::vector<std::string> saves;
    RemoveOptions options;
    std::optional<std::string> archive;
};

struct Prune {
    std::string run;
    PruneOptions options;
    std::optional<std::string> archive;
};

struct ResumeFrom {
    std::string save;
    bool force = false;
};

struct Pin {
    std::string save;
    bool keeps_copy = false;
};

struct Unpin {
    std::string save;
};

struct Undo {
    std::string run;
    UndoOptions options;
};

struct EmptyTrash {
    std::string run;
};

struct Pack {
    std::vector<std::string> paths;
    std::string out;
};

struct Unpack {
    std::string path;
    std::string out;
};

/// Writes a graph as GraphEngine's save pass would leave it.
struct ApplySavePass {
    std::string graph;
    std::string out;
};

}  // namespace request

using ChangeRequest = std::variant<request::Write, request::Remove, request::Prune, request::ResumeFrom,
                                   request::Pin, request::Unpin, request::Undo, request::EmptyTrash,
                                   request::Pack, request::Unpack, request::ApplySavePass>;

/// What a request would do. With a refusal it cannot be committed, but is still filled in as far as possible.
struct Preview {
    /// The handle for `Backend::commit`. Null if the request is refused.
    HandlePtr id;
    std::optional<Error> refusal;
    /// One for each run that changes.
    std::vector<PlanSummary> plans;

    /// For a write: its checkpoints as far as they opened, with one variable for each keyed table.
    OpenDraft draft;
    /// The variables to restore. Their indexes refer to the checkpoints in `draft`.
    std::vector<Match> matches;
    /// Empty if nothing is restored, or if a match is refused.
    std::optional<NotFiniteForecast> forecast;
    /// Renames that would find sources for the targets that have none, in the restoration of the first.
    std::vector<Rename> suggestions;
    /// The changes to the graph, for an `ApplySavePass` request.
    std::shared_ptr<const GraphChanges> graph;
};

}  // namespace ckptscope
