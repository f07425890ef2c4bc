#include <cmath>

#include "tests/app/change_fixture.h"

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

TEST_F(Blending, OverflowAndUnderflowAreWarnedOf) {
    EXPECT_THAT(change({"save", write("big", {1, -70'000}), "--cast", "float16", "--out", out / "a"}),
                AllOf(HasSubstr("overflow float16"), HasSubstr("w (up to 70000)")));
    EXPECT_THAT(values(out / "a", "w"), ElementsAre(1, -INFINITY));
    EXPECT_THAT(change({"save", write("tiny", {1e-9F}), "--cast", "float16", "--out", out / "b"}),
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

TEST_F(Blending, ANaNInAnySaveIsWarnedOf) {
    EXPECT_THAT(
        change({"save", write("a", {1, 2}), "--average-with", write("b", {NAN, 4}), "--out", out / "m"}),
        HasSubstr("NaN or Inf is carried"));
    EXPECT_THAT(values(out / "m", "w"), ElementsAre(testing::IsNan(), 3));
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
    EXPECT_THAT(change({"save", whole, "--average-with", out / "parts", "--out", out / "guess"}),
                HasSubstr("row by row"));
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
