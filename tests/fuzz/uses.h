#pragma once

#include <string>

#include "core/base/error.h"

// All that the product does with an input, short of changing it. An `Error` is an answer, and becomes a
// finding. Any other exception is a fault, and is let through.
namespace ckptscope::test {

struct Observed {
    /// What was read, a line for each thing.
    std::string facts;
    Findings findings;
};

enum class Depth : std::uint8_t {
    /// Little more than the parser, which is many times quicker.
    Parse,
    AllJobs,
};

using Use = Observed (*)(const std::string& path, Depth depth);

/// For all jobs these two are the same: a checkpoint with its run, its log and its ledger.
Observed use_checkpoint(const std::string& path, Depth depth);
Observed use_run(const std::string& path, Depth depth);
/// A save of ranks' files, which is also repaired, since that finds every stored copy of a weight.
Observed use_ranks(const std::string& path, Depth depth);
Observed use_archive(const std::string& path, Depth depth);
Observed use_graph(const std::string& path, Depth depth);
Observed use_vocabulary(const std::string& path, Depth depth);
Observed use_heartbeats(const std::string& run, Depth depth);
Observed use_store_reply(const std::string& path, Depth depth);
Observed use_store_settings(const std::string& path, Depth depth);
/// A slice, a shape, a pattern and two renames, a line each.
Observed use_arguments(const std::string& path, Depth depth);

}  // namespace ckptscope::test
