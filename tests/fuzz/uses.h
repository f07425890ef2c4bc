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

using Use = Observed (*)(const std::string& path);

/// With its run, its log and its ledger.
Observed use_checkpoint(const std::string& path);
Observed use_archive(const std::string& path);
Observed use_graph(const std::string& path);
Observed use_heartbeats(const std::string& run);
Observed use_store_reply(const std::string& path);
Observed use_store_settings(const std::string& path);
/// A slice, a shape, a pattern and two renames, a line each.
Observed use_arguments(const std::string& path);

}  // namespace ckptscope::test
