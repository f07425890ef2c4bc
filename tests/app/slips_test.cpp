#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/support/cli.h"
#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

class Slips : public testing::Test {
protected:
    Slips() { write_tensorflow_run(run); }

    Scratch run;
    const std::string save = run / "model-20";
};

TEST_F(Slips, AnOptionWithoutItsValueDoesNotSwallowTheNext) {
    const Tree before = tree_of(run.root());
    for (const Words& words : {Words{"save", save, "--exclude", "--dry-run", "--in-place", "--yes"},
                               {"save", save, "--exclude=", "--dry-run", "--in-place", "--yes"},
                               {"save", save, "--in-place", "--exclude", "--shards=3", "--yes"},
                               {"save", save, "--out", "--dry-run"},
                               {"save", save, "--into", "-y"},
                               {"stats", save, "--csv", "--json"}}) {
        const Answer answer = cli(words);
        EXPECT_EQ(answer.status, 2);
        EXPECT_THAT(answer.err, HasSubstr("needs a value, and -"));
        EXPECT_EQ(answer.out, "");
    }
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(Slips, AValueMayStillBeginWithADash) {
    const std::string renamed = run / "out/m";
    ASSERT_EQ(cli({"save", save, "--match", "b", "--rename", "b=--json", "--out", renamed}).status, 0);
    EXPECT_EQ(cli({"ls", renamed, "--match=--json", "--json"}).parsed()["variables"][0]["name"], "--json");
    EXPECT_EQ(cli({"ls", renamed, "--match", "--j*", "--json"}).parsed()["variables"][0]["name"], "--json");
    EXPECT_EQ(cli({"dump", save, "w", "--slice", "-1", "--csv", "-"}).out, "1\n");
}

TEST_F(Slips, ANameThatPromisesAnotherFormatIsRefused) {
    Words words = {"save", save, "--out", run / "out/m.safetensors", "--dry-run"};
    EXPECT_EQ(cli(words).status, 2);
    EXPECT_THAT(cli(words).err, HasSubstr("--format safetensors converts it"));
    words.insert(words.end(), {"--format", "safetensors"});
    EXPECT_THAT(cli(words).out, AllOf(HasSubstr("m.safetensors"), Not(HasSubstr("converts it"))));
}

TEST_F(Slips, AnEmptyPathIsSaidToBeOne) {
    const Tree before = tree_of(run.root());
    for (const Words& words : {Words{"rm", ""},
                               {"stats", save, "--csv", ""},
                               {"dump", save, "w", "--csv", ""},
                               {"dump", save, "w", "--npy", ""},
                               {"diff", save, ""},
                               {"graph", save, "--checkpoint", ""},
                               {"save", save, "--out", ""},
                               {"save", save, "--into", ""},
                               {"save", save, "--average-with", "", "--in-place", "--yes"},
                               {"restore", save, "--from", "", "--match", "w", "--in-place", "--yes"},
                               {"pack", save, "--out", ""},
                               {"unpack", save, "--out", ""},
                               {"graph", save, "--apply-save-pass", ""},
                               {"request-restore", save, ""},
                               {"rm", save, "--archive", "", "--permanent", "--yes"}}) {
        SCOPED_TRACE(testing::PrintToString(words));
        const Answer answer = cli(words);
        EXPECT_EQ(answer.status, 2);
        EXPECT_THAT(answer.err, HasSubstr("the path is empty"));
    }
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(Slips, AnUnknownCommandIsNamedWithTheNearest) {
    EXPECT_THAT(cli({"stat", save}).err, HasSubstr("there is no command \"stat\". Did you mean stats"));
    EXPECT_THAT(cli({"frobnicate"}).err, HasSubstr("--help lists them"));
}

TEST_F(Slips, WordsThatAreLeftOverAreListedAsTyped) {
    EXPECT_THAT(cli({"prune", run.root(), "--keep", "3"}).err, HasSubstr("--keep and 3 were not expected"));
    EXPECT_THAT(cli({"ls", save, "--jsn"}).err, HasSubstr("--jsn was not expected"));
}

TEST_F(Slips, CsvOnStandardOutputLeavesTheFindingsToStandardError) {
    run.remove("model-20.data-00001-of-00002");
    run.truncate("model-10.data-00001-of-00002", 1);
    for (Words words : {Words{"stats", save}, {"diff", save, run / "model-30"}, {"drift", run.root()}}) {
        words.insert(words.end(), {"--csv", "-"});
        const Answer answer = cli(words);
        EXPECT_THAT(answer.err, AllOf(HasSubstr("error: "), HasSubstr("data-00001-of-00002"))) << words[0];
        EXPECT_THAT(answer.out, Not(HasSubstr("error: "))) << words[0];
    }
    EXPECT_EQ(cli({"stats", run / "model-30", "--csv", "-"}).err, "");
}

TEST_F(Slips, ALogOfBothStreamsEndsWithTheRefusalAndNotWithThePlan) {
    const Scratch logs;
    const std::string command =
        fmt::format("'{}' rm '{}' </dev/null >'{}' 2>&1", cli_program(), save, logs / "log");
    EXPECT_NE(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor): the shell joins them.
    EXPECT_THAT(read_file(logs / "log"),
                AllOf(HasSubstr("goes to the trash"), EndsWith("Nothing was changed. --yes goes ahead.\n")));
}

}  // namespace
}  // namespace ckptscope::test
