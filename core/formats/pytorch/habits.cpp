#include "core/formats/pytorch/habits.h"

#include <re2/re2.h>

#include "core/formats/numpy/npz_format.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/formats/tensorflow/event_log.h"

namespace ckptscope::pytorch {
namespace {

/// Deleting all but the last of these would leave no whole save.
bool numbers_parts(std::string_view name) {
    static const RE2 part(
        R"((?i)\d-of-\d|rank(?:[^a-z]|s)|shard|part[_-]?\d|layer[_-]?\d|rng_state|random_states)",
        RE2::Latin1);
    return RE2::PartialMatch(name, part);
}

Habits completed(Habits habits) {
    habits.is_recognised_strictly = true;
    habits.is_no_save = numbers_parts;
    habits.is_cut = is_cut_short;
    habits.read_scalars = tensorflow::read_event_scalars;
    return habits;
}

}  // namespace

std::vector<Habits> habits() {
    return {completed({.format = std::make_shared<WeightsFormat>(Encoding::Torch),
                       .framework = "PyTorch",
                       .library = "PyTorch",
                       .suffixes = {".pt", ".pth", ".bin", ".ckpt", ".pkl", ".tar"},
                       .first_name = "step_0.pt",
                       .loader = "torch.load",
                       .has_counter = true}),
            completed({.format = std::make_shared<WeightsFormat>(Encoding::Safetensors),
                       .framework = "safetensors",
                       .library = "PyTorch",
                       .suffixes = {kSafetensorsSuffix},
                       .first_name = "step_0.safetensors",
                       .loader = "safetensors.torch.load_file"}),
            completed({.format = std::make_shared<numpy::NpzFormat>(),
                       .framework = "NumPy",
                       .library = "NumPy",
                       .suffixes = {".npz"},
                       .first_name = "step_0.npz",
                       .loader = "numpy.load"})};
}

}  // namespace ckptscope::pytorch
