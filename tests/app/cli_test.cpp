#include "tests/support/cli.h"

#include <gmock/gmock.h>

#include "tests/support/builders.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

using nlohmann::json;

TEST(Ls, ListsMatchesAsJson) {
    const Answer answer =
        cli({"ls", fixture("saver_run"), "--json", "--match", "user/*", "--exclude", "*/Adagrad"});
    EXPECT_EQ(answer.status, 0);
    EXPECT_EQ(answer.parsed()["format"], "tf-v2");
    EXPECT_EQ(
        answer.parsed()["variables"],
        R"([{"name": "user/table", "dtype": "float32", "shape": [10, 4], "bytes": 160, "slices": 2}])"_json);
}

TEST(Ls, AMatchOfNothingSuggestsNames) {
    const Answer answer = cli({"ls", fixture("saver_run"), "--json", "--match", "user/tabel"});
    EXPECT_EQ(answer.status, 2);
    EXPECT_EQ(answer.out, "");
    EXPECT_THAT(answer.err, HasSubstr("user/table"));
}

TEST(Ls, NamesStayTextInTheTerminalAndInJson) {
    Bundle bundle;
    bundle.add("\x1b[2J\"\xff", {}, packed<float>({1}));
    const Scratch folder;
    const std::string prefix = bundle.write(folder, "m");
    EXPECT_THAT(cli({"ls", prefix}).out, AllOf(HasSubstr(R"(\x1b[2J"\xff)"), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(cli({"ls", prefix, "--json"}).parsed()["variables"][0]["name"], "\x1b[2J\"\\xff");
}

TEST(Diff, SavesOfOneNameAreToldApartByTheirPaths) {
    const Scratch folder;
    Bundle bundle;
    bundle.add("w", {}, packed<float>({1}));
    const std::string base = bundle.write(folder, "base/model");
    const std::string tuned = bundle.write(folder, "tuned/model");
    EXPECT_THAT(cli({"diff", base, tuned}).out, HasSubstr(base + " → " + tuned));
}

TEST(Dump, GivesASliceAcrossPiecesInEveryForm) {
    const auto dump = [](std::vector<std::string> form) {
        form.insert(form.begin(), {"dump", fixture("v2_tiled/model"), "float32", "--slice", "2:4,2:4"});
        return cli(form);
    };
    const std::string bytes = packed<float>({26, 27, 38, 39});
    EXPECT_EQ(dump({"--raw"}).out, bytes);
    EXPECT_EQ(dump({"--csv", "-"}).out, "26,27\n38,39\n");
    EXPECT_EQ(dump({"--json"}).parsed()["values"], "[[26, 27], [38, 39]]"_json);
    EXPECT_THAT(dump({}).out, HasSubstr("3  38  39"));
    const Scratch folder;
    EXPECT_EQ(dump({"--npy", folder / "v.npy"}).status, 0);
    EXPECT_THAT(read_file(folder / "v.npy"), AllOf(StartsWith("\x93NUMPY"), HasSubstr("'descr': '<f4'"),
                                                   HasSubstr("(2, 2)"), SizeIs(128 + 16), EndsWith(bytes)));
}

TEST(Dump, KeepsIntegersExactAndGivesNullForNaN) {
    const auto first_row = [](const char* name) {
        return cli({"dump", fixture("v2_dtypes/model"), name, "--slice", "0", "--json"})
            .parsed()["values"]
            .dump();
    };
    EXPECT_EQ(first_row("int64"), "[-9223372036854775808,9223372036854775807,0]");
    EXPECT_EQ(first_row("uint64"), "[0,18446744073709551615,0]");
    EXPECT_THAT(first_row("bfloat16"), AllOf(StartsWith("[1.5,"), EndsWith(",null]")));
}

TEST(Dump, ViewsAFlatParameterUnderAShape) {
    const Scratch folder;
    write_pass(folder, "pass-00000");
    EXPECT_EQ(cli({"dump", folder.root(), "w", "--shape", "2x3", "--csv", "-"}).out, "0,1,2\n3,4,5\n");
    EXPECT_EQ(cli({"dump", folder.root(), "w", "--shape", "2x4"}).status, 2);
}

TEST(Shards, GivesEachPiecesPlace) {
    Bundle bundle(2);
    bundle.add("a", {1}, packed(counting(1)));
    bundle.add("b", {1, 2}, packed(counting(2)));
    const Scratch folder;
    const json answer = cli({"shards", bundle.write(folder, "m"), "--json"}).parsed();
    EXPECT_EQ(answer["imbalance"], 2);
    EXPECT_EQ(
        answer["shards"][0]["pieces"][1],
        R"({"variable": "b", "start": [0, 0], "shape": [1, 2], "offset": 4, "bytes": 8, "kind": "values"})"_json);
    EXPECT_EQ(answer["shards"][1]["present"], true);
}

TEST(History, ListsSavesOldestFirst) {
    const json answer = cli({"history", fixture("saver_run/model.ckpt-10"), "--json"}).parsed();
    EXPECT_EQ(answer["checkpoints"][0]["step"], 10);
    EXPECT_EQ(answer["checkpoints"][2]["state"], "complete");
    EXPECT_EQ(answer["resume"], "model.ckpt-20");
    EXPECT_THAT(cli({"history", fixture("saver_run")}).out,
                HasSubstr("TensorFlow resumes from model.ckpt-20."));
}

TEST(Stats, GivesFiguresFlagsAndHistograms) {
    Bundle bundle;
    bundle.add("w", {4}, packed<float>({0, 4, HUGE_VALF, 2}));
    bundle.add("z", {1}, packed<float>({0})).set_crc32c(1);
    const Scratch folder;
    const std::string prefix = bundle.write(folder, "m");
    const Answer answer = cli({"stats", prefix, "--json", "--histogram", "--bins", "2"});
    EXPECT_EQ(answer.status, 0);
    const json w = answer.parsed()["variables"][0];
    EXPECT_EQ(w["histogram"], R"({"edges": [0, 2, 4], "counts": [1, 2]})"_json);
    EXPECT_EQ(w["flags"], R"(["inf"])"_json);
    EXPECT_EQ(w["mean"], 2);
    EXPECT_EQ(answer.parsed()["variables"][1]["nan"], nullptr);
    EXPECT_EQ(answer.parsed()["findings"][0]["variable"], "z");
    EXPECT_THAT(
        cli({"stats", prefix, "--csv", "-", "--match", "w"}).out,
        StartsWith(
            "name,dtype,count,nan,inf,zeros,min,max,mean,std,l2,error\nw,float32,4,0,1,1,0,4,2,1.63299"));
    EXPECT_EQ(cli({"stats", fixture("v2_dtypes"), "--json", "--match", "uint64"})
                  .parsed()["variables"][0]["max"]
                  .dump(),
              "18446744073709551615");
}

TEST(Diff, AnswersNoToAnyDifferenceAndTakesRenamesAndTolerances) {
    const Scratch folder;
    Bundle a;
    a.add("old/w", {2, 1}, packed<float>({1, 2}));
    Bundle b;
    b.add("new/w", {2, 1}, packed<float>({1, 2.5}));
    const auto diff = [&](std::vector<std::string> options) {
        options.insert(options.begin(), {"diff", a.write(folder, "a"), b.write(folder, "b")});
        return cli(options);
    };
    EXPECT_THAT(diff({}).out, AllOf(HasSubstr("1 added and 1 removed"),
                                    HasSubstr("--rename 'old/=new/' would pair 1 variable.")));
    const Answer renamed = diff({"--rename", "old/=new/", "--rows", "3", "--json"});
    EXPECT_EQ(renamed.status, 1);
    EXPECT_EQ(renamed.parsed()["variables"][0]["moved_most"], R"([{"row": 1, "l2": 0.5}])"_json);
    EXPECT_EQ(diff({"--rename-regex", "^o..=new", "--atol", "0.5"}).status, 0);
    EXPECT_EQ(diff({"--atol", "-1"}).status, 2);
    EXPECT_EQ(diff({"--rename", "old"}).status, 2);
}

TEST(Drift, FindsTheSamplesFirstNaNAndItsFrozenEncoder) {
    const std::string run = source_path("resources/samples/click-model");
    const json answer = cli({"drift", run, "--json"}).parsed();
    EXPECT_EQ(answer["first_nonfinite"], "model.ckpt-9000");
    EXPECT_EQ(answer["last_finite"], "model.ckpt-8000");
    for (const json& variable : answer["variables"]) {
        EXPECT_EQ(variable["frozen"], variable["name"].get<std::string>().starts_with("title_encoder/"));
        EXPECT_EQ(variable["change"][0], nullptr);
    }
    EXPECT_THAT(cli({"drift", run}).out, HasSubstr("The last good save is model.ckpt-8000."));
}

TEST(ExitStatus, OnlyVerifyAnswersNoToDamage) {
    const Scratch copy(fixture("saver_run"));
    const std::string save = copy / "model.ckpt-20";
    EXPECT_EQ(cli({"verify", save}).status, 0);
    copy.truncate("model.ckpt-20.data-00001-of-00002", 4);
    for (const std::string command : {"ls", "shards", "history", "verify"}) {
        const Answer answer = cli({command, save, "--json"});
        EXPECT_EQ(answer.status, command == "verify" ? 1 : 0) << command;
        EXPECT_EQ(answer.parsed()["findings"][0]["file"], "model.ckpt-20.data-00001-of-00002") << command;
    }
    EXPECT_EQ(cli({"dump", save, "user/table", "--raw"}).status, 2);
}

TEST(ExitStatus, AJobThatCannotBeDoneGivesOneLineOnStandardError) {
    const Scratch folder;
    for (const std::vector<std::string>& arguments :
         {std::vector<std::string>{"ls", folder.root(), "--json"}, {"ls"}, {"frobnicate"}}) {
        const Answer answer = cli(arguments);
        EXPECT_EQ(answer.status, 2);
        EXPECT_EQ(answer.out, "");
        EXPECT_EQ(std::ranges::count(answer.err, '\n'), 1) << answer.err;
    }
    EXPECT_THAT(cli({"--help"}).out, HasSubstr("verify"));
}

}  // namespace
}  // namespace ckptscope::test
