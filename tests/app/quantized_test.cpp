#include <gmock/gmock.h>

#include "core/model/source/variable_reader.h"
#include "tests/app/change_fixture.h"
#include "tests/support/builders.h"
#include "tests/support/quantized_files.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class QuantizedWeights : public ChangeTest {
protected:
    /// A model folder, with a plain bias.
    std::string model(const std::string& name, QuantizedSample sample) const {
        sample.tensors.push_back({"fc.bias", "F32", {1}, packed<float>({1})});
        run.write(name + "/model.safetensors", safetensors_with(sample.tensors));
        run.write(name + "/config.json",
                  fmt::format(R"({{"quantization_config": {}, "limit": Infinity, "dtype": "float16"}})",
                              sample.config));
        age(run.root());
        return run / name;
    }

    static std::map<std::string, QuantizedSample> samples(unsigned seed) {
        return {{"FP8 blocks", fp8_sample(seed)},
                {"INT4 groups", int4_sample(seed)},
                {"MXFP4", mxfp4_sample(seed)},
                {"NF4", nf4_sample(seed)},
                {"GPTQ 2-bit", gptq_sample(2, false, {32, 64}, seed)},
                {"GPTQ 3-bit", gptq_sample(3, false, {32, 64}, seed)},
                {"GPTQ 4-bit", gptq_sample(4, true, {32, 64}, seed)},
                {"GPTQ 8-bit", gptq_sample(8, false, {32, 64}, seed)},
                {"AWQ 4-bit", awq_sample({16, 64}, seed)}};
    }
};

TEST_F(QuantizedWeights, ReadAsTheirRealValuesFromAnyPosition) {
    for (const auto& [name, sample] : samples(0)) {
        SCOPED_TRACE(name);
        const std::string path = model(name, sample);
        const nlohmann::json listed = cli({"ls", path, "--json"}).parsed()["variables"];
        ASSERT_EQ(listed.size(), 2);
        EXPECT_EQ(listed[1]["encoding"], name);
        EXPECT_EQ(listed[1]["dtype"], "float32");
        EXPECT_EQ(listed[1]["shape"], sample.shape);
        const Checkpoint checkpoint = open(path);
        EXPECT_EQ(numbers(checkpoint.variables[1]), sample.values);
        ReadContext context(unwatched);
        for (std::size_t at = 0; at < sample.values.size(); at += 7) {
            const Box cell{.start = unflatten(at, sample.shape), .shape = Shape(sample.shape.size(), 1)};
            ASSERT_EQ(read_box(checkpoint.variables[1], cell, context).number(0), sample.values[at]) << at;
        }
        EXPECT_EQ(cli({"ls", path, "--stored", "--json"}).parsed()["variables"].size(),
                  sample.tensors.size() + 1);
        EXPECT_EQ(cli({"dump", path, sample.tensors[0].name, "--stored", "--raw"}).out,
                  sample.tensors[0].bytes);
    }
}

TEST_F(QuantizedWeights, ShowTheirStoredSize) {
    const nlohmann::json weight = cli({"ls", model("m", awq_sample()), "--json"}).parsed()["variables"][1];
    EXPECT_EQ(weight["bytes"], 512 + 16 + 128);
    EXPECT_EQ(weight["bits_per_weight"], 5.125);
    EXPECT_THAT(cli({"dump", run / "m", "fc.qweight"}).err, HasSubstr("--stored"));
}

TEST_F(QuantizedWeights, AWideWeightIsReadInSeveralTiles) {
    for (const QuantizedSample& sample : {gptq_sample(3, false, {160, 32'768}), awq_sample({104, 32'768})}) {
        EXPECT_TRUE(values(model("m", sample), "fc.weight") == sample.values);
    }
}

TEST_F(QuantizedWeights, ARestoreCopiesTheBlocksWithTheirScales) {
    const std::map others = samples(1);
    for (const auto& [name, sample] : samples(0)) {
        SCOPED_TRACE(name);
        change({"restore", model("a" + name, sample), "--from", model("b" + name, others.at(name)), "--match",
                "fc.weight", "--out", out / name});
        EXPECT_EQ(values(out / name, "fc.weight"), others.at(name).values);
        for (const RawTensor& tensor : others.at(name).tensors) {
            EXPECT_EQ(cli({"dump", out / name, tensor.name, "--stored", "--raw"}).out, tensor.bytes);
        }
    }
}

TEST_F(QuantizedWeights, AreWrittenOnlyBesideTheirConfig) {
    const std::string base = model("a", fp8_sample(0));
    const std::string file = out / "model.safetensors";
    EXPECT_THAT(refusal({"save", base, "--out", file}), HasSubstr("the config that says how"));
    out.write("config.json", R"({"quantization_config": {"quant_method": "awq"}})");
    EXPECT_THAT(refusal({"save", base, "--out", file}), HasSubstr("the config that says how"));
    out.write("config.json", read_file(base + "/config.json"));
    change({"save", base, "--out", file});
    EXPECT_EQ(values(file, "fc.weight"), fp8_sample(0).values);
}

