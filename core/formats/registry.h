#pragma once

#include <memory>
#include <vector>

#include "core/formats/format.h"
#include "core/formats/run_layout.h"

namespace ckptscope {

class GraphFormat;

/// The formats, run layouts and graph formats, each in the order in which they are tried.
struct Registry {
    std::vector<std::shared_ptr<const Format>> formats;
    std::vector<std::shared_ptr<const RunLayout>> layouts;
    std::vector<std::shared_ptr<const GraphFormat>> graphs;

    static Registry built_in();
    /// Whether a trainer takes every entry of the folder for a save, and so fails on a ledger there.
    static bool must_hold_only_saves(const Storage& storage, const std::string& folder);
};

}  // namespace ckptscope
