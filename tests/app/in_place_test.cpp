// An edit in place that leaves some of a save's files as they are.
#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kShardOfC = "model-00003-of-00003.safetensors";

class KeptFiles : public ChangeTest {
protected:
    void SetUp() override { pt::write_sharded_trainer_run(run); }

    /// Each of `w`, `b` and `c` is in a shard of its own.
    std::string restore(const std::string& pattern) const {
        return change({"restore", save, "--from", run / "checkpoint-1", "--match", pattern, "--slots", "keep",
                       "--in-place"});
    }

    std::string save = run / "checkpoint-2";
};

TEST_F(KeptFiles, TheSaveKeepsTheTimeByWhichTheTrainerRotatesIt) {
    const auto time = std::filesystem::last_write_time(save);
    for (const char* pattern : {"w", "[wb]"}) {
        restore(pattern);
        EXPECT_TRUE(std::filesystem::last_write_time(save) == time) << pattern;
        change({"undo", run.root()});
        EXPECT_TRUE(std::filesystem::last_write_time(save) == time) << pattern;
    }
}

TEST_F(KeptFiles, OurOwnWriteIsNotTakenForATrainers) {
    restore("w");
    EXPECT_THAT(restore("b"), Not(HasSubstr("a trainer may still be running")));
}

TEST_F(KeptFiles, EditsOfDifferentShardsAreUndoneOneByOne) {
    const Tree before = tree_of(run.root());
    restore("w");
    restore("[bc]");
    change({"rm", save});
    for (int count = 0; count < 3; ++count) {
        change({"undo", run.root()});
    }
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(KeptFiles, UndoIsRefusedOnceTheTrainerHasRotatedTheSaveAway) {
    restore("w");
    std::filesystem::remove_all(save);
    EXPECT_THAT(refusal({"undo", run.root()}), HasSubstr("is gone"));
}

TEST_F(KeptFiles, UndoNeverMixesInAShardThatWasRewrittenAtItsOldSize) {
    restore("w");
    run.write("checkpoint-2/" + kShardOfC, read_file(run / ("checkpoint-3/" + kShardOfC)));
    EXPECT_THAT(refusal({"undo", run.root(), "--force"}), HasSubstr(kShardOfC + " has been written since"));
}

TEST_F(KeptFiles, ALargeShardWithAnotherTimeNeedsForceUnlessACopyHasLostAllTimes) {
    run.write("checkpoint-2/" + kShardOfC, pt::safetensors({{"c", {100'000}, counting(100'000)}}));
    age(run.root());
    const Tree before = tree_of(run.root());
    restore("[wb]");
    const Scratch copy(run.root());
    change({"undo", copy.root()});
    EXPECT_TRUE(tree_of(copy.root()) == before);
    age(save + "/" + kShardOfC, std::chrono::hours(1));
    EXPECT_THAT(refusal({"undo", run.root()}), HasSubstr("--force"));
    std::filesystem::rename(run.root(), out / "moved");
    EXPECT_THAT(cli({"undo", out / "moved", "--yes"}).err, HasSubstr("--force"));
    std::filesystem::rename(out / "moved", run.root());
    change({"undo", run.root(), "--force"});
    EXPECT_TRUE(tree_of(run.root()) == before);
}

TEST_F(KeptFiles, NotesInTheSaveNeitherStopAnUndoNorGetLost) {
    for (const char* pattern : {"w", "[wb]"}) {
        run.write("checkpoint-2/NOTES.md", "a");
        run.write("checkpoint-2/old.png", "a");
        Tree expected = tree_of(run.root());
        restore(pattern);
        for (const std::string name : {"checkpoint-2/NOTES.md", "checkpoint-2/plots/new.png"}) {
            run.write(name, expected[name] = std::string("more ") + pattern);
        }
        run.remove("checkpoint-2/old.png");
        expected.erase("checkpoint-2/old.png");
        change({"undo", run.root()});
        EXPECT_EQ(tree_of(run.root()), expected) << pattern;
    }
}

TEST_F(KeptFiles, ARefusedUndoNeverAdvisesDeletingTheSave) {
    restore("[wb]");
    run.write("checkpoint-2/extra.bin", "mine");
    EXPECT_THAT(refusal({"undo", run.root()}),
                testing::AllOf(HasSubstr("Keep it"), Not(HasSubstr("Delete"))));
}

TEST_F(KeptFiles, TheEditsOfOneSaveAreUndoneNewestFirst) {
    restore("w");
    restore("b");
    EXPECT_THAT(refusal({"undo", run.root(), "--change", "1"}), HasSubstr("--change 2"));
}

TEST_F(KeptFiles, AChangeThatWasRedoneCanBeUndoneAgain) {
    const Tree before = tree_of(run.root());
    restore("[wb]");
    const Tree after = tree_of(run.root());
    for (const char* undo : {"2", "4"}) {
        change({"undo", run.root()});
        EXPECT_EQ(tree_of(run.root()), before);
        change({"undo", run.root(), "--change", undo});
        EXPECT_EQ(tree_of(run.root()), after);
    }
}

TEST_F(KeptFiles, TheShardInTheTrashIsNotCalledASoundSave) {
    restore("w");
    std::filesystem::remove(run / "_ckptscope/trash/000001/checkpoint-2/model.safetensors.index.json");
    const Answer answer = cli({"verify", run / "_ckptscope/trash/000001/checkpoint-2"});
    EXPECT_EQ(answer.status, 1);
    EXPECT_THAT(answer.out, HasSubstr("one of 3 shards"));
}

TEST_F(KeptFiles, AFileThatAnotherSaveLinksToIsNotReplaced) {
    run.remove("checkpoint-3/" + kShardOfC);
    std::filesystem::create_symlink("../checkpoint-2/" + kShardOfC, run / ("checkpoint-3/" + kShardOfC));
    EXPECT_THAT(refusal({"restore", save, "--from", run / "checkpoint-1", "--match", "c", "--slots", "keep",
                         "--in-place"}),
                HasSubstr("checkpoint-3 links to a file that would be replaced"));
    restore("[wb]");
    EXPECT_THAT(values(run / "checkpoint-3", "c"), testing::ElementsAre(2));
}

TEST_F(KeptFiles, ACorruptedOptimizerIsNotCopiedIntoANewSave) {
    const std::string optimizer = read_file(save + "/optimizer.pt");
    run.flip_byte("checkpoint-2/optimizer.pt", optimizer.find(packed<float>({2, 0})) + 2);
    EXPECT_THAT(refusal({"save", save, "--out", out / "copy"}), HasSubstr("optimizer.pt"));
    change({"save", save, "--strip-optimizer", "--out", out / "copy"});
}

TEST_F(ChangeTest, LargeShardsAreCopiedSideBySideAndStillChecked) {
    Bundle bundle(6);
    for (std::size_t shard = 0; shard < 6; ++shard) {
        bundle.add(fmt::format("w{}", shard), {1'250'000}, std::string(5'000'000, static_cast<char>(shard)),
                   shard);
    }
    const std::string base = bundle.write(run, "model");
    change({"save", base, "--out", out / "model"});
    for (const auto& [name, bytes] : tree_of(out.root())) {
        EXPECT_TRUE(name == "model.index" || bytes == read_file(run / name)) << name;
    }
    run.flip_byte("model.data-00004-of-00006", 7);
    EXPECT_THAT(refusal({"save", base, "--out", out / "again"}), HasSubstr("model.data-00004-of-00006"));
}

}  // namespace
}  // namespace ckptscope::test
