#include <cmath>

#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Restoring : public ChangeTest {
protected:
    void SetUp() override { write_tensorflow_run(run); }

    std::vector<std::string> from(const std::string& source, std::vector<std::string> more) {
        result = out / std::to_string(++results);
        more.insert(more.begin(), {"restore", run.root(), "--from", source, "--out", result});
        return more;
    }

    std::string source_with(const std::map<std::string, std::vector<float>>& variables) const {
        Bundle bundle;
        for (const auto& [name, numbers] : variables) {
            bundle.add(name, {numbers.size()}, packed(numbers));
        }
        return bundle.write(out, "source");
    }

    std::string result;
    int results = 0;
};

TEST_F(Restoring, SlotsComeAlongStayOrAreZeroed) {
    change(from(run / "model-10", {"--match", "w"}));
    EXPECT_THAT(values(result, "w"), ElementsAre(10, 1));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(10, 2));
    EXPECT_THAT(values(result, "b"), ElementsAre(30));
    change(from(run / "model-10", {"--match", "w*", "--slots", "keep"}));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(30, 2));
    change(from(run / "model-10", {"--match", "w", "--slots", "zero"}));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(0, 0));
}

TEST_F(Restoring, TheTableIsInTheJson) {
    write_save(run, 30, NAN);
    const nlohmann::json answer = cli(from(run / "model-10", {"--match", "w", "--json"})).parsed();
    nlohmann::json slot = R"({"name": "w/Adam", "source": "w/Adam", "slot": "Adam", "verdict": "fits",
                              "nonfinite_before": 1, "nonfinite_in_source": 0, "rows": null})"_json;
    slot["from"] = run / "model-10";
    EXPECT_EQ(answer["variables"][1], slot);
    EXPECT_EQ(answer["plans"][0]["warnings"], R"(["The result holds NaN or Inf, in b."])"_json);
    EXPECT_THAT(change(from(run / "model-10", {"--match", "*"})), HasSubstr("The result holds no NaN"));
}

TEST_F(Restoring, OldWeightsAreNeverPairedWithNewSlotsUnasked) {
    const std::string source = source_with({{"w", {5, 6}}});
    EXPECT_THAT(refusal(from(source, {"--match", "w"})),
                AllOf(HasSubstr("w/Adam: source has no such slot"), HasSubstr("--slots zero")));
}

TEST_F(Restoring, AMismatchNamesBothSides) {
    EXPECT_THAT(refusal(from(source_with({{"b", {5, 6, 7}}}), {"--match", "b"})),
                AllOf(HasSubstr("b: it is float32 [1] in model-30, and float32 [3] in source"),
                      HasSubstr("--overlap")));
    EXPECT_THAT(refusal(from(source_with({{"global_step", {5}}}), {"--match", "global_step", "--overlap"})),
                HasSubstr("int64 [scalar] in model-30, and float32 [1] in source"));
}

TEST_F(Restoring, OverlapKeepsTheBasesValuesElsewhere) {
    const std::string source = source_with({{"w", {5}}, {"w/Adam", {6}}, {"b", {7, 8}}});
    change(from(source, {"--match", "w", "--match", "b", "--overlap"}));
    EXPECT_THAT(values(result, "w"), ElementsAre(5, 1));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(6, 2));
    EXPECT_THAT(values(result, "b"), ElementsAre(7));
    change(from(source, {"--match", "w", "--overlap", "--slots", "zero"}));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(0, 2));
}

TEST_F(Restoring, APartitionedTableKeepsItsSlicesAndNeedsItsIdsToOverlap) {
    Bundle bundle;
    bundle.add("user/table", {3, 4}, packed(counting(12)));
    const std::vector<std::string> arguments = {"restore",    fixture("saver_run"),
                                                "--from",     bundle.write(out, "small"),
                                                "--match",    "user/table",
                                                "--overlap",  "--slots",
                                                "keep",       "--out",
                                                out / "grown"};
    EXPECT_THAT(refusal(arguments), HasSubstr("--ids mod"));
    std::vector<std::string> with_ids = arguments;
    with_ids.insert(with_ids.end(), {"--ids", "mod"});
    change(with_ids);
    const Checkpoint grown = open(out / "grown");
    EXPECT_EQ(variable(grown, "user/table").pieces.size(), 2U);
    EXPECT_THAT(numbers(variable(grown, "user/table"), "0:2,0"), ElementsAre(0, 8));
    EXPECT_THAT(numbers(variable(grown, "user/table"), "5,0"), ElementsAre(4));
}

TEST_F(Restoring, ARenameIsSuggestedAndThenFindsTheSlotsToo) {
    const std::string source = source_with({{"old/w", {5, 6}}, {"old/w/Adam", {7, 8}}});
    EXPECT_THAT(refusal(from(source, {"--match", "w"})), HasSubstr("Try --rename 'old/='"));
    change(from(source, {"--match", "w", "--rename", "old/="}));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(7, 8));
}

TEST_F(Restoring, ItMendsADamagedBaseAndRefusesADamagedSource) {
    run.truncate("model-30.data-00001-of-00002", 3);
    EXPECT_THAT(refusal(from(run / "model-10", {"--match", "b"})), HasSubstr("Damage is never copied"));
    change(from(run / "model-10", {"--match", "w"}));
    EXPECT_EQ(messages(verified(open(result))), "");
    run.flip_byte("model-10.data-00001-of-00002", 1);
    EXPECT_THAT(refusal(from(run / "model-10", {"--match", "w"})),
                HasSubstr("w: it is damaged in model-10: the checksum"));
}

TEST_F(Restoring, AnOlderCounterInPlaceNamesWhatItEndangers) {
    EXPECT_THAT(change({"restore", run.root(), "--from", run / "model-10", "--match", "*", "--in-place"}),
                HasSubstr("model-30 counts on from 10, so training on from it may write over model-10, "
                          "model-20 and model-30"));
}

TEST_F(Restoring, KerasSlotsAreFoundByTheirProgramNamesAndTheGraphStays) {
    const nlohmann::json answer = cli({"restore", fixture("keras"), "--from", fixture("keras"), "--match",
                                       "net/out/bias", "--match", "_CHECK*", "--out", out / "k", "--json"})
                                      .parsed();
    EXPECT_EQ(answer["variables"].size(), 3U);
    EXPECT_EQ(answer["variables"][2]["slot"], "velocity");
}

}  // namespace
}  // namespace ckptscope::test
