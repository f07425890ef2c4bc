#include "tests/support/optimizers.h"

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "tests/support/runs.h"

namespace ckptscope::test::pt {
namespace {

/// Values around 0 that are the same for one seed on any system.
std::vector<float> values_from(const std::string& seed, std::uint64_t count) {
    std::seed_seq sequence(seed.begin(), seed.end());
    std::mt19937 random(sequence);
    std::vector<float> values(count);
    std::ranges::generate(values, [&random] { return (static_cast<float>(random()) * 0x1p-32F) - 0.5F; });
    return values;
}

/// Each is `along` times its own way, and as much again of what `noise` seeds.
Weights along_their_ways(const std::vector<std::string>& names, float along, const std::string& noise,
                         std::uint64_t width) {
    Weights weights;
    for (const std::string& name : names) {
        std::vector<float> values = values_from(name, width * width);
        std::ranges::transform(values, values_from(name + noise, values.size()), values.begin(),
                               [along](float way, float other) { return (along * way) + other; });
        weights.push_back({name, {width, width}, std::move(values)});
    }
    return weights;
}

std::string stored_tensor(const Floats& floats, Storages& storages) {
    const std::string key = std::to_string(storages.size());
    storages[key] = floats.values;
    const Shape& shape = floats.shape;
    Index strides(shape.size());
    std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::uint64_t{1}, std::multiplies());
    return tensor(key, floats.values.size(), shape, strides);
}

}  // namespace

Weights weights_in_training(const std::vector<std::string>& names, int step, std::uint64_t width) {
    return along_their_ways(names, static_cast<float>(step), " at first", width);
}

Weights moments_in_training(const std::vector<std::string>& names, int step, std::uint64_t width) {
    return along_their_ways(names, -1, fmt::format(" at {}", step), width);
}

Floats filled(std::string name, const Shape& shape, float value) {
    return {std::move(name), shape, std::vector<float>(element_count(shape), value)};
}

std::string pickled_weights(const Weights& weights, Storages& storages) {
    Pairs entries;
    for (const Floats& weight : weights) {
        entries.emplace_back(weight.name, stored_tensor(weight, storages));
    }
    return pickled_dict(entries);
}

std::string pickled_adam(const std::vector<Weights>& groups, Storages& storages, float square) {
    std::string state;
    std::vector<std::string> settings;
    std::uint64_t position = 0;
    for (const Weights& group : groups) {
        std::vector<std::string> keys;
        for (const Floats& moment : group) {
            state += keys.emplace_back(number(position++));
            state += pickled_weights(
                {{"exp_avg", moment.shape, moment.values}, filled("exp_avg_sq", moment.shape, square)},
                storages);
        }
        settings.push_back(pickled_dict({{"params", list(keys)}}));
    }
    return pickled_dict({{"state", "}(" + state + "u"}, {"param_groups", list(settings)}});
}

std::string adam_file(const std::vector<Weights>& groups) {
    Storages storages;
    const std::string optimizer = pickled_adam(groups, storages);
    return torch_zip(optimizer, storages);
}

std::string training_file(const Weights& weights, const std::vector<Weights>& groups, float square) {
    Storages storages;
    const std::string model = pickled_weights(weights, storages);
    const std::string optimizer = pickled_adam(groups, storages, square);
    return torch_zip(pickled_dict({{"model", model}, {"optimizer", optimizer}}), storages);
}

std::string write_whole_save(const Scratch& run, int step, const Weights& weights,
                             const std::vector<Weights>& groups) {
    const std::string folder = fmt::format("checkpoint-{}", step);
    run.write(folder + "/model.safetensors", safetensors(weights));
    run.write(folder + "/optimizer.pt", adam_file(groups));
    run.write(folder + "/rng_state.pth", torch_dict({filled("cpu", {2}, static_cast<float>(step))}));
    run.write(folder + "/scheduler.pt", torch_zip(pickled_dict({{"last_epoch", number(7)}})));
    run.write(folder + "/training_args.bin",
              torch_zip(object("transformers", "TrainingArguments", {{"seed", number(42)}})));
    run.write(folder + "/trainer_state.json", fmt::format(R"({{"global_step": {}}})", step));
    age(run.root());
    return run / folder;
}

}  // namespace ckptscope::test::pt
