#pragma once

#include <string>
#include <vector>

#include "app/cli/console.h"
#include "core/backend/backend.h"
#include "core/model/checkpoint/layers.h"

namespace ckptscope::cli {

enum class Exit : std::uint8_t {
    Done = 0,
    /// The command ran and found a problem, a difference or no match.
    No = 1,
    Failed = 2,
};

/// The arguments and services that every command gets.
struct Invocation {
    const Backend* backend = nullptr;
    const Console* console = nullptr;
    JobContext* job = nullptr;
    std::string path;
    bool json = false;
    /// The `--csv` path. Empty for no CSV, and `-` for standard output.
    std::string csv;

    bool lists_stored_tensors = false;

    CheckpointPtr open() const {
        return backend->open(path, lists_stored_tensors ? Opening::StoredTensors : Opening::Plain, *job);
    }
};

struct DumpOptions {
    std::string name;
    std::string slice;
    std::string shape;
    bool raw = false;
    std::string npy;
    std::string csv;
    bool all = false;
    bool ignore_checksums = false;
};

struct StatsOptions {
    NameFilter filter;
    /// 0 for no histograms.
    std::size_t bins = 0;
    std::optional<GroupBy> by;
    /// How many singular values to add.
    std::size_t spectrum = 0;
    std::optional<DType> cast;
};

struct DiffOptions {
    /// The paths to compare with PATH.
    std::string other;
    std::vector<std::string> more;
    /// Without its checkpoints.
    ComparisonRequest request;
    std::string vocabulary;
    std::optional<GroupBy> by;
    std::size_t spectrum = 0;
};

struct RowsOptions {
    std::string name;
    std::string vocabulary;
    std::string since;
    std::optional<std::string> near;
    std::optional<std::string> follow;
    std::size_t top = 10;
};

struct EmbeddingsOptions {
    /// Empty for all tables.
    std::string name;
    std::optional<std::int64_t> key;
    bool raw = false;
};

struct GraphOptions {
    /// Empty means the checkpoint next to the graph.
    std::string checkpoint;
    /// The file to write the graph to after the save pass.
    std::optional<std::string> out;
    bool is_dry_run = false;
};

struct ServeOptions {
    bool prints_protocol = false;
    std::optional<std::size_t> slurm_task;
    std::string slurm_folder;
};

Exit ls(const Invocation& call, const NameFilter& filter);
Exit dump(const Invocation& call, const DumpOptions& options);
Exit shards(const Invocation& call, bool list_pieces);
Exit verify(const Invocation& call);
Exit runs(const Invocation& call);
Exit history(const Invocation& call);
/// `html` is the path of the report, or empty.
Exit check(const Invocation& call, const std::string& html);
Exit stats(const Invocation& call, const StatsOptions& options);
Exit diff(const Invocation& call, const DiffOptions& options);
/// `diff` with several other checkpoints, as columns.
Exit diff_many(const Invocation& call, const DiffOptions& options);
Exit drift(const Invocation& call, std::optional<GroupBy> by);
Exit compare_runs(const Invocation& call, const std::string& other);
Exit rows(const Invocation& call, const RowsOptions& options);
Exit embeddings(const Invocation& call, const EmbeddingsOptions& options);
Exit graph(const Invocation& call, const GraphOptions& options);
Exit ask_trainer(const Invocation& call, TrainerCommand command);
Exit serve(const Invocation& call, const ServeOptions& options);
/// `call.path` is the host.
Exit install(const Invocation& call);

/// `embeddings --key`: searches these tables and their slots. Returns `Exit::No` if none has the key.
Exit look_up_key(const Invocation& call, const CheckpointPtr& checkpoint, std::vector<TablePtr> tables,
                 const EmbeddingsOptions& options);

/// How far a command that changes a run may go without asking.
struct Consent {
    bool is_dry_run = false;
    /// The user has agreed to remove or replace saves (`--yes`).
    bool is_given = false;
};

/// Prints the plan, asks for confirmation if needed, and commits the plan.
Exit change(const Invocation& call, Consent consent, const ChangeRequest& request);

Exit list_trash(const Invocation& call);
Exit recover(const Invocation& call);

}  // namespace ckptscope::cli
