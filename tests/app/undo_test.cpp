#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Undo : public ChangeTest {
protected:
    void SetUp() override { write_tensorflow_run(run); }
};

TEST_F(Undo, StepsBackThroughEveryKindOfChange) {
    const std::vector<std::vector<std::string>> changes = {
        {"restore", run.root(), "--from", run / "model-10", "--match", "w", "--into", run.root(),
         "--keep-last", "3"},
        {"save", run.root(), "--in-place", "--format", "tf-v1"},
        {"pin", run / "model-20"},
        {"pin", run / "model-20", "--copy"},
        {"resume-from", run / "model-30"},
        {"unpin", run / "model-20"},
        {"prune", run.root(), "--keep-last", "1"}};
    std::vector<Tree> trees;
    for (const std::vector<std::string>& arguments : changes) {
        trees.push_back(tree_of(run.root()));
        change(arguments);
    }
    for (; !trees.empty(); trees.pop_back()) {
        change({"undo", run.root()});
        EXPECT_EQ(tree_of(run.root()), trees.back());
    }
    EXPECT_FALSE(list_run(run.root()).find("model-20")->is_pinned);
    EXPECT_THAT(refusal({"undo", run.root()}), HasSubstr("no change to undo"));
}

TEST_F(Undo, ATrainersNewerStateFileIsMergedWithAndNotReplaced) {
    change({"rm", run / "model-30", run / "model-10"});
    write_save(run, 50, 50);
    write_state(run, {"model-20", "model-50"});
    change({"undo", run.root()});
    write_state(out, {"model-10", "model-20", "model-30", "model-50"});
    EXPECT_EQ(state(), read_file(out / "checkpoint"));
}

TEST_F(Undo, NothingIsPutBackOverALaterSave) {
    change({"rm", run / "model-30"});
    Bundle later;
    later.add("w", {}, packed<float>({1}));
    later.write(run, "model-30");
    EXPECT_THAT(refusal({"undo", run.root()}),
                AllOf(HasSubstr("another model-30"), HasSubstr("_ckptscope/trash/000001")));
    change({"rm", run / "model-30", "--force"});
    change({"undo", run.root(), "--change", "1"});
    EXPECT_THAT(values(run / "model-30", "w"), ElementsAre(30, 1));
}

TEST_F(Undo, ASaveThatATrainerHasRewrittenIsNoLongerOurs) {
    change({"save", run.root(), "--into", run.root()});
    write_save(run, 31, 99);
    EXPECT_THAT(change({"undo", run.root()}), HasSubstr("model-31 has been written since, and stays"));
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(99, 1));
}

TEST_F(Undo, ACopiedRunUndoesOnlyItself) {
    write_state(run, {"model-10", "model-20", "model-30"}, run / "");
    age(run.root());
    change({"save", run.root(), "--in-place", "--shards", "1"});
    const Scratch copy(run.root());
    const Tree original = tree_of(run.root());
    change({"undo", copy.root()});
    EXPECT_EQ(tree_of(run.root()), original);
    EXPECT_EQ(open(copy.root()).shards.size(), 2U);
    EXPECT_THAT(read_file(copy / "checkpoint"), Not(HasSubstr(run.root())));
    change({"undo", run.root()});
    EXPECT_THAT(state(), HasSubstr(run.root()));
}

TEST_F(Undo, NoStateFileLeadsToTheOriginalOfACopiedRunAgain) {
    write_tensorflow_run(out);
    write_state(run, {"model-10", "model-20", "model-30"}, out / "");
    age(run.root());
    change({"rm", run / "model-30"});
    change({"undo", run.root()});
    EXPECT_THAT(state(), Not(HasSubstr(out.root())));
    EXPECT_EQ(list_run(run.root()).resume, "model-30");
}

TEST_F(Undo, TheLastCompleteSaveGoesOnlyByForce) {
    change({"save", run.root(), "--into", run.root()});
    change({"prune", run.root(), "--keep-last", "1", "--permanent"});
    EXPECT_THAT(refusal({"undo", run.root(), "--change", "1"}), HasSubstr("last complete save"));
    change({"undo", run.root(), "--change", "1", "--force"});
    EXPECT_FALSE(has("model-31.index"));
}

TEST_F(Undo, WhatIsGoneForGoodStopsIt) {
    const std::uint64_t bytes = list_run(run.root()).bytes();
    change({"save", run.root(), "--into", run.root(), "--keep-last", "1"});
    const nlohmann::json trash = cli({"trash", run.root(), "--json"}).parsed();
    EXPECT_EQ(trash["changes"][0]["checkpoints"], R"(["model-10", "model-20", "model-30"])"_json);
    EXPECT_EQ(trash["bytes"], bytes);
    EXPECT_THAT(cli({"trash", run.root(), "--empty"}).err, HasSubstr("--yes"));
    change({"trash", run.root(), "--empty"});
    EXPECT_EQ(cli({"trash", run.root(), "--json"}).parsed()["bytes"], 0);
    EXPECT_THAT(refusal({"undo", run.root()}), HasSubstr("no longer kept: model-10, model-20 and model-30"));
    change({"save", run.root(), "--into", run.root()});
    change({"rm", run / "model-31", "--permanent"});
    EXPECT_THAT(refusal({"undo", run.root()}), HasSubstr("it deleted for good"));
    EXPECT_THAT(cli({"trash", run.root()}).out, HasSubstr("cannot be undone"));
}

TEST_F(Undo, NoRecordLeadsOutOfTheRun) {
    change({"rm", run / "model-10"});
    const std::string victim = out.write("victim", "mine");
    for (const std::string& name :
         {"../" + std::filesystem::path(out.root()).filename().string() + "/victim", victim}) {
        run.write("_ckptscope/journal/000002.pending",
                  "version: 1 steps { action: 'delete' name: '" + name + "' }");
        run.write("_ckptscope/staging/000002/x", "");
        EXPECT_THAT(refusal({"rm", run / "model-20"}), HasSubstr("is no name in this folder"));
    }
}

TEST_F(Undo, ALaterReleasesLedgerIsLeftAloneAndADamagedOneCanStillBeEmptied) {
    change({"rm", run / "model-10"});
    run.write("_ckptscope/journal/000001.done", "version: 3 novelty: 1");
    EXPECT_THAT(refusal({"rm", run / "model-20"}), HasSubstr("this record is of version 3"));
    run.write("_ckptscope/journal/000001.done", "version: 1 steps {");
    EXPECT_THAT(refusal({"undo", run.root()}), HasSubstr("000001.done: this record does not parse"));
    change({"trash", run.root(), "--empty"});
    EXPECT_FALSE(has("_ckptscope/trash"));
}

/// Written by the first release that had a ledger. Every later one must take all of it back.
TEST_F(Undo, ALedgerOfVersionOneOpensWhole) {
    const Scratch stored(source_path("tests/fixtures/ledger_v1"));
    const auto listed = list_run(stored.root());
    EXPECT_TRUE(listed.find("model.ckpt-15")->is_pinned);
    EXPECT_EQ(listed.shelved.size(), 3U);
    while (cli({"trash", stored.root(), "--json"}).parsed()["last_change"].is_number() && !HasFailure()) {
        change({"undo", stored.root()});
    }
    Tree expected = tree_of(fixture("saver_run"));
    std::erase_if(expected, [](const auto& file) { return file.first.starts_with("e"); });
    EXPECT_EQ(tree_of(stored.root()), expected);
}

}  // namespace
}  // namespace ckptscope::test
