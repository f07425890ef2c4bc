#include "tests/support/tables.h"

#include <cmath>

#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Pair;

class Tables : public ChangeTest {
protected:
    void SetUp() override { write_deeprec_run(run); }

    std::vector<std::string> tables_after(std::vector<std::string> options) {
        const std::string path = out / std::to_string(++written);
        options.insert(options.begin(), {"save", run.root(), "--out", path});
        change(options);
        std::vector<std::string> names;
        const nlohmann::json answer = cli({"embeddings", path, "--json"}).parsed();
        for (const nlohmann::json& table : answer["tables"]) {
            names.push_back(table["name"]);
        }
        return names;
    }

    std::string refusal_of(std::vector<std::string> options) const {
        options.insert(options.begin(), {"save", run.root(), "--out", out / "refused"});
        return refusal(options);
    }

    /// Three more rows for part 0 of each of these saves.
    void add_side_files(const std::vector<std::string>& saves) const {
        for (const std::string& save : saves) {
            Bundle record;
            add_integers(record, "keys", {10, 12, 14});
            add_integers(record, "files", {0});
            record.write(run, save + "-emb_part_0-ssd_record");
            run.write(save + "-emb_part_0-emb_files/0.emb", "rows of " + save);
        }
        age(run.root());
    }

    int written = 0;
};

TEST_F(Tables, AKeyIsLookedUpWithItsSlotsAndIsTextInJson) {
    constexpr std::int64_t kLarge = 9'007'199'254'740'993;
    Bundle bundle;
    Rows rows = rows_of({kLarge, -3000, 4});
    rows[4].values[1] = NAN;
    add_table(bundle, {.rows = rows, .filtered = {{7, {.count = 1}}}});
    add_table(bundle, {.ending = "/Adam", .rows = rows_of({kLarge}, 9)});
    const std::string path = bundle.write(out, "model");
    const auto rows_for = [&path](std::int64_t key) {
        return cli({"embeddings", path, "emb", "--key", std::to_string(key), "--json"}).parsed()["rows"];
    };
    EXPECT_EQ(rows_for(kLarge)[0]["partition"], 1);
    EXPECT_EQ(rows_for(kLarge)[1]["values"][1], 9);
    EXPECT_EQ(rows_for(-3000)[0]["values"][0], -3000);
    EXPECT_EQ(rows_for(-3000)[1]["state"], "absent");
    EXPECT_EQ(rows_for(7)[0]["state"], "filtered");
    EXPECT_EQ(cli({"embeddings", path, "--key", "8"}).status, 1);
    EXPECT_THAT(cli({"embeddings", path, "--key", "1e3"}).err, HasSubstr("signed 64-bit integer"));
    EXPECT_THAT(cli({"embeddings", path, "emv"}).err, HasSubstr("no keyed table is called"));

    const nlohmann::json table = cli({"embeddings", path, "emb", "--json"}).parsed()["tables"][0];
    EXPECT_EQ(table["rows_per_part"], "[2, 1]"_json);
    EXPECT_EQ(table["hottest"][0]["key"], "9007199254740993");
    EXPECT_EQ(table["wild_keys"], R"(["4", "9007199254740993"])"_json);
    EXPECT_EQ(table["age"]["counts"], "[3]"_json);
    EXPECT_EQ(table["filtered_frequency"]["seen_once"], 1);
}

TEST_F(Tables, DiffAndDriftGoByKeyAndTheCacheAgrees) {
    write_table_save(run, "model-20", rows_of({2, 3, 5}, 20), 20);
    const nlohmann::json wanted = R"({"admitted": 2, "evicted": 1, "changed": 1, "unchanged": 0})"_json;
    for (int time = 0; time < 2; ++time) {
        const nlohmann::json rows =
            cli({"diff", run / "model-10", run / "model-20", "--match", "emb", "--json"})
                .parsed()["variables"];
        EXPECT_EQ(rows.size(), 2);
        EXPECT_EQ(rows[0]["keys"], wanted);
        EXPECT_EQ(rows[0]["moved_most"], R"([{"key": "2", "l2": 10.0}])"_json);
    }
    EXPECT_EQ(cli({"drift", run.root(), "--json"}).parsed()["variables"][0]["keys"],
              nlohmann::json({nullptr, wanted}));
    EXPECT_EQ(messages(list_run(run.root()).findings), "");
}

