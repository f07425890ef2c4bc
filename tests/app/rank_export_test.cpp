#include <sha256.h>

#include "tests/app/rank_jobs.h"

namespace ckptscope::test::sharded {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using Optimizer = MegatronJob::Optimizer;

class RankExport : public RankChange {
protected:
    Contents merged(const RankJob& job, const std::vector<std::string>& options = {}) const {
        std::vector<std::string> arguments = {
            "save",     write_tree(run, job.save(1), job.files(job.model(1))),
            "--format", "safetensors",
            "--out",    out / "model"};
        arguments.insert(arguments.end(), options.begin(), options.end());
        std::filesystem::remove_all(out / "model");
        change(arguments);
        run.remove(job.save(1));
        return contents_of(open(out / "model"));
    }

    /// A tied name is stored once. DeepSpeed's frozen weights exist only in 16 bits.
    static Contents weights_of(const Model& model, DType dtype) {
        Contents contents;
        for (const Weight& weight : model.weights) {
            contents[weight.name] = dtype == DType::BFloat16 || weight.kind == Weight::Kind::Frozen
                                        ? described(DType::BFloat16, weight.shape, weight.copy)
                                        : described(DType::Float32, weight.shape, weight.master);
        }
        return contents;
    }

    /// Whether the merge repeats a tied weight is left open, but a repeat must be exact.
    static Contents without_alias(Contents contents, const Model& model) {
        for (const Weight& weight : model.weights) {
            if (contents.contains(weight.alias) && contents[weight.alias] == contents[weight.name]) {
                contents.erase(weight.alias);
            }
        }
        return contents;
    }
};

TEST_F(RankExport, MergingGivesTheWeightsAlone) {
    for (const auto& [job, dtype] : {std::pair(zero_job("Zero2", {2, 7}), DType::Float32),
                                     {zero_job("Zero3", {3, 5}), DType::Float32},
                                     {pipeline_job(), DType::Float32},
                                     {universal_job(3), DType::Float32},
                                     {trainer_job(2), DType::Float32},
                                     {lightning_job(), DType::Float32},
                                     {megatron_job("Megatron", {3, 2, {1, 1}}), DType::BFloat16},
                                     {torch_dist_job("Buckets", Optimizer::Buckets), DType::BFloat16},
                                     {verl_job("Verl", {{2, 3}, {"Replicate", "Shard"}}), DType::Float32}}) {
        const Model model = job.model(1);
        EXPECT_EQ(differences(without_alias(merged(job), model), weights_of(model, dtype)), "") << job.name;
        EXPECT_EQ(differences(without_alias(merged(job, {"--cast", "bfloat16"}), model),
                              weights_of(model, DType::BFloat16)),
                  "")
            << job.name;
    }
}

TEST_F(RankExport, WithoutAConfigThatTiesThemBothNamesAreMerged) {
    const Contents contents = merged(zero_job("", {3}));
    EXPECT_TRUE(contents.contains("head.weight"));
    EXPECT_TRUE(contents.contains("embed.weight"));
}

TEST_F(RankExport, TheConfigComesAlongAndTheTrainersStateDoesNot) {
    for (const auto& [job, config] : {std::pair(trainer_job(2), "config.json"),
                                      {trainer_job(3), "config.json"},
                                      {verl_job("Verl", {}), "actor/huggingface/config.json"}}) {
        merged(job);
        const Tree files = tree_of(out / "model");
        ASSERT_THAT(files, ElementsAre(Key("config.json"), Key("model.safetensors"))) << job.name;
        EXPECT_EQ(files.at("config.json"), job.files(job.model(1)).at(config));
    }
}

TEST_F(RankExport, UnderPeftTheAdapterIsMergedWithItsOwnNames) {
    const std::vector<Weight> weights = peft_model(1).weights;
    const auto master = [&weights](std::size_t index) {
        return described(DType::Float32, weights[index].shape, weights[index].master);
    };
    EXPECT_EQ(differences(merged(peft_job()), {{"base_model.model.q.lora_A.weight", master(1)},
                                               {"base_model.model.q.lora_B.weight", master(2)},
                                               {"base_model.model.score.weight", master(3)}}),
              "");
    EXPECT_THAT(tree_of(out / "model"),
                ElementsAre(Key("adapter_config.json"), Key("adapter_model.safetensors")));
}

TEST_F(RankExport, MergingASaveWithALostRankIsRefused) {
    const std::string path = write(zero_job("", {3}), zero_model(1));
    run.remove("global_step1/" + optimizer_states(1));
    EXPECT_THAT(refusal({"save", path, "--format", "safetensors", "--out", out / "model"}),
                HasSubstr(optimizer_states(1)));
}

TEST_F(RankExport, StrippingLeavesTheRanksFilesWithoutTheOptimizer) {
    const auto torch_dist = [](Optimizer optimizer) {
        const pt::Pairs same = {{"use_distributed_optimizer", boolean(true)}};
        return megatron_job(
            "", {.tensor_ranks = 2, .optimizer = optimizer, .has_common_file = false, .more_arguments = same},
            &MegatronJob::torch_dist);
    };
    for (const auto& [job, stripped] :
         {std::pair(
              megatron_job("", {2, 2, {1, 1}}),
              megatron_job("",
                           {.tensor_ranks = 2, .stages = 2, .chunks = {1, 1}, .optimizer = Optimizer::None})),
          {torch_dist(Optimizer::FlattenedRanges), torch_dist(Optimizer::None)},
          {torch_dist(Optimizer::Buckets), torch_dist(Optimizer::None)},
          {verl_job("", {}), verl_job("", {.has_optimizer = false})}}) {
        const Scratch folder;
        const std::string path = write_tree(folder, job.save(1), job.files(job.model(1)));
        EXPECT_THAT(change({"save", path, "--strip-optimizer", "--out", folder / "new"}),
                    HasSubstr(job.table == kWords ? "--no-load-optim" : "load_contents"));
        expect_save(folder / "new", stripped.files(job.model(1)));
    }
}

TEST_F(RankExport, StrippingDeepSpeedMergesItsMastersAndIsRefusedInItsRun) {
    const std::string path = write(zero_job("", {3}), zero_model(1));
    EXPECT_THAT(refusal({"save", path, "--strip-optimizer", "--in-place"}), HasSubstr("--out"));
    EXPECT_THAT(refusal({"save", path, "--strip-optimizer", "--into", run.root()}), HasSubstr("safetensors"));
    change({"save", path, "--strip-optimizer", "--out", out / "model"});
    EXPECT_EQ(differences(without_alias(contents_of(open(out / "model")), zero_model(1)),
                          weights_of(zero_model(1), DType::Float32)),
              "");
}

TEST_F(RankExport, TheRanksFilesTakeNoOtherNamesOrDtypes) {
    const std::string path = write(zero_job("", {}), zero_model(1));
    for (const auto& [option, value] : {std::pair("--cast", "float16"),
                                        {"--rename", "up=upper"},
                                        {"--exclude", "gain"},
                                        {"--shards", "2"}}) {
        EXPECT_THAT(refusal({"save", path, option, value, "--in-place"}), HasSubstr("safetensors")) << option;
    }
}

/// As Megatron lists them.
nlohmann::json digests_of(const Tree& files) {
    nlohmann::json record = {{"algorithm", "sha256"}};
    for (const auto& [name, bytes] : files) {
        if (std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{}; name != "integrity.json") {
            record["files"][name] =
                SHA256Data(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), digest.data());
        }
    }
    return record;
}

