#pragma once

#include "core/model/checkpoint/checkpoint.h"

// Samples for matching optimizer state to weights: the same block of each tensor, from two saves of a run.
namespace ckptscope {

/// Values with mean 0 and norm 1, or all 0 if they carry no information.
struct StateSample {
    std::vector<float> values;
    /// Bit 0 or 1 is set if the first or the second save has a NaN here.
    unsigned nan_in = 0;
};

struct PoolSamples {
    /// The length of a row of each sample.
    std::size_t width = 1;
    /// False unless both saves store a step, and the steps differ. `changes` may then have the wrong sign.
    bool is_order_known = false;
    /// For each state, the direction in which the optimizer moves its weight. If the state has no direction,
    /// this and `changes` are sizes, without signs.
    std::vector<StateSample> directions;
    /// For each weight, how it has changed from the earlier save to the later.
    std::vector<StateSample> changes;

    /// `pool` belongs to `save`, and variables of the same names are read from `a` and `b`. Returns nullopt
    /// if the pool's weights differ in shape, or are too many.
    static std::optional<PoolSamples> read(const Checkpoint& save, const StatePool& pool, const Checkpoint& a,
                                           const Checkpoint& b, JobContext& job);
};

}  // namespace ckptscope
