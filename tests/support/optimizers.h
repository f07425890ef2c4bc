#pragma once

#include "tests/support/torch_files.h"

// Saves with the state of Adam, keyed by position as PyTorch keys it.
namespace ckptscope::test::pt {

using Weights = std::vector<Floats>;

/// Square matrices of these names, which move in a straight line from step to step, each its own way.
Weights weights_in_training(const std::vector<std::string>& names, int step, std::uint64_t width = 16);
/// For each of those, a first moment that points its way.
Weights moments_in_training(const std::vector<std::string>& names, int step, std::uint64_t width = 16);

Floats filled(std::string name, const Shape& shape, float value);

/// A pickled state dict, whose tensors are added to `storages`.
std::string pickled_weights(const Weights& weights, Storages& storages);
/// A pickled optimizer whose groups have these first moments. The second moments are all `square`.
std::string pickled_adam(const std::vector<Weights>& groups, Storages& storages, float square = 1);

/// A file of the optimizer alone.
std::string adam_file(const std::vector<Weights>& groups);
/// A file with `model` and `optimizer`.
std::string training_file(const Weights& weights, const std::vector<Weights>& groups, float square = 1);

/// `checkpoint-STEP` with all that a Trainer resumes from, written hours ago. Returns its path.
std::string write_whole_save(const Scratch& run, int step, const Weights& weights,
                             const std::vector<Weights>& groups);

}  // namespace ckptscope::test::pt