TEST_F(Tables, SelectingAndRenamingTakeATableWholeWithItsSlots) {
    EXPECT_THAT(tables_after({"--match", "emb"}), ElementsAre("emb", "emb/Adagrad"));
    EXPECT_THAT(tables_after({"--exclude", "emb"}), ElementsAre());
    EXPECT_THAT(tables_after({"--exclude", "*Adagrad"}), ElementsAre("emb"));
    EXPECT_THAT(tables_after({"--strip-optimizer"}), ElementsAre("emb"));
    for (const auto& [option, rule] :
         {std::pair("--rename", "emb=a/b"), {"--rename", "emb/=a/b/"}, {"--rename-regex", "^emb$=a/b"}}) {
        EXPECT_THAT(tables_after({option, rule}), ElementsAre("a/b", "a/b/Adagrad")) << rule;
    }
    EXPECT_THAT(tables_after({"--rename-regex", "Adagrad=Mine"}), ElementsAre("emb", "emb/Mine"));
}

TEST_F(Tables, AnEditThatWouldBreakOneIsRefused) {
    EXPECT_THAT(refusal_of({"--exclude", "emb/part_1-freqs"}),
                HasSubstr("only 1 of this table's 18 stored entries"));
    EXPECT_THAT(refusal_of({"--match", "emb/part_0*"}), HasSubstr("breaks it"));
    EXPECT_THAT(refusal_of({"--partition", "emb/part_0-values=2"}), HasSubstr("breaks it"));
    EXPECT_THAT(refusal_of({"--partition", "emb=1001"}), HasSubstr("from 1 to 1,000"));
    for (const char* rule : {"emb/part_1=emb/part_2", "emb/part_0=x/part_0", "emb/part_0-keys=x"}) {
        EXPECT_THAT(refusal_of({"--rename", rule}), HasSubstr("would break this table")) << rule;
    }
    EXPECT_THAT(refusal_of({"--rename-regex", "emb(.*Adagrad)=x\\1"}),
                HasSubstr("no longer be a slot of emb"));
    EXPECT_THAT(refusal_of({"--format", "tf-v1"}), HasSubstr("cannot hold a keyed table"));
    EXPECT_THAT(
        refusal({"restore", run.root(), "--from", run / "model-10", "--match", "*-values", "--in-place"}),
        HasSubstr("breaks it"));
}

TEST_F(Tables, RareAndFilteredKeysAreDroppedFromWeightsAndSlotsAlike) {
    Bundle bundle;
    Rows slot = rows_of({1, 2, 3, 4});
    slot[1].count = 99;
    add_table(bundle, {.rows = rows_of({1, 2, 3}), .filtered = {{7, {.count = 1}}}});
    add_table(bundle, {.ending = "/Adam", .rows = slot});
    EXPECT_THAT(change({"save", bundle.write(out, "model"), "--min-freq", "2", "--drop-filtered", "--out",
                        out / "small"}),
                AllOf(HasSubstr("emb keeps 2 of its 3 keys: those that it has seen at least 2 times"),
                      HasSubstr("1 filtered key is left out")));
    const Checkpoint small = open(out / "small");
    EXPECT_EQ(stored_rows(small, "emb", 2), rows_of({2, 3}));
    EXPECT_EQ(stored_rows(small, "emb", 2, "/Adam"), rows_of({2, 3}));
    EXPECT_THAT(stored_rows(small, "emb", 2, "", "_filtered"), ElementsAre());
}

TEST_F(Tables, ARestoredTableTakesTheBasesPartsAndNoIncrementOverridesIt) {
    Bundle source;
    add_table(source, {.parts = 3, .rows = rows_of({4, 5, 6}, 1)});
    add_table(source, {.stem = "wider", .dim = 0});
    source.write(out, "source");
    const std::vector<std::string> restore = {
        "restore", increment_in(run, 25), "--from", out / "source", "--match", "emb", "--into", run.root()};
    const auto with = [&restore](const std::vector<std::string>& more) {
        std::vector<std::string> all = restore;
        all.insert(all.end(), more.begin(), more.end());
        return all;
    };
    EXPECT_THAT(refusal(restore), HasSubstr("has no such slot"));
    EXPECT_THAT(refusal(with({"--rename", "wider=emb", "--rename", "emb=x", "--overlap"})),
                HasSubstr("0 float32 a row"));
    change(with({"--slots", "zero"}));
    EXPECT_THAT(deeprec_resumes(run), Pair(25, 0));
    const Checkpoint restored = open(run.root());
    EXPECT_EQ(stored_rows(restored, "emb", 2), rows_of({4, 5, 6}, 1));
    EXPECT_THAT(stored_rows(restored, "emb", 2, "/Adagrad"), ElementsAre(Key(4), Key(5), Key(6)));
    EXPECT_THAT(values(run.root(), "emb/part_1/Adagrad-values"), ElementsAre(0.1F, 0.1F));
}

