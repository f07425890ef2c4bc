#include <gmock/gmock.h>

#include "core/model/checkpoint/other_values.h"
#include "tests/app/change_fixture.h"
#include "tests/support/builders.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class OrbaxSaves : public ChangeTest {
protected:
    void add_steps(const std::vector<std::string>& names) const {
        for (const std::string& name : names) {
            std::filesystem::copy(fixture("orbax/run/5"), run / name,
                                  std::filesystem::copy_options::recursive);
        }
        age_in_order(names);
    }

    /// An item with one uint8 array of two rows, in chunks of one element.
    void write_item(const std::string& fill_value, const std::string& flags = "") const {
        run.write(
            "_METADATA",
            fmt::format(
                R"json({{"tree_metadata": {{"('w',)": {{"key_metadata": [{{"key": "w", "key_type": 2}}]}}}}{}}})json",
                flags));
        run.write(
            "w/.zarray",
            fmt::format(
                R"({{"shape": [2, 20], "chunks": [1, 1], "dtype": "|u1", "order": "C", "fill_value": {}}})",
                fill_value));
        for (int cell = 0; cell < 40; ++cell) {
            run.write(fmt::format("w/{}.{}", cell / 20, cell % 20), std::string(1, static_cast<char>(cell)));
        }
    }

    static std::vector<double> counted() { return counting<double>(24); }
};

TEST_F(OrbaxSaves, EveryLayoutHasItsValuesAndSlots) {
    for (const std::string name :
         {"run", "run/5/default/_sharding", "zarr3", "zarr3/params.w/c/0/1", "state.msgpack"}) {
        EXPECT_EQ(values(fixture("orbax/" + name), "params.w"), counted()) << name;
        EXPECT_EQ(cli({"verify", fixture("orbax/" + name)}).status, 0) << name;
    }
    const nlohmann::json listed = cli({"ls", fixture("orbax/run"), "--json"}).parsed()["variables"];
    EXPECT_EQ(listed[0]["slot_of"], "params.w");
    EXPECT_EQ(listed[0]["slices"], 4);
}

TEST_F(OrbaxSaves, AnyBoxOfAGridIsRead) {
    write_item("null");
    EXPECT_THAT(numbers(open(run.root()).variables[0], ":, 17:19"), ElementsAre(17, 18, 37, 38));
    EXPECT_EQ(cli({"stats", run.root(), "--json"}).parsed()["variables"][0]["mean"], 19.5);
}

TEST_F(OrbaxSaves, AnOldReleasesPlaceholderForAStringIsNoLostArray) {
    write_item("null");
    run.write("checkpoint", "\x82\xA1n\xAFPLACEHOLDER://n\xA1w\xAFPLACEHOLDER://w");
    EXPECT_EQ(cli({"verify", run.root()}).status, 1);
    run.write("_strings.json", R"({"n": "text"})");
    EXPECT_EQ(cli({"verify", run.root()}).status, 0);

    EXPECT_THAT(change({"save", run.root(), "--rename", "w=v", "--out", out / "renamed"}),
                HasSubstr("checkpoint lists the old tree"));
    EXPECT_EQ(values(out / "renamed", "v").size(), 40);
    age(run.root());
    EXPECT_THAT(refusal({"save", run.root(), "--rename", "w=v", "--in-place"}),
                HasSubstr("checkpoint lists the old tree"));
}

TEST_F(OrbaxSaves, PruningKeepsWhatMayBeTheManagersBest) {
    add_steps({"1", "2", "3", "4", "5"});
    for (const auto& [step, loss, bonus] :
         {std::tuple(1, 9, 5), {2, 1, 5}, {3, 5, 7}, {4, 6, 5}, {5, 6, 5}}) {
        run.write(fmt::format("{}/metrics/metrics", step),
                  fmt::format(R"({{"loss": {}, "bonus": {}, "step": {}}})", loss, bonus, step));
    }
    age_in_order({"1", "2", "3", "4", "5"});
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("2", "3", "5"));
}

TEST_F(OrbaxSaves, DamagedMetricsAreReportedAndTheirStepStays) {
    add_steps({"1", "2", "3"});
    run.write("1/metrics/metrics", R"({"loss": 5})");
    run.write("2/metrics/metrics", R"({"lo)");
    run.write("3/metrics/metrics", R"({"loss": 4})");
    age_in_order({"1", "2", "3"});
    const auto check = cli({"check", run.root()});
    EXPECT_EQ(check.status, 1);
    EXPECT_THAT(check.out, AllOf(HasSubstr("sick"), HasSubstr("fails to start")));
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("2", "3"));
}

