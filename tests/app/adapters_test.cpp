#include "tests/app/change_fixture.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Adapters : public ChangeTest {
protected:
    void SetUp() override {
        run.write("base/model.safetensors",
                  pt::safetensors({{"fc.bias", {2}, {7, 8}}, {"fc.weight", {2, 3}, {1, 1, 1, 1, 1, 1}}}));
        write_adapter(R"("r": 1, "lora_alpha": 2)");
    }

    void write_adapter(const std::string& settings) const {
        run.write("lora/adapter_config.json", R"({"peft_type": "LORA", )" + settings + "}");
        run.write("lora/adapter_model.safetensors", pt::safetensors(tensors));
    }

    std::vector<std::string> merging(const std::string& name = "merged") const {
        return {"save", run / "base", "--adapter", run / "lora", "--out", out / name};
    }

    std::vector<Floats> tensors = {{"base_model.model.fc.lora_A.weight", {1, 3}, {1, 2, 3}},
                                   {"base_model.model.fc.lora_B.weight", {2, 1}, {1, -10}}};
};

TEST_F(Adapters, TheFirstPatternInTheFileGivesTheScale) {
    change(merging());
    EXPECT_THAT(values(out / "merged", "fc.weight"), ElementsAre(3, 5, 7, -19, -39, -59));
    write_adapter(R"("r": 8, "rank_pattern": {"fc": 1}, "alpha_pattern": {"f.": 1, "^fc": 5, "c": 7})");
    change(merging("again"));
    EXPECT_THAT(values(out / "again", "fc.weight"), ElementsAre(2, 3, 4, -9, -19, -29));
}

TEST_F(Adapters, AComparisonShowsTheMergedModelAndFollowsAnEditedConfig) {
    const auto largest_change = [&](const std::string& a, const std::string& b) {
        age(run.root());
        const nlohmann::json rows = cli({"diff", run / a, run / b, "--json"}).parsed()["variables"];
        EXPECT_EQ(rows.size(), 2);
        EXPECT_EQ(rows[0]["status"], "same");
        return rows[1]["max_abs"];
    };
    EXPECT_EQ(largest_change("base", "lora"), 60);
    EXPECT_EQ(largest_change("lora", "base"), 60);
    run.write("lora/adapter_config.json", R"({"peft_type": "LORA", "r": 1, "lora_alpha": 1})");
    EXPECT_EQ(cli({"diff", run / "base", run / "lora", "--json"}).parsed()["variables"][1]["max_abs"], 30);
}

TEST_F(Adapters, AWeightThatIsLargerThanOneBlockOfTheSum) {
    constexpr std::size_t kRows = 2'200'000;
    run.write("base/model.safetensors",
              pt::safetensors({{"fc.weight", {1, kRows}, std::vector<float>(kRows, 1)}}));
    tensors = {{"base_model.model.fc.lora_A.weight", {1, kRows}, counting(kRows)},
               {"base_model.model.fc.lora_B.weight", {1, 1}, {0.5}}};
    write_adapter(R"("r": 1, "lora_alpha": 2)");
    change(merging());
    std::vector<double> wanted(kRows);
    std::iota(wanted.begin(), wanted.end(), 1.0);
    EXPECT_TRUE(values(out / "merged", "fc.weight") == wanted);
}

TEST_F(Adapters, WhatDoesNotFitIsRefusedWithItsCause) {
    write_adapter(R"("r": 2)");
    EXPECT_THAT(refusal(merging()), HasSubstr("does not fit the rank 2"));
    write_adapter(R"("r": "1")");
    EXPECT_THAT(refusal(merging()), HasSubstr("adapter_config.json: its r is not a number"));
    write_adapter(R"("r": 1, "use_dora": true)");
    EXPECT_THAT(refusal(merging()), HasSubstr("not those that its config asks for"));
    tensors[0] = {"base_model.model.fc.lora_A.weight", {1, 2}, {1, 2}};
    write_adapter(R"("r": 1, "base_model_name_or_path": "big")");
    EXPECT_THAT(refusal(merging()), HasSubstr("this is 2 × 3 in model.safetensors. It was trained on big."));
    tensors[0] = {"base_model.model.fc.lora_A.weight", {1, 3}, {1, kNaN, 3}};
    write_adapter(R"("r": 1)");
    EXPECT_THAT(refusal(merging()), HasSubstr("it holds NaN or Inf"));
    run.remove("lora/adapter_config.json");
    EXPECT_THAT(refusal(merging()), HasSubstr("its adapter_config.json is missing"));
    EXPECT_THAT(refusal({"save", run / "lora", "--adapter", run / "base", "--out", out / "x"}),
                HasSubstr("this is an adapter"));
}

TEST_F(Adapters, ASumThatOverflowsIsNotWritten) {
    change({"save", run / "base", "--cast", "float16", "--out", run / "half"});
    write_adapter(R"("r": 1, "lora_alpha": 3000)");
    EXPECT_THAT(refusal({"save", run / "half", "--adapter", run / "lora", "--out", out / "merged"}),
                HasSubstr("which overflows float16"));
}

TEST_F(Adapters, ANewHeadIsComparedButNotMerged) {
    tensors.push_back({"base_model.model.score.weight", {1, 2}, {1, 2}});
    write_adapter(R"("r": 1, "modules_to_save": ["score"])");
    EXPECT_THAT(refusal(merging()), HasSubstr("score.weight: it adds this variable"));
    EXPECT_EQ(cli({"diff", run / "base", run / "lora", "--json"}).parsed()["variables"][2]["status"],
              "added");
}

TEST_F(Adapters, NaNInOneFactorRestoresBothWhole) {
    run.write("old/adapter_model.safetensors", pt::safetensors(tensors));
    tensors[0].values = {4, 5, 6};
    tensors[1].values = {kNaN, 9};
    write_adapter(R"("r": 1)");
    std::vector<std::string> words = {"restore",   run / "lora", "--from",   run / "old", "--out",
                                      out / "new", "--match",    "*lora_B*", "--rows",    "0"};
    EXPECT_THAT(refusal(words), HasSubstr("restored whole"));
    words.back() = "nonfinite";
    change(words);
    EXPECT_THAT(values(out / "new", tensors[0].name), ElementsAre(1, 2, 3));
    EXPECT_THAT(values(out / "new", tensors[1].name), ElementsAre(1, -10));
}

}  // namespace
}  // namespace ckptscope::test
