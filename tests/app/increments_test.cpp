
#include "tests/app/change_fixture.h"
#include "tests/support/tables.h"

namespace ckptscope::test {
namespace {

using testing::HasSubstr;

class Increments : public ChangeTest {
protected:
    void SetUp() override { write_deeprec_run(run); }

    std::vector<std::string> restoring(const std::string& base, std::vector<std::string> more) const {
        more.insert(more.begin(), {"restore", base, "--from", run / "model-10", "--match", "emb"});
        return more;
    }

    /// Each key was last updated at the step that is its number.
    static Rows updated_at(const std::vector<std::int64_t>& steps) {
        Rows rows = rows_of(steps);
        for (auto& [key, row] : rows) {
            row.version = key;
        }
        return rows;
    }
};

TEST_F(Increments, AnEditUnderTheLiveOneIsRefusedAndBothRemediesWork) {
    EXPECT_THAT(refusal({"save", run.root(), "--rename", "emb=new", "--in-place"}),
                HasSubstr("would apply incremental-25 on top"));
    EXPECT_THAT(refusal(restoring(run.root(), {"--in-place"})), HasSubstr("name " + increment_in(run, 25)));
    EXPECT_THAT(refusal({"save", run / "model-20", "--into", run.root()}),
                HasSubstr("would lack its updates"));

    change({"save", increment_in(run, 25), "--rename", "emb=new", "--into", run.root()});
    EXPECT_EQ(deeprec_resumes(run), std::pair(25, 0));
    Rows wanted = rows_of({2, 25}, 25);
    wanted.merge(rows_of({1}, 20));
    EXPECT_EQ(stored_rows(open(run.root()), "new", 2), wanted);
    change({"undo", run.root()});

    change({"resume-from", run / "model-20"});
    change(restoring(run.root(), {"--in-place"}));
    EXPECT_EQ(deeprec_resumes(run), std::pair(20, 0));
    EXPECT_EQ(stored_rows(open(run.root()), "emb", 2), rows_of({1, 2}, 10));
}

TEST_F(Increments, AReplayedOneIsWrittenInAsManyShardsAsItsBase) {
    change({"save", increment_in(run, 25), "--out", out / "whole"});
    EXPECT_EQ(open(out / "whole").shards.size(), open(run / "model-20").shards.size());
}

TEST_F(Increments, ARestoreIntoTheRunKeepsTheLiveOnesUpdatesOfAllElse) {
    change(
        {"restore", run.root(), "--from", run / "model-10", "--match", "global_step", "--into", run.root()});
    EXPECT_EQ(deeprec_resumes(run).second, 0);
    Rows wanted = rows_of({2, 25}, 25);
    wanted.merge(rows_of({1}, 20));
    EXPECT_EQ(stored_rows(open(run.root()), "emb", 2), wanted);
}

TEST_F(Increments, TheRunsFolderStandsForWhatTrainingResumesFrom) {
    Rows wanted = rows_of({2, 25}, 25);
    wanted.merge(rows_of({1}, 20));
    change({"save", run.root(), "--out", out / "export"});
    EXPECT_EQ(stored_rows(open(out / "export"), "emb", 2), wanted);
    EXPECT_EQ(cli({"diff", out / "export", run.root()}).status, 0);
    EXPECT_EQ(cli({"diff", run / "model-20", run.root()}).status, 1);

    change({"save", run.root(), "--rename", "emb=new", "--into", run.root()});
    EXPECT_EQ(deeprec_resumes(run), std::pair(25, 0));
    EXPECT_EQ(stored_rows(open(run.root()), "new", 2), wanted);
}

TEST_F(Increments, NoneIsReplayedOnASaveFarBackThatTheTrainerHasRotatedPast) {
    for (const int step : {50, 60}) {
        write_table_save(run, "model-" + std::to_string(step), rows_of({1, 2}), step);
    }
    write_state(run, {"model-50", "model-60"});
    write_table_save(run, ".incremental_checkpoint/incremental-45", rows_of({2, 25, 45}, 45), 45, true);
    EXPECT_THAT(refusal({"save", increment_in(run, 45), "--out", out / "wrong"}),
                HasSubstr("rotated away the saves after model-20"));
    change({"save", increment_in(run, 25), "--out", out / "right"});
}

TEST_F(Increments, TheirPrivateFolderIsAsPrivateInTheTrash) {
    namespace fs = std::filesystem;
    fs::permissions(run / ".incremental_checkpoint", fs::perms::owner_all);
    change({"resume-from", run / "model-10"});
    std::vector<fs::perms> modes;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(run / "_ckptscope")) {
        if (entry.path().filename() == ".incremental_checkpoint") {
            modes.push_back(entry.status().permissions());
        }
    }
    EXPECT_THAT(modes, testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(fs::perms::owner_all)));
}

