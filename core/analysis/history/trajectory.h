#pragma once

#include <functional>
#include <map>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// How the weights move over a sequence of saves, judged by a sample of each weight. A save that cannot be
/// read, or has no finite value, is no evidence either way.
class Trajectory {
public:
    /// The first values of each weight, by its name.
    using Sample = std::map<std::string, std::vector<double>>;

    /// `job` must outlive the trajectory.
    Trajectory(std::size_t count, std::function<Checkpoint(std::size_t)> open, JobContext& job)
        : count_(count), open_(std::move(open)), job_(&job) {}

    /// Whether the weights move on from save to save, as in one training. This needs three saves.
    bool is_steady();
    /// Whether the first three saves are clearly about equally far apart, as seeds tuned from one model are.
    bool starts_equidistant();
    /// Whether a save and the next are as unlike as two random initialisations. False if too few values vary.
    bool is_unrelated_to_next(std::size_t index);
    /// The squared distance from a save to the next, or NaN. It frees the samples up to `index`.
    double advance(std::size_t index);

private:
    const Sample& sample(std::size_t index);
    bool is_steady_over(std::vector<std::size_t> saves);

    std::size_t count_;
    std::function<Checkpoint(std::size_t)> open_;
    JobContext* job_;
    std::map<std::size_t, Sample> samples_;
};

}  // namespace ckptscope
