#include "tests/support/simulated_run.h"

#include <fmt/format.h>

#include <random>

#include "tests/support/runs.h"

namespace ckptscope::test {

void SimulatedRun::write(const Scratch& folder) const {
    constexpr std::size_t kSlice = 64;
    pt::Weights weights = {pt::filled("embed.weight", {32, 8}, 0)};
    for (int layer = 0; layer < 4; ++layer) {
        weights.push_back(pt::filled(fmt::format("layers.{}.attn.weight", layer), {16, 8}, 0));
        weights.push_back(pt::filled(fmt::format("layers.{}.mlp.weight", layer), {8, 16}, 0));
        weights.push_back(pt::filled(fmt::format("layers.{}.moe.experts", layer), {4, 8, 8}, 0));
        weights.push_back(pt::filled(fmt::format("layers.{}.norm.weight", layer), {8}, 0));
    }
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> noise(-1, 1);
    for (int step = 0; step <= saves.back(); ++step) {
        for (Floats& weight : weights) {
            const double factor = scale(weight.name, step);
            double size = 1;
            for (std::size_t index = 0; index < weight.values.size(); ++index) {
                if (step > 0 && index % kSlice == 0) {
                    size = 0.005 * rate(weight.shape.size() == 3
                                            ? fmt::format("{}[{}]", weight.name, index / kSlice)
                                            : weight.name,
                                        step);
                }
                weight.values[index] =
                    static_cast<float>((weight.values[index] * factor) + (size * noise(random)));
            }
        }
        if (std::ranges::count(saves, step) > 0) {
            pt::Storages storages;
            const std::string model = pt::pickled_weights(weights, storages);
            const std::string state =
                pt::pickled_weights({pt::filled("step", {}, static_cast<float>(optimizer_step(step))),
                                     pt::filled("exp_avg", {32, 8}, 1), pt::filled("exp_avg_sq", {32, 8}, 4)},
                                    storages);
            const std::string optimizer =
                pickled_dict({{"state", "}(" + pt::number(0) + state + "u"},
                              {"param_groups", pt::list({pickled_dict({{"params", pt::list({pt::number(0)})},
                                                                       {"lr", pt::number(stored_rate)}})})}});
            folder.write(fmt::format("step_{}.pt", step),
                         pt::torch_zip(pickled_dict({{"model", model},
                                                     {"optimizer", optimizer},
                                                     {"step", pt::number(static_cast<std::uint64_t>(step))}}),
                                       storages));
        }
    }
    age(folder.root());
}

}  // namespace ckptscope::test
