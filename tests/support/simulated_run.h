#pragma once

#include <functional>

#include "tests/support/optimizers.h"

namespace ckptscope::test {

/// A four-layer model whose weights take a random walk and decay, saved by `torch.save` with Adam's step
/// count.
struct SimulatedRun {
    using ByStep = std::function<double(const std::string& name, int step)>;

    /// The size of a weight's random steps. `layers.N.moe.experts` is asked for each slice, as
    /// `...experts[2]`.
    ByStep rate = [](const std::string& /*name*/, int /*step*/) { return 1.0; };
    /// What a weight is multiplied by at each step.
    ByStep scale = [](const std::string& /*name*/, int /*step*/) { return 0.9999; };
    std::function<int(int step)> optimizer_step = [](int step) { return step; };
    std::vector<int> saves = {10, 20, 30, 40, 50, 60, 70, 80, 90, 100};
    unsigned seed = 1;
    /// What the optimizer stores as its `lr`.
    std::uint64_t stored_rate = 1;

    /// Writes `step_N.pt`, hours ago.
    void write(const Scratch& folder) const;
};

}  // namespace ckptscope::test
