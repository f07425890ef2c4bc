#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <random>

#include "core/formats/gguf/ggml_types.h"
#include "tests/app/change_fixture.h"
#include "tests/support/builders.h"
#include "tests/support/quantized_files.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Gguf : public ChangeTest {
protected:
    std::string write(const std::string& name, const std::vector<std::string>& metadata,
                      const std::vector<gg::Tensor>& tensors) const {
        run.write(name, gg::file(metadata, tensors));
        age(run.root());
        return run / name;
    }

    /// Two heads of four rows, a norm and two experts, as a converter stores them.
    std::string converted(const std::string& architecture, const std::vector<float>& queries,
                          float norm) const {
        return write(architecture + ".gguf",
                     {gg::text("general.architecture", architecture),
                      gg::count(architecture + ".attention.head_count", 2)},
                     {gg::floats("blk.0.attn_q.weight", {8, 1}, queries),
                      gg::floats("blk.0.attn_norm.weight", {1}, {norm}),
                      gg::floats("blk.0.ffn_up_exps.weight", {2, 1, 2}, {1, 2, 3, 4})});
    }

    std::string source() const {
        return out.write(
            "hf.safetensors",
            pt::safetensors({{"model.layers.0.self_attn.q_proj.weight", {8, 1}, counting(8)},
                             {"model.layers.0.input_layernorm.weight", {1}, {0.25}},
                             {"model.layers.0.block_sparse_moe.experts.0.w3.weight", {1, 2}, {1, 2}},
                             {"model.layers.0.block_sparse_moe.experts.1.w3.weight", {1, 2}, {3, 4}}}));
    }
};

TEST_F(Gguf, EveryInstructionSetDecodesAlike) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test is to be repeatable
    for (std::uint32_t id = 0; id < 64; ++id) {
        const gguf::GgmlType* type = gguf::GgmlType::with_id(id);
        if (type == nullptr || type->block_values == 1 || !type->is_decoded()) {
            continue;
        }
        std::string blocks(40 * type->block_bytes, '\0');
        std::ranges::generate(blocks, [&random] { return static_cast<char>(random()); });
        std::set<std::vector<std::uint32_t>> results;
        for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
            hwy::SetSupportedTargetsForTest(target);
            std::vector<float> decoded(40 * type->block_values);
            gguf::decode_blocks(*type, bytes_of(blocks), decoded);
            hwy::SetSupportedTargetsForTest(0);
            std::vector<std::uint32_t> bits;
            std::ranges::transform(decoded, std::back_inserter(bits), [](float value) {
                return std::bit_cast<std::uint32_t>(std::isnan(value) ? NAN : value);
            });
            results.insert(bits);
        }
        EXPECT_EQ(results.size(), 1) << type->name;
    }
}

// The gguf package, which checks the other types, lacks these.
TEST_F(Gguf, DecodesTheNewestTypes) {
    const std::string path =
        write("m.gguf", {},
              {{"mxfp4", 39, {32}, "\x80\xF1" + std::string(15, '\x37')},
               {"nvfp4", 40, {64}, "\x38\x40\x7F\x01" + std::string(32, '\x93')},
               {"q1", 41, {128}, packed<std::uint16_t>({0x3800}) + std::string(16, '\5')}});
    const Checkpoint model = open(path);
    EXPECT_THAT(numbers(variable(model, "mxfp4"), "0:18:16"), ElementsAre(1, -12));
    EXPECT_THAT(numbers(variable(model, "nvfp4"), "::8"),
                ElementsAre(1.5, -0.5, 3, -1, 0, 0, 1.5 / 512, -0.5 / 512));
    EXPECT_THAT(numbers(variable(model, "q1"), ":4"), ElementsAre(0.5, -0.5, 0.5, -0.5));
}

TEST_F(Gguf, ReadsPartsOfBlocks) {
    const Checkpoint model = open(write("m.gguf", {}, {gg::q8("w", 3)}));
    EXPECT_THAT(numbers(model.variables[0], "1:, 30:"), ElementsAre(31, 31.5, 47, 47.5));
    EXPECT_EQ(model.variables[0].bits_per_weight(), 8.5);
}

