#include "tests/app/large_saves.h"

#include <gmock/gmock.h>

#include "tests/app/rank_jobs.h"

namespace ckptscope::test {
namespace {

/// Sixteen matrices of 512 KiB, and `b`.
std::vector<Floats> large_weights(int step) {
    std::vector<Floats> weights = {{"b", {3}, {static_cast<float>(step), 1, 2}}};
    for (int layer = 0; layer < 16; ++layer) {
        Floats& weight =
            weights.emplace_back(Floats{fmt::format("w{}", layer), {256, 512}, counting(131'072)});
        weight.values[0] = static_cast<float>(step);
    }
    return weights;
}

LargeSave converted(const std::string& name, const std::string& format, const std::string& file,
                    int shards = 1) {
    return {name, [=](const Scratch& folder, int step) {
                const Scratch source;
                std::vector<std::string> words = {
                    "save",     source.write("m.npz", pt::npz(large_weights(step))),
                    "--format", format,
                    "--out",    folder / file,
                    "--yes"};
                if (shards > 1) {
                    words.insert(words.end(), {"--shards", std::to_string(shards)});
                }
                const Answer answer = cli(words);
                EXPECT_EQ(answer.status, 0) << answer.err;
                return folder / file;
            }};
}

std::string write_large_fluid(const Scratch& folder, int step) {
    const std::vector<Floats> weights = large_weights(step);
    for (const Floats& weight : weights) {
        folder.write("m/" + weight.name, fluid_tensor(weight));
    }
    folder.write("m/__model__", fluid_program(weights));
    return folder / "m";
}

LargeSave of_ranks(const sharded::RankJob& job, const std::string& small) {
    return {job.name,
            [job](const Scratch& folder, int step) {
                sharded::Model model = job.model(1);
                model[job.table].alias = "";
                Shape& table = model[job.table].shape;
                table[0] = 6 * (65'536 / table[1]);
                return sharded::write_tree(folder, job.save(1),
                                           job.files({static_cast<std::uint64_t>(step), model.weights}));
            },
            small};
}

}  // namespace

std::vector<LargeSave> large_saves() {
    using namespace sharded;  // NOLINT(google-build-using-namespace)
    const std::string norm = "decoder.final_layernorm.weight";
    return {converted("TensorFlowV2", "tf-v2", "model", 8),
            converted("TensorFlowV1", "tf-v1", "model"),
            converted("Safetensors", "safetensors", "m.safetensors"),
            converted("SafetensorsShards", "safetensors", "m", 8),
            converted("Torch", "torch", "m.pt"),
            converted("TorchShards", "torch", "m", 8),
            converted("Dcp", "torch-dcp", "m", 8),
            converted("Npz", "npz", "m.npz"),
            converted("MindSpore", "mindspore", "m.ckpt"),
            converted("PaddlePass", "paddle-pass", "pass-00001"),
            converted("PaddleTar", "paddle-tar", "m.tar"),
            converted("PaddlePickle", "paddle-pickle", "m.pdparams"),
            {"PaddleFluid", write_large_fluid},
            of_ranks(zero_job("Zero2", {.stage = 2}), "up.bias"),
            of_ranks(zero_job("Zero3", {.stage = 3}), "up.bias"),
            of_ranks(universal_job(2), "up.bias"),
            of_ranks(megatron_job("Megatron", {.tensor_ranks = 2}), norm),
            of_ranks(torch_dist_job("TorchDist", MegatronJob::Optimizer::Distributed), norm),
            of_ranks(verl_job("Verl", {}), "model.norm.weight")};
}

}  // namespace ckptscope::test
