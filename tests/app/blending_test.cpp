#include <cmath>

#include "tests/app/change_fixture.h"
#include "tests/support/paddle_files.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Blending : public ChangeTest {
protected:
    Blending() { write_tensorflow_run(run); }

    std::string write(const std::string& name, const std::vector<float>& w) const {
        Bundle bundle;
        bundle.add("w", {w.size()}, packed(w));
        return bundle.write(out, name);
    }
};

TEST_F(Blending, FloatsAreAveragedAndTheStepIsNot) {
    change(
        {"save", run / "model-30", "--average-with", run / "model-10", run / "model-20", "--out", out / "m"});
    EXPECT_THAT(values(out / "m", "w"), ElementsAre(20, 1));
    EXPECT_THAT(values(out / "m", "w/Adam"), ElementsAre(20, 2));
    EXPECT_THAT(values(out / "m", "global_step"), ElementsAre(30));
}

TEST_F(Blending, ASaveThatAGlobNamesManyTimesCountsOnce) {
    EXPECT_THAT(change({"save", run.root(), "--out", out / "m", "--average-with", run / "model-10.index",
                        run / "model-10.data-00000-of-00002", run / "model-30.index"}),
                HasSubstr("over 2 saves"));
    EXPECT_THAT(values(out / "m", "b"), ElementsAre(20));
    EXPECT_THAT(refusal({"save", run.root(), "--out", out / "n", "--average-with", run / "model-30"}),
                HasSubstr("no other save"));
}

TEST_F(Blending, CountersThatAreFloatsStayAsTheyAre) {
    for (const float power : {0.9F, 0.5F}) {
        Bundle bundle;
        bundle.add("beta1_power", {}, packed<float>({power}));
        for (const char* name : {"w", "w/Adam", "w/Adam_1"}) {
            bundle.add(name, {2}, packed<float>({power, 1}));
        }
        bundle.write(out, power > 0.6 ? "a" : "b");
    }
    EXPECT_THAT(
        change({"save", out / "a", "--average-with", out / "b", "--cast", "bfloat16", "--out", out / "m"}),
        HasSubstr("Counters stay as they are: beta1_power"));
    EXPECT_THAT(values(out / "m", "beta1_power"), ElementsAre(0.9F));
    EXPECT_EQ(variable(open(out / "m"), "w/Adam").dtype, DType::BFloat16);
}

TEST_F(Blending, TheSlotsOfAWeightWithOneElementAreNoCounters) {
    for (const float value : {1.0F, 3.0F}) {
        Bundle bundle;
        for (const char* name : {"bias", "bias/Adagrad", "bias/Adam_1", "bias/Momentum"}) {
            bundle.add(name, {1}, packed<float>({value}));
        }
        bundle.write(out, value > 2 ? "a" : "b");
    }
    change({"save", out / "a", "--average-with", out / "b", "--out", out / "m"});
    for (const Checkpoint mean = open(out / "m"); const Variable& each : mean.variables) {
        EXPECT_THAT(numbers(each), ElementsAre(2)) << each.name;
    }
}

TEST_F(Blending, QuantizedWeightsAreNotAveraged) {
    constexpr int kInt8 = 6;
    Bundle bundle;
    bundle.add("fc/weight", {1, 2}, "12").set_dtype(kInt8);
    bundle.add("fc/weight_scale", {1}, packed<float>({1}));
    EXPECT_THAT(refusal({"save", bundle.write(out, "a"), "--average-with", bundle.write(out, "b"), "--out",
                         out / "m"}),
                HasSubstr("fc/weight: it is quantized"));
}