TEST_F(QuantizedWeights, ACastDequantizesAndMendsTheConfig) {
    for (const auto& [name, sample] : samples(0)) {
        SCOPED_TRACE(name);
        run.write(name + "/quantize_config.json", "{}");
        change({"save", model(name, sample), "--cast", "float32", "--out", out / name});
        EXPECT_THAT(names(open(out / name)), testing::ElementsAre("fc.bias", "fc.weight"));
        EXPECT_EQ(values(out / name, "fc.weight"), sample.values);
        EXPECT_EQ(read_file(out / (name + "/config.json")), R"({ "limit": Infinity, "dtype": "float32"})");
        EXPECT_FALSE(std::filesystem::exists(out / (name + "/quantize_config.json")));
        EXPECT_EQ(cli({"diff", run / name, out / name}).status, 0);
    }
    EXPECT_THAT(refusal({"save", run / "NF4", "--cast", "float16", "--in-place"}),
                HasSubstr("config.json would still"));
}

TEST_F(QuantizedWeights, TheScaleOfTheInputsFollowsItsWeight) {
    const auto with_input_scale = [](unsigned seed) {
        QuantizedSample sample = fp8_sample(seed);
        sample.tensors.push_back({"fc.input_scale", "F32", {}, packed<float>({static_cast<float>(seed)})});
        return sample;
    };
    const std::string base = model("a", with_input_scale(1));
    change({"restore", base, "--from", model("b", with_input_scale(2)), "--match", "fc.weight", "--out",
            out / "restored"});
    EXPECT_THAT(values(out / "restored", "fc.input_scale"), testing::ElementsAre(2));
    change({"save", base, "--cast", "bfloat16", "--out", out / "cast"});
    EXPECT_THAT(names(open(out / "cast")), testing::ElementsAre("fc.bias", "fc.weight"));
}

TEST_F(QuantizedWeights, NothingIsQuantizedAgain) {
    const std::string base = model("a", gptq_sample(4));
    change({"save", base, "--cast", "float32", "--out", run / "plain"});
    const std::string other = model("b", gptq_sample(4, false, {32, 64}, 1));
    const auto restoring = [&](const std::string& source) {
        return refusal({"restore", base, "--from", source, "--match", "fc.weight", "--out", out / "m"});
    };
    EXPECT_THAT(restoring(run / "plain"), AllOf(HasSubstr("GPTQ 4-bit"), HasSubstr("does not quantize")));
    EXPECT_THAT(restoring(model("v2", gptq_sample(4, true))), HasSubstr("gptq_v2"));
    EXPECT_THAT(refusal({"restore", base, "--from", other, "--match", "fc.weight", "--rows", "1", "--out",
                         out / "m"}),
                HasSubstr("quantized"));
    EXPECT_THAT(refusal({"save", base, "--average-with", other, "--out", out / "m"}), HasSubstr("--cast"));

    change({"restore", run / "plain", "--from", other, "--match", "fc.weight", "--out", out / "real"});
    EXPECT_EQ(values(out / "real", "fc.weight"), values(other, "fc.weight"));
}

TEST_F(QuantizedWeights, ARenameTakesTheScalesAlong) {
    const QuantizedSample sample = gptq_sample(4);
    change({"save", model("a", sample), "--rename", "fc=head", "--out", out / "m"});
    EXPECT_EQ(values(out / "m", "head.weight"), sample.values);
    EXPECT_THAT(refusal({"save", run / "a", "--rename", "fc.weight=w", "--out", out / "n"}),
                HasSubstr("must end in \"weight\""));
}

TEST_F(QuantizedWeights, WhatCannotBeDecodedIsListedCopiedAndUnknown) {
    QuantizedSample marlin = gptq_sample(4);
    marlin.config = R"({"quant_method": "gptq", "checkpoint_format": "marlin"})";
    EXPECT_THAT(cli({"ls", model("marlin", marlin)}).out,
                AllOf(HasSubstr("marlin format"), HasSubstr("fc.qweight"), HasSubstr("packed")));
    EXPECT_THAT(cli({"check", run / "marlin"}).out, HasSubstr("cannot decode"));
    change({"save", run / "marlin", "--out", out / "copy"});
    EXPECT_EQ(read_file(out / "copy/model.safetensors"), read_file(run / "marlin/model.safetensors"));

    // Without the config, the size of the blocks would be a guess.
    const std::string alone = out.write("alone/fp8.safetensors", safetensors_with(fp8_sample().tensors));
    EXPECT_THAT(cli({"ls", alone}).out, HasSubstr("size of the blocks"));
    EXPECT_EQ(cli({"diff", model("fp8", fp8_sample()), alone, "--match", "fc.weight", "--json"})
                  .parsed()["variables"][0]["status"],
              "unreadable");
}

TEST_F(QuantizedWeights, AChangedConfigIsNotAnsweredFromTheCache) {
    const auto mean = [this] { return cli({"stats", run / "m", "--json"}).parsed()["variables"][1]["mean"]; };
    model("m", fp8_sample());
    const nlohmann::json before = mean();
    run.write("m/config.json", R"({"quantization_config": {"weight_block_size": [3, 4]}})");
    EXPECT_NE(mean(), before);
}

TEST_F(QuantizedWeights, DamageNamesTheWeight) {
    QuantizedSample sample = gptq_sample(4);
    sample.tensors[3].bytes[0] = 9;
    EXPECT_THAT(cli({"verify", model("groups", sample)}).out,
                HasSubstr("fc.weight: its g_idx names group 9 of 2"));
    model("cut", gptq_sample(4));
    run.truncate("cut/model.safetensors", read_file(run / "cut/model.safetensors").size() - 10);
    EXPECT_THAT(cli({"verify", run / "cut"}).out, HasSubstr("fc.weight: "));
}

}  // namespace
}  // namespace ckptscope::test