TEST_F(RankExport, IntegrityJsonIsRenewed) {
    ASSERT_EQ(digests_of({{"a", "abc"}})["files"]["a"],
              "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    RankJob job = torch_dist_job("", Optimizer::FlattenedRanges);
    job.files = [plain = job.files](const Model& model) {
        Tree files = plain(model);
        const std::string record = digests_of(files).dump();
        files["integrity.json"] = record;
        return files;
    };
    const std::string from = write(job, gpt_model(1));
    const std::string path = write(job, gpt_model(2));
    change({"restore", path, "--from", from, "--match", kWords, "--into", run.root()});
    change({"save", path, "--strip-optimizer", "--out", out / "stripped"});
    change({"save", path, "--out", out / "copy"});
    for (const std::string& folder : {run / "iter_0000003", out / "stripped", out / "copy"}) {
        EXPECT_EQ(nlohmann::json::parse(read_file(folder + "/integrity.json")), digests_of(tree_of(folder)))
            << folder;
    }
    run.write("iter_0000002/integrity.json", R"({"algorithm": "md5", "files": {}})");
    EXPECT_THAT(refusal({"restore", path, "--from", from, "--match", kWords, "--out", out / "new"}),
                HasSubstr("integrity.json"));
}

}  // namespace
}  // namespace ckptscope::test::sharded