TEST_F(Increments, AnOlderBaseKeepsItsValuesAndNoExportTakesItsPlace) {
    EXPECT_THAT(refusal({"save", run / "model-10", "--strip-optimizer", "--in-place"}),
                HasSubstr("incremental-16 is an increment on this save"));
    EXPECT_THAT(refusal({"save", run / "model-10", "--out", run / "model-22"}),
                HasSubstr("would be taken for the base of incremental-25"));
    change({"save", run.root(), "--shards", "2", "--in-place"});
    EXPECT_EQ(deeprec_resumes(run), std::pair(20, 25));
}

TEST_F(Increments, OneThatLacksAnEarlierOnesKeyIsNotReplayedHoweverLargeItIs) {
    for (const int step : {25, 27}) {
        write_table_save(run, ".incremental_checkpoint/incremental-" + std::to_string(step),
                         rows_of({2, 3, 4, 5}), step, true);
    }
    change({"save", increment_in(run, 27), "--out", out / "right"});
    run.remove("model-20.index");
    run.remove("model-20.data-00000-of-00001");
    write_state(run, {"model-10"});
    EXPECT_THAT(refusal({"save", increment_in(run, 27), "--out", out / "wrong"}),
                HasSubstr("lacks keys of emb that incremental-16 has, so model-10 is not its base"));
}

TEST_F(Increments, ALaterSavesVersionsShowThatTheBaseIsGone) {
    write_table_save(run, "model-60", updated_at({23, 38, 44, 47, 55}), 60);
    write_state(run, {"model-10", "model-20", "model-60"});
    const std::string name = ".incremental_checkpoint/incremental-50";
    write_table_save(run, name, updated_at({2, 25, 44, 47}), 50, true);
    EXPECT_THAT(refusal({"save", run / name, "--out", out / "wrong"}),
                HasSubstr("updates of emb up to step 38"));
    write_table_save(run, name, updated_at({2, 23, 25, 38, 44, 47}), 50, true);
    change({"save", run / name, "--out", out / "right"});
}

TEST_F(Increments, AGapInRegularSavesShowsThatTheBaseIsGone) {
    write_table_save(run, "model-30", rows_of({1, 2}), 30);
    write_state(run, {"model-10", "model-20", "model-30"});
    write_table_save(run, ".incremental_checkpoint/incremental-47", rows_of({2, 3}), 47, true);
    EXPECT_THAT(refusal({"save", increment_in(run, 47), "--out", out / "wrong"}),
                HasSubstr("calls for a full save in between"));
    write_table_save(run, ".incremental_checkpoint/incremental-36", rows_of({3}), 36, true);
    change({"save", increment_in(run, 47), "--out", out / "right"});
}

TEST_F(Increments, NoReplayLosesVersionsOrFrequencies) {
    for (const char* entry : {"emb/part_1-sparse_incr_freqs", "emb/part_0-sparse_incr_versions"}) {
        Bundle bundle;
        add_table(bundle, {.rows = rows_of({2, 25}), .is_increment = true});
        bundle.entries.erase(entry);
        add_integers(bundle, entry, {});
        const std::string increment = bundle.write(run, ".incremental_checkpoint/incremental-25");
        EXPECT_THAT(refusal({"save", increment, "--out", out / "full"}), HasSubstr("these would be lost"));
    }
}

TEST_F(Increments, SlotsAreKeptOnlyIfTheyHaveTheKeysOfTheRestoredWeights) {
    change(restoring(run / "model-20", {"--slots", "keep", "--out", out / "same"}));
    EXPECT_THAT(refusal(restoring(increment_in(run, 25), {"--slots", "keep", "--out", out / "other"})),
                HasSubstr("would have other keys than emb"));
}

TEST_F(Increments, PartsThatWouldHideANegativeKeyAreRefused) {
    Bundle bundle;
    add_old_form(bundle, "emb", {-7, 3}, {1, 2});
    const std::string path = bundle.write(out, "old");
    EXPECT_THAT(refusal({"save", path, "--partition", "emb=2", "--out", out / "two"}),
                HasSubstr("would not load 1 negative key"));
    change({"save", path, "--partition", "emb=1", "--out", out / "one"});
}

TEST_F(Increments, AGraphThatWouldLookForTheOldTableIsLeftOut) {
    run.write("model-10.meta", "graph");
    EXPECT_THAT(change({"save", run / "model-10", "--rename", "emb=new", "--out", out / "renamed"}),
                HasSubstr("model-10.meta is left out"));
    EXPECT_FALSE(std::filesystem::exists(out / "renamed.meta"));
}

}  // namespace
}  // namespace ckptscope::test
