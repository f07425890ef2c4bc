#pragma once

#include <random>

#include "core/workspace/archiver.h"
#include "core/workspace/editor.h"
#include "tests/support/builders.h"
#include "tests/support/runs.h"

namespace ckptscope::test {

/// Values with full mantissas, as trained ones have.
inline std::vector<float> noise(std::size_t count, unsigned seed = 1) {
    std::mt19937 random(seed);
    std::vector<float> values(count);
    std::ranges::generate(values, [&random] { return (static_cast<float>(random()) * 0x1p-32F) - 0.5F; });
    return values;
}

/// `model-1` to `model-COUNT`. Each has a `table` of `size` values, of which a few change from save to save,
/// and a `dense` of 512 that has nothing in common with the one before.
inline void write_sparse_run(const Scratch& run, unsigned count, std::size_t size) {
    std::vector<float> table = noise(size, 0);
    std::vector<std::string> names;
    for (unsigned step = 1; step <= count; ++step) {
        for (std::size_t at = step; at < size; at += 500) {
            table[at] += 1;
        }
        Bundle bundle;
        bundle.add("table", {size}, packed(table));
        bundle.add("dense", {512}, packed(noise(512, step)));
        bundle.write(run, names.emplace_back("model-" + std::to_string(step)));
    }
    write_state(run, names);
    age(run.root());
}

/// Returns `out`.
inline std::string pack(const std::string& path, const std::string& out) {
    JobContext job;
    Editor(Workspace()).commit(Archiver(Workspace()).plan_packing({path}, out, job), job);
    return out;
}

}  // namespace ckptscope::test
