#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// The bytes that reading values takes from disks, and over a network. A host reads its own disks.
struct ReadCost {
    std::uint64_t local = 0;
    std::uint64_t remote = 0;

    static ReadCost at(std::string_view path, std::uint64_t bytes);
    /// For comparing two. If they are on different machines, what lies on a host is streamed.
    static ReadCost of_pair(std::string_view a, std::uint64_t bytes_of_a, std::string_view b,
                            std::uint64_t bytes_of_b);

    friend ReadCost operator+(ReadCost a, ReadCost b) { return {a.local + b.local, a.remote + b.remote}; }
    friend ReadCost operator*(std::uint64_t times, ReadCost cost) {
        return {times * cost.local, times * cost.remote};
    }
};

/// Nothing for a null variable.
ReadCost read_cost(const Variable* variable);
ReadCost read_cost(const Checkpoint& checkpoint);
/// The total over the run's complete saves.
ReadCost read_cost(const Run& run);

}  // namespace ckptscope