TEST_F(OrbaxSaves, MetricsMayBeOneNumber) {
    add_steps({"1", "2", "3", "4"});
    for (const auto& [step, metric] : {std::pair("1", "5"), {"2", "1"}, {"3", "9"}, {"4", "4"}}) {
        run.write(fmt::format("{}/metrics/metrics", step), metric);
    }
    age_in_order({"1", "2", "3", "4"});
    EXPECT_EQ(cli({"check", run.root()}).status, 0);
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("2", "3", "4"));
}

TEST_F(OrbaxSaves, ANegatedLossMayBeBestAtItsHighest) {
    add_steps({"1", "2", "3", "4", "5"});
    for (const auto& [step, negated, loss] :
         {std::tuple(1, 1, -9), {2, 9, -5}, {3, 5, -1}, {4, 5, -5}, {5, 5, -5}}) {
        run.write(fmt::format("{}/metrics/metrics", step),
                  fmt::format(R"({{"neg_loss": {}, "loss": {}}})", negated, loss));
    }
    age_in_order({"1", "2", "3", "4", "5"});
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("1", "2", "3", "5"));
}

TEST_F(OrbaxSaves, DamagedSideFilesAreNamedWithTheirFolders) {
    add_steps({"1", "2"});
    run.write("2/default/array_metadatas/process_0", R"({"array_meta)");
    age_in_order({"1", "2"});
    EXPECT_THAT(cli({"check", run.root()}).out,
                HasSubstr("2 is damaged: default/array_metadatas/process_0: it is not valid JSON"));
    run.write("2/_CHECKPOINT_METADATA", "{");
    age_in_order({"1", "2"});
    EXPECT_THAT(cli({"check", run.root()}).out, HasSubstr("_CHECKPOINT_METADATA: it is not valid JSON"));
}

TEST_F(OrbaxSaves, AJaxRandomKeyNeedsItsSharding) {
    add_steps({"1"});
    run.write("1/_CHECKPOINT_METADATA", R"({"item_handlers": {"rng": "JaxRandomKeyCheckpointHandler"}})");
    run.write("1/rng/jax_random_key/_METADATA",
              R"({"tree_metadata": {"key": {"value_metadata": {"value_type": "jax.Array"}}}})");
    EXPECT_THAT(cli({"verify", run / "1"}).out, HasSubstr("rng/jax_random_key/_sharding is missing"));
}

TEST_F(OrbaxSaves, TheStepToResumeFromKeepsItsOptimizer) {
    add_steps({"1", "2"});
    EXPECT_THAT(refusal({"save", run / "2", "--strip-optimizer", "--in-place"}),
                HasSubstr("fail without the optimizer"));
    EXPECT_THAT(refusal({"save", run / "1", "--strip-optimizer", "--into", run.root()}),
                HasSubstr("fail without the optimizer"));
    change({"save", run / "1", "--strip-optimizer", "--in-place"});
}

TEST_F(OrbaxSaves, ACounterThatTheNamesDoNotFollowStays) {
    add_steps({"1", "2"});
    const std::vector<double> step = values(run / "2", "step");
    change({"save", run / "2", "--into", run.root()});
    EXPECT_EQ(values(run / "3", "step"), step);
}

TEST_F(OrbaxSaves, AnAbsentChunkIsZerosOnlyWhereOrbaxLeavesThemOut) {
    const auto verdict = [this](const std::string& fill_value, const std::string& flags) {
        write_item(fill_value, flags);
        run.remove("w/1.3");
        return cli({"verify", run.root()});
    };
    EXPECT_THAT(verdict("null", "").out, AllOf(HasSubstr("1.3"), HasSubstr("w: this chunk is missing")));
    EXPECT_EQ(verdict("0", R"(, "store_array_data_equal_to_fill_value": true)").status, 1);
    EXPECT_EQ(verdict("0", "").status, 0);
    EXPECT_THAT(numbers(open(run.root()).variables[0], "1, 2:5"), ElementsAre(22, 0, 24));
}