TEST_F(Gguf, ATypeThatIsNotDecodedIsListedCopiedAndUnknown) {
    const std::vector<gg::Tensor> tensors = {
        {"new", 77, {2, 5}, std::string(64, 'x')}, gg::q8("w", 1), {"sums", 9, {32}, std::string(36, 'y')}};
    const std::string path = write("m.gguf", {}, tensors);
    EXPECT_THAT(cli({"ls", path}).out, AllOf(HasSubstr("ggml type 77"), HasSubstr("Q8_1")));
    EXPECT_THAT(cli({"check", path}).out, HasSubstr("cannot decode new and sums"));
    change({"save", path, "--exclude", "w", "--out", out / "m.gguf"});
    EXPECT_EQ(read_file(out / "m.gguf"), gg::file({}, {tensors[0], tensors[2]}));
    EXPECT_THAT(refusal({"save", path, "--cast", "float16", "--out", out / "n.gguf"}),
                HasSubstr("cannot decode"));
    EXPECT_EQ(cli({"diff", path, out / "m.gguf", "--exclude", "w"}).status, 0);
}

TEST_F(Gguf, BlocksLeaveTheFormatOnlyByACast) {
    const std::string path = write("m.gguf", {}, {gg::q8("w", 1)});
    EXPECT_THAT(refusal({"save", path, "--format", "safetensors", "--out", out / "m.safetensors"}),
                HasSubstr("--cast"));
    change({"save", path, "--format", "safetensors", "--cast", "float32", "--out", out / "m.safetensors"});
    EXPECT_EQ(values(out / "m.safetensors", "w"), values(path, "w"));
}

TEST_F(Gguf, IsComparedWithItsSourceByItsArchitecture) {
    const std::vector<float> interleaved = {0, 2, 1, 3, 4, 6, 5, 7};
    for (const std::string& path :
         {converted("llama", interleaved, 0.25), converted("qwen2", counting(8), 0.25),
          converted("gemma", counting(8), 1.25)}) {
        EXPECT_THAT(cli({"diff", source(), path}).out, HasSubstr("4 same")) << path;
        EXPECT_EQ(cli({"diff", path, source()}).status, 0) << path;
    }
    EXPECT_THAT(cli({"diff", source(), converted("novel", interleaved, 0.25)}).out,
                AllOf(HasSubstr("3 same"), HasSubstr("architecture \"novel\"")));
    EXPECT_THAT(refusal({"restore", run / "llama.gguf", "--from", source(), "--match", "*attn_q*", "--rename",
                         "model.layers.0.self_attn.q_proj=blk.0.attn_q", "--in-place"}),
                HasSubstr("arrange"));
}

TEST_F(Gguf, AnyFileOpensASplitModelAndALostOneIsNamed) {
    change({"save", write("m.gguf", {}, {gg::q8("a", 1), gg::q8("b", 1), gg::q8("c", 1)}), "--shards", "3",
            "--out", out / "s.gguf"});
    EXPECT_THAT(names(open(out / "s-00003-of-00003.gguf")), ElementsAre("a", "b", "c"));
    EXPECT_EQ(open(out.root()).name, "s-00001-of-00003.gguf");
    std::filesystem::rename(out / "s-00001-of-00003.gguf", run / "renamed.gguf");
    EXPECT_THAT(cli({"verify", out / "s-00002-of-00003.gguf"}).out,
                HasSubstr("error: s-00001-of-00003.gguf"));
    EXPECT_THAT(cli({"verify", run / "renamed.gguf"}).out, HasSubstr("file 1 of 3 of a split model"));
}

TEST_F(Gguf, WhatGgmlRefusesIsDamageAndOtherVersionsAreNamed) {
    const std::string sound = gg::file({}, {gg::q8("a", 1), gg::q8("b", 1)});
    const auto said = [this](const std::string& bytes) {
        const Answer answer = cli({"verify", run.write("m.gguf", bytes)});
        return answer.out + answer.err;
    };
    EXPECT_THAT(said(sound.substr(0, sound.size() - 1)), HasSubstr("within the padding"));
    EXPECT_THAT(said(gg::file({}, {gg::q8("a", 1), gg::q8("a", 1)})),
                HasSubstr("two tensors have this name"));
    EXPECT_THAT(said(std::string(sound).replace(4, 4, packed<std::uint32_t>({1}))), HasSubstr("version 1"));
    EXPECT_THAT(said(std::string(sound).replace(4, 4, packed<std::uint32_t>({3U << 24U}))),
                HasSubstr("big-endian"));
    EXPECT_THAT(said(std::string(sound).replace(8, 8, 8, '\x7F')), HasSubstr("more than 1,000,000 tensors"));
}

}  // namespace
}  // namespace ckptscope::test