TEST_F(Tables, AnIncrementIsSavedInFullUnderItsOwnStep) {
    change({"save", increment_in(run, 25), "--into", run.root()});
    EXPECT_THAT(deeprec_resumes(run), Pair(25, 0));
    EXPECT_THAT(stored_rows(open(run / "model-25"), "emb", 2), ElementsAre(Key(1), Key(2), Key(25)));
    EXPECT_EQ(cli({"diff", increment_in(run, 25), run / "model-25"}).status, 0);
    EXPECT_THAT(refusal({"save", increment_in(run, 16), "--in-place"}),
                HasSubstr("an increment cannot be replaced"));
    change({"save", run / "model-10", "--into", run.root(), "--step", "14"});
    EXPECT_THAT(deeprec_resumes(run), Pair(14, 0));
    EXPECT_FALSE(has(".incremental_checkpoint/incremental-16.index"));
}

TEST_F(Tables, IncrementsFollowTheirBaseAndUndoReturnsEveryByte) {
    const Tree before = tree_of(run.root());
    for (const auto& [command, path, resumes] : {std::tuple("rm", run / "model-20", std::pair(10, 16)),
                                                 {"rm", run / "model-10", {20, 25}},
                                                 {"rm", increment_in(run, 25), {20, 0}},
                                                 {"resume-from", run / "model-20", {20, 0}},
                                                 {"resume-from", run / "model-10", {10, 0}},
                                                 {"resume-from", increment_in(run, 13), {10, 13}}}) {
        SCOPED_TRACE(path);
        change({command, path});
        EXPECT_EQ(deeprec_resumes(run), resumes);
        EXPECT_EQ(messages(list_run(run.root()).findings), "");
        EXPECT_EQ(list_run(run.root()).shelved.empty(), std::string_view(command) == "rm");
        change({"undo", run.root()});
        EXPECT_EQ(tree_of(run.root()), before);
        EXPECT_FALSE(has("_ckptscope/trash") || has("_ckptscope/aside"));
    }
    change({"prune", run.root(), "--keep-last", "1", "--permanent"});
    EXPECT_EQ(list_run(run.root()).increments.size(), 1);
}

TEST_F(Tables, UndoingARollBackNeverPutsAnOldIncrementOnATrainersNewSave) {
    change({"resume-from", run / "model-10"});
    write_table_save(run, "model-22", rows_of({1}), 22);
    write_state(run, {"model-10", "model-22"});
    change({"undo", run.root()});
    EXPECT_THAT(deeprec_resumes(run), Pair(22, 0));
}

TEST_F(Tables, AnExportIsNoBaseAndTheLiveIncrementStays) {
    change({"save", run / "model-10", "--out", run / "serving-21"});
    EXPECT_EQ(list_run(run.root()).increments.back().base, "model-20");
    change({"rm", run / "serving-21", "--permanent", "--force"});
    EXPECT_THAT(deeprec_resumes(run), Pair(20, 25));

    change({"save", run / "model-10", "--into", run.root(), "--step", "19"});
    write_table_save(run, ".incremental_checkpoint/incremental-21", rows_of({2}), 21, true);
    run.write(".incremental_checkpoint/checkpoint", "model_checkpoint_path: \"incremental-21\"\n");
    change({"rm", run / "model-20", "--permanent"});
    EXPECT_THAT(deeprec_resumes(run), Pair(19, 21));
}

TEST_F(Tables, UndoSetsAsideWhatATrainerHasAddedToTheSaveThatItLeaves) {
    change({"resume-from", run / "model-10"});
    write_table_save(run, ".incremental_checkpoint/incremental-21", rows_of({2}), 21, true);
    run.write(".incremental_checkpoint/checkpoint", "model_checkpoint_path: \"incremental-21\"\n");
    change({"undo", run.root()});
    EXPECT_THAT(deeprec_resumes(run), Pair(20, 25));
    EXPECT_EQ(list_run(run.root()).shelved.at(0).name, "incremental-21");

    change({"rm", increment_in(run, 25)});
    change({"rm", run / "model-20"});
    EXPECT_THAT(refusal({"undo", run.root(), "--change", "3"}), HasSubstr("Undo the later changes first"));
}