TEST_F(Blending, NothingThatComesAlongContradictsACast) {
    run.write("model-30.meta", "");
    EXPECT_THAT(change({"save", run.root(), "--cast", "float16", "--out", out / "m"}),
                HasSubstr("old dtypes"));
    EXPECT_FALSE(std::filesystem::exists(out / "m.meta"));

    change({"save", write("a", {1}), "--format", "safetensors", "--out", out / "hf/model.safetensors"});
    out.write("hf/config.json", R"({"torch_dtype": "float32", "text": {"dtype" : "float32"}})");
    change({"save", out / "hf", "--cast", "bfloat16", "--out", out / "halved"});
    EXPECT_EQ(read_file(out / "halved/config.json"),
              R"({"torch_dtype": "bfloat16", "text": {"dtype" : "bfloat16"}})");

    out.write("fluid/w", fluid_tensor({"w", {2}, {1, 2}}));
    EXPECT_THAT(refusal({"save", out / "fluid", "--cast", "float64", "--out", out / "wide", "--dry-run"}),
                HasSubstr("keeps its dtypes"));
}

TEST_F(Blending, OverflowAndUnderflowAreRefused) {
    EXPECT_THAT(refusal({"save", write("big", {1, -70'000}), "--cast", "float16", "--out", out / "a"}),
                HasSubstr("w: it has values up to 70000, which overflow float16"));
    EXPECT_THAT(refusal({"save", write("tiny", {1e-9F}), "--cast", "float16", "--out", out / "b"}),
                HasSubstr("become 0"));
    EXPECT_THAT(change({"save", write("edge", {65'519}), "--cast", "float16", "--out", out / "c"}),
                Not(HasSubstr("overflow")));
}

TEST_F(Blending, AMeanThatFitsIsNoOverflow) {
    EXPECT_THAT(change({"save", write("big", {1e5}), "--average-with", write("small", {0}), "--cast",
                        "float16", "--out", out / "m"}),
                Not(HasSubstr("overflow")));
    EXPECT_THAT(values(out / "m", "w"), ElementsAre(49'984));
}

TEST_F(Blending, ANaNInAnySaveIsRefused) {
    EXPECT_THAT(
        refusal({"save", write("a", {1, 2}), "--average-with", write("b", {NAN, 4}), "--out", out / "m"}),
        HasSubstr("NaN or Inf in one of the saves"));
}

TEST_F(Blending, ASaveThatDoesNotFitOrIsDamagedIsRefused) {
    const std::string base = write("a", {1, 2});
    EXPECT_THAT(refusal({"save", base, "--average-with", write("long", {1, 2, 3}), "--out", out / "m"}),
                AllOf(HasSubstr("long"), HasSubstr("cannot be averaged")));
    EXPECT_THAT(refusal({"save", run.root(), "--average-with", base, "--out", out / "m"}),
                HasSubstr("no such variable"));
    write("bad", {1, 2});
    out.write("bad.data-00000-of-00001", packed<float>({1, 3}));
    EXPECT_THAT(refusal({"save", base, "--average-with", out / "bad", "--out", out / "m"}),
                HasSubstr("checksum"));
}

TEST_F(Blending, EachIdIsAveragedWithItselfWhateverItsPart) {
    const std::string whole = write("whole", counting(7));
    change({"save", whole, "--partition", "w=3", "--ids", "mod", "--out", out / "parts"});
    EXPECT_THAT(refusal({"save", whole, "--average-with", out / "parts", "--out", out / "guess"}),
                HasSubstr("Give --ids"));
    change({"save", whole, "--average-with", out / "parts", "--ids", "mod", "--out", out / "m"});
    EXPECT_THAT(values(out / "m", "w"), ElementsAre(0, 1, 2, 3, 4, 5, 6));
}

TEST_F(Blending, AVariableLongerThanAChunkIsCastIntoEveryFormat) {
    const std::string base = write("a", counting(100'000));
    for (const auto& [format, name] : std::map<std::string, std::string>{{"tf-v2", "v2"},
                                                                         {"tf-v1", "v1"},
                                                                         {"mindspore", "m.ckpt"},
                                                                         {"paddle-pickle", "m.pdparams"},
                                                                         {"safetensors", "m.safetensors"},
                                                                         {"torch", "m.pt"}}) {
        change({"save", base, "--cast", "float64", "--format", format, "--out", out / name});
        EXPECT_EQ(raw_bytes(variable(open(out / name), "w")), packed(counting<double>(100'000))) << format;
    }
}

}  // namespace
}  // namespace ckptscope::test
