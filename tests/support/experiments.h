#pragma once

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <functional>

#include "tests/support/optimizers.h"
#include "tests/support/runs.h"
#include "tests/support/torch_files.h"

// Runs in subfolders, for a folder of experiments.
namespace ckptscope::test {

/// Moves what `write` writes to `folder`.
inline void put_run(const std::string& folder, const std::function<void(const Scratch&)>& write) {
    const Scratch scratch;
    write(scratch);
    std::filesystem::create_directories(folder);
    const std::vector<std::filesystem::path> entries(std::filesystem::directory_iterator(scratch.root()), {});
    for (const std::filesystem::path& entry : entries) {
        std::filesystem::rename(entry, folder / entry.filename());
    }
}

/// A Trainer's run with a save every 100 steps. Saves are counted from 1.
struct Experiment {
    int saves = 5;
    /// The save with the highest `eval_f1`, which is 0.9.
    int best = 1;
    /// The first save with NaN in its weights, or 0.
    int nan_from = 0;
};

inline void write_experiment(const std::string& folder, const Experiment& experiment) {
    put_run(folder, [&experiment](const Scratch& run) {
        std::string log;
        for (int save = 1; save <= experiment.saves; ++save) {
            const std::string name = fmt::format("checkpoint-{}00/", save);
            pt::Weights weights = pt::weights_in_training({"dense.weight"}, save);
            if (experiment.nan_from > 0 && save >= experiment.nan_from) {
                weights[0].values[0] = NAN;
            }
            log += fmt::format(R"({}{{"loss": {}, "eval_f1": {}, "step": {}00}})", save > 1 ? "," : "",
                               4.0 / save, save == experiment.best ? 0.9 : 0.5, save);
            run.write(name + "model.safetensors", pt::safetensors(weights));
            run.write(name + "trainer_state.json",
                      fmt::format(R"({{"global_step": {}00, "log_history": [{}]}})", save, log));
        }
        age(run.root());
    });
}

}  // namespace ckptscope::test