TEST_F(OrbaxSaves, AnArrayInAnotherFormIsNamedAndNeverDropped) {
    write_item("null");
    run.write(
        "w/.zarray",
        R"({"shape": [2], "chunks": [2], "dtype": "<f4", "order": "C", "compressor": {"id": "blosc"}})");
    EXPECT_THAT(cli({"ls", run.root()}).out, HasSubstr("the compressor \"blosc\""));
    EXPECT_THAT(refusal({"save", run.root(), "--rename", "w=v", "--out", out / "m"}),
                HasSubstr("cannot hold opaque"));
    run.write("w/.zarray", R"({"shape": [9000, 9000], "chunks": [1, 1], "dtype": "<f4", "order": "C"})");
    EXPECT_THAT(cli({"ls", run.root()}).out, HasSubstr("more than 4,000,000 chunks"));
}

TEST_F(OrbaxSaves, ALostDataFileNamesItsVariables) {
    add_steps({"5"});
    std::filesystem::remove_all(run / "5/default/ocdbt.process_0/d");
    EXPECT_THAT(cli({"verify", run / "5"}).out,
                AllOf(HasSubstr("params.noise"), HasSubstr("1 variable is hit")));
    change({"restore", run / "5", "--from", fixture("orbax/run/5"), "--match", "params.noise", "--in-place"});
    EXPECT_EQ(cli({"diff", run / "5", fixture("orbax/run/5")}).status, 0);
}

TEST_F(OrbaxSaves, AManagerIgnoresATemporaryStepAndFailsOnAnEmptyOne) {
    add_steps({"5", "9.orbax-checkpoint-tmp-3"});
    EXPECT_THAT(states(list_run(run.root())),
                ElementsAre("5 complete", "9.orbax-checkpoint-tmp-3 incomplete"));
    EXPECT_EQ(list_run(run.root()).resume, "5");
    change({"save", run.root(), "--into", run.root()});
    EXPECT_THAT(saves(), ElementsAre("5", "6"));
    EXPECT_THAT(values(run / "6", "step"), ElementsAre(6));

    std::filesystem::create_directory(run / "7");
    EXPECT_EQ(list_run(run.root()).resume, "7");
    EXPECT_THAT(cli({"verify", run.root()}).out, HasSubstr("training would resume from this"));
}

TEST_F(OrbaxSaves, AStepThatLacksSomethingIsIncomplete) {
    add_steps({"1", "2", "3", "4"});
    run.remove("2/default/manifest.ocdbt");
    std::filesystem::remove_all(run / "3/default");
    run.write("4/_CHECKPOINT_METADATA", R"({"commit_timestamp_nsecs": null})");
    EXPECT_THAT(states(list_run(run.root())),
                ElementsAre("1 complete", "2 incomplete", "3 incomplete", "4 incomplete"));
}

TEST_F(OrbaxSaves, AUsersFileOutlivesItsStepAndIsNotExported) {
    add_steps({"1", "2"});
    run.write("1/notes.txt", "mine");
    age(run.root());
    change({"save", run / "1", "--out", out / "m"});
    EXPECT_FALSE(std::filesystem::exists(out / "m/notes.txt"));
    prune_to(1);
    EXPECT_EQ(read_file(run / "1/notes.txt"), "mine");
    EXPECT_FALSE(has("1/default/manifest.ocdbt"));
}

TEST_F(OrbaxSaves, ARunTakesOnlyStepsWithItsItems) {
    add_steps({"5"});
    EXPECT_THAT(refusal({"save", fixture("orbax/zarr3"), "--into", run.root()}), HasSubstr("same items"));
}

TEST_F(OrbaxSaves, AMsgpackFileKeepsItsPlainValuesAndACutOneIsIncomplete) {
    const std::string bytes = read_file(fixture("orbax/state.msgpack"));
    run.write("checkpoint_1", bytes);
    run.write("checkpoint_2", bytes.substr(0, bytes.size() - 30));
    age(run.root());
    EXPECT_THAT(states(list_run(run.root())),
                ElementsAre("checkpoint_1 complete", "checkpoint_2 incomplete"));
    change({"save", run / "checkpoint_1", "--cast", "bfloat16", "--out", out / "m.msgpack"});
    EXPECT_EQ(values(out / "m.msgpack", "params.w"), counted());
    EXPECT_EQ(plain_values_of(open(out / "m.msgpack")),
              (std::map<std::string, std::string>{{"note", "text"}, {"step", "5"}}));
}

}  // namespace
}  // namespace ckptscope::test
