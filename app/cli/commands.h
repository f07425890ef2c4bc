#pragma once

#include <string>
#include <vector>

#include "app/cli/console.h"
#include "core/analysis/scan/kernels/sums.h"
#include "core/model/checkpoint/renames.h"
#include "core/workspace/workspace.h"

namespace ckptscope::cli {

enum class Exit : std::uint8_t {
    Done = 0,
    /// The job was done, and the answer is no.
    No = 1,
    Failed = 2,
};

/// What every command is given.
struct Invocation {
    const Workspace* workspace = nullptr;
    const Console* console = nullptr;
    JobContext* job = nullptr;
    std::string path;
    bool json = false;
    /// Where the answer's table goes as CSV, if anywhere; `-` is standard output.
    std::string csv;

    Checkpoint open() const { return workspace->open(path, *job); }
};

struct Filter {
    std::vector<std::string> match;
    std::vector<std::string> exclude;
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

struct DiffOptions {
    std::string other;
    Filter filter;
    std::vector<Rename> renames;
    Tolerance tolerance;
    /// How many of the rows that moved most to give for each variable.
    std::size_t rows = 0;
};

struct EmbeddingsOptions {
    /// Empty for all tables.
    std::string name;
    std::optional<std::int64_t> key;
    bool raw = false;
};

struct GraphOptions {
    /// Empty for the one beside the graph.
    std::string checkpoint;
    /// Where the graph goes after the save pass.
    std::optional<std::string> out;
    bool is_dry_run = false;
};

struct RequestOptions {
    /// What to restore.
    std::string checkpoint;
    bool and_stop = false;
    bool force = false;
    double timeout = 0;
};

Exit ls(const Invocation& call, const Filter& filter);
Exit dump(const Invocation& call, const DumpOptions& options);
Exit shards(const Invocation& call, bool list_pieces);
Exit verify(const Invocation& call);
Exit history(const Invocation& call);
/// With no bins, there are no histograms.
Exit stats(const Invocation& call, const Filter& filter, std::size_t bins);
Exit diff(const Invocation& call, const DiffOptions& options);
Exit drift(const Invocation& call);
Exit embeddings(const Invocation& call, const EmbeddingsOptions& options);
Exit graph(const Invocation& call, const GraphOptions& options);
Exit request_save(const Invocation& call, const RequestOptions& options);
Exit request_restore(const Invocation& call, const RequestOptions& options);

}  // namespace ckptscope::cli