TEST_F(Tables, AMovedRunKeepsItsIncrementAndStrayOnesStopANewRun) {
    run.write(".incremental_checkpoint/checkpoint",
              "model_checkpoint_path: \"/gone/.incremental_checkpoint/incremental-25\"\n");
    age(run.root());
    change({"resume-from", run.root()});
    EXPECT_THAT(deeprec_resumes(run), Pair(20, 25));
    std::filesystem::copy(run / ".incremental_checkpoint", out / ".incremental_checkpoint");
    EXPECT_THAT(refusal({"save", run.root(), "--into", out.root()}), HasSubstr("have lost their run"));
}

TEST_F(Tables, ATableWithABrokenPartIsNoSourceAndCanBeRestoredOrLeftOut) {
    Bundle bundle;
    add_table(bundle, {.rows = rows_of({1, 2})});
    bundle.entries.erase("emb/part_1-versions");
    add_integers(bundle, "other", {1});
    const std::string broken = bundle.write(out, "broken");
    EXPECT_THAT(refusal({"restore", run.root(), "--from", broken, "--match", "emb", "--out", out / "a"}),
                HasSubstr("damaged in broken"));
    EXPECT_THAT(refusal({"save", broken, "--match", "emb", "--out", out / "a"}),
                HasSubstr("Damage is never copied"));
    change({"save", broken, "--exclude", "emb", "--out", out / "a"});
    change({"restore", broken, "--from", run / "model-20", "--match", "emb", "--out", out / "b"});
    EXPECT_EQ(stored_rows(open(out / "b"), "emb", 2), rows_of({1, 2}, 20));

    Bundle cut;
    add_table(cut, {.parts = 3, .rows = rows_of({0, 1, 2, 3, 4})});
    std::erase_if(cut.entries, [](const auto& entry) { return entry.first.starts_with("emb/part_2"); });
    EXPECT_THAT(refusal({"save", cut.write(out, "cut"), "--partition", "emb=4", "--out", out / "c"}),
                HasSubstr("lacks 1 part"));
}

TEST_F(Tables, AnIncrementsZerosAreNoFrequenciesOnAnEmptyBase) {
    write_table_save(out, "model-0", {}, 0);
    const std::string increment =
        write_table_save(out, ".incremental_checkpoint/incremental-5", {{1, {.values = {1, 1}}}}, 5, true);
    EXPECT_THAT(change({"save", increment, "--min-freq", "1", "--out", out / "full"}),
                HasSubstr("keeps them all"));
    EXPECT_THAT(stored_rows(open(out / "full"), "emb", 2), ElementsAre(Key(1)));
}

TEST_F(Tables, SideFilesGoWithTheirOwnSaveAndNoOther) {
    write_table_save(run, "model-100", rows_of({1}), 100);
    add_side_files({"model-10", "model-100"});
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-20", "model-100"));
    EXPECT_EQ(cli({"embeddings", run / "model-10", "--json"}).parsed()["tables"][0]["rows_on_ssd"], 3);
    const Tree before = tree_of(run.root());
    change({"rm", run / "model-10"});
    EXPECT_FALSE(has("model-10-emb_part_0-emb_files") || has("model-10-emb_part_0-ssd_record.index"));
    EXPECT_TRUE(has("model-100-emb_part_0-emb_files/0.emb") && has("model-100-emb_part_0-ssd_record.index"));
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(Tables, SideFilesAreCopiedRenamedAndRestoredWithTheirTableAndPinItsParts) {
    add_side_files({"model-10", "model-20"});
    change({"save", run.root(), "--rename", "emb=a/b", "--out", out / "new"});
    EXPECT_EQ(read_file(out / "new-a_b_part_0-emb_files/0.emb"), "rows of model-20");
    change({"resume-from", run / "model-20"});
    change({"restore", run.root(), "--from", run / "model-10", "--match", "emb", "--in-place"});
    EXPECT_EQ(read_file(run / "model-20-emb_part_0-emb_files/0.emb"), "rows of model-10");
    EXPECT_THAT(refusal_of({"--partition", "emb=3"}), HasSubstr("side files"));
    EXPECT_THAT(refusal_of({"--min-freq", "3"}), HasSubstr("side files"));
    EXPECT_THAT(refusal_of({"--exclude", "*Adagrad"}), HasSubstr("side files"));
    run.remove("model-20-emb_part_0-emb_files/0.emb");
    EXPECT_THAT(cli({"verify", run.root()}).out, HasSubstr("rows on SSD is missing or empty"));
    run.remove("model-10-emb_part_0-ssd_record.index");
    EXPECT_EQ(cli({"verify", run / "model-10"}).status, 1);
}

}  // namespace
}  // namespace ckptscope::test
