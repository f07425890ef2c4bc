#pragma once

#include "core/model/results/comparison.h"

namespace ckptscope {

/// How two runs differ.
struct RunComparison {
    /// Two saves of the same step.
    struct Point {
        double position = 0;
        std::string save_a;
        std::string save_b;
        /// Over the parameters that both have, with equal shapes.
        TotalChange distance;
        std::size_t variables = 0;
    };

    /// A config entry or a hyperparameter. A side is nullopt if that run lacks it.
    struct Setting {
        /// Examples: "config.json:hidden_size", "training_args.bin:learning_rate"
        std::string name;
        std::optional<std::string> a;
        std::optional<std::string> b;
    };

    std::vector<Point> points;
    /// Only those that differ, in the saves of the last common step, or else in the newest saves.
    std::vector<Setting> settings;
    Findings findings;
};

}  // namespace ckptscope
