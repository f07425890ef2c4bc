#include "tests/support/mindspore.h"

#include <fmt/format.h>

#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using ms::entry;
using ms::floats;
using testing::ElementsAre;
using testing::HasSubstr;

class MindSpore : public ChangeTest {
protected:
    void write_saves(const std::vector<std::string>& names) const {
        for (float value = 1; const std::string& name : names) {
            run.write(name, floats("w", {1}, {value}) + floats("b", {1}, {value}));
            ++value;
        }
        age(run.root());
    }

    void write_ranks() const {
        for (const int step : {5, 10, 15}) {
            ms::write_ranks(run, step);
        }
        age(run.root());
    }
};

TEST_F(MindSpore, AFileComesOutByteForByte) {
    const std::string map =
        field(1, field(1, "table") + field(3, field(1, ms::tensor({1}, "int32", "keys")) +
                                                  field(1, ms::tensor({1, 1}, "float32", "vals"))));
    const std::string entries = floats("z", {}, {1}) + floats("split", {2}, {1}) + floats("split", {2}, {2}) +
                                entry("random_op", {3}, "random_op", "abc") +
                                entry("s", {0}, "str", "a\0\0\0"s);
    const std::array files = {entries, ms::with_trailer(entries), entries + map + map};
    for (int count = 0; const std::string& bytes : files) {
        const std::string name = fmt::format("{}.ckpt", ++count);
        change({"save", run.write(name, bytes), "--out", out / name});
        EXPECT_EQ(read_file(out / name), bytes);
    }
}

TEST_F(MindSpore, EditsKeepTheOrderAndRenewTheTrailer) {
    const std::string base = run.write(
        "a.ckpt",
        ms::with_trailer(floats("w", {1}, {1}) + floats("moments.w", {1}, {1}) + floats("b", {1}, {1})));
    const std::string source =
        run.write("b.ckpt", floats("b", {1}, {2}) + floats("w", {1}, {2}) + floats("moments.w", {1}, {3}));
    change({"restore", base, "--from", source, "--match", "w", "--out", out / "r.ckpt"});
    EXPECT_EQ(
        read_file(out / "r.ckpt"),
        ms::with_trailer(floats("w", {1}, {2}) + floats("moments.w", {1}, {3}) + floats("b", {1}, {1})));
    change({"save", source, "--strip-optimizer", "--rename", "b=head.b", "--out", out / "s.ckpt"});
    EXPECT_EQ(read_file(out / "s.ckpt"), floats("head.b", {1}, {2}) + floats("w", {1}, {2}));
}

TEST_F(MindSpore, AWrongTrailerStopsEveryCopyUnlessForced) {
    const std::string sound = run.write("sound.ckpt", floats("w", {1}, {1}));
    const std::string wrong = run.write("wrong.ckpt", ms::with_trailer(floats("w", {1}, {1})));
    run.flip_byte("wrong.ckpt", read_file(sound).size() - 3);
    EXPECT_THAT(refusal({"save", wrong, "--out", out / "x", "--format", "tf-v2"}), HasSubstr("CRC"));
    EXPECT_THAT(refusal({"restore", sound, "--from", wrong, "--match", "w", "--out", out / "x.ckpt"}),
                HasSubstr("CRC"));
    EXPECT_THAT(change({"save", wrong, "--out", out / "x.ckpt", "--force"}),
                HasSubstr("may hold a wrong value"));
}

TEST_F(MindSpore, MendingACutFileTakesForceSinceMoreMayBeLost) {
    write_saves({"n-1_1.ckpt", "n-1_2.ckpt"});
    run.truncate("n-1_2.ckpt", floats("w", {1}, {1}).size() - 1);
    EXPECT_THAT(refusal({"restore", run / "n-1_2.ckpt", "--from", run / "n-1_1.ckpt", "--match", "w", "--out",
                         out / "x.ckpt"}),
                HasSubstr("may lack variables"));
}

TEST_F(MindSpore, ConvertsBothWays) {
    Bundle bundle;
    bundle.add("w", {2}, packed<float>({1, 2}));
    bundle.add("rate", {}, packed<float>({3}));
    bundle.add_string("note", "é");
    change({"save", bundle.write(run, "model"), "--format", "mindspore", "--out", out / "m.ckpt"});
    EXPECT_EQ(read_file(out / "m.ckpt"),
              entry("note", {0}, "str", "\xE9\0\0\0"s) + floats("rate", {0}, {3}) + floats("w", {2}, {1, 2}));
    change({"save", out / "m.ckpt", "--format", "tf-v2", "--out", out / "back"});
    EXPECT_EQ(digest(open(out / "back")), digest(open(run / "model")));
    EXPECT_THAT(refusal({"save", out / "m.ckpt", "--shards", "2", "--out", out / "n.ckpt"}),
                HasSubstr("one file"));
}

TEST_F(MindSpore, AReadOnlySaveIsReplacedInPlaceAndANewOneIsTheNewest) {
    write_saves({"n-1_5.ckpt", "n-2_5.ckpt"});
    std::filesystem::permissions(run / "n-2_5.ckpt", std::filesystem::perms::owner_read);
    const Tree before = tree_of(run.root());
    change({"restore", run.root(), "--from", run / "n-1_5.ckpt", "--match", "w", "--in-place"});
    EXPECT_THAT(values(run.root(), "w"), ElementsAre(1));
    EXPECT_EQ(std::filesystem::status(run / "n-2_5.ckpt").permissions(), std::filesystem::perms::owner_read);
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
    change({"save", run / "n-1_5.ckpt", "--into", run.root(), "--keep-last", "2"});
    EXPECT_THAT(saves(), ElementsAre("n-2_5.ckpt", "n-2_6.ckpt"));
}

TEST_F(MindSpore, PruningSparesOtherSeriesLoneNamesAndWhatMindFormersResumesFrom) {
    write_saves({"best.ckpt", "d-1_1.ckpt", "d-1_2.ckpt", "epoch_9.ckpt", "epoch_10.ckpt", "g-1_1.ckpt",
                 "g-1_2.ckpt", "g-1_3.ckpt"});
    run.write("meta.json", R"({"last_epoch": 1, "last_ckpt_file": "g-1_1.ckpt"})");
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), testing::UnorderedElementsAre("best.ckpt", "epoch_10.ckpt", "d-1_2.ckpt",
                                                       "g-1_1.ckpt", "g-1_3.ckpt"));
    change({"rm", run / "g-1_1.ckpt"});
    EXPECT_EQ(nlohmann::json::parse(read_file(run / "meta.json"))["last_ckpt_file"], "g-1_3.ckpt");
}

TEST_F(MindSpore, RanksAreSavedAsOneFileAndNeverInPlace) {
    write_ranks();
    change({"save", run.root(), "--out", out / "m.ckpt"});
    EXPECT_EQ(read_file(out / "m.ckpt"),
              floats("w", {2, 2}, {15, 1, 2, 3}) + floats("b", {2}, {15, 7}) + ms::step(15));
    EXPECT_THAT(refusal({"save", run.root(), "--in-place"}), HasSubstr("never in place"));
    EXPECT_THAT(refusal({"save", run.root(), "--out", run / "net-1_5.ckpt"}), HasSubstr("exists already"));
    EXPECT_EQ(cli({"shards", run.root(), "--json"}).parsed()["shards"][1]["file"],
              "rank_1/net_rank_1-1_15.ckpt");
    run.remove("strategy.ckpt");
    EXPECT_THAT(refusal({"save", run.root(), "--out", out / "n.ckpt"}), HasSubstr("no strategy file"));
    EXPECT_THAT(refusal({"save", run.root(), "--match", "w", "--force", "--format", "safetensors", "--out",
                         out / "n.safetensors"}),
                HasSubstr("strategy"));
}

TEST_F(MindSpore, ASaveOfRanksGoesAndComesBackAsOne) {
    write_ranks();
    const Tree before = tree_of(run.root());
    for (const std::vector<std::string>& command :
         {std::vector<std::string>{"rm", run / "net-1_10.ckpt", run / "net-1_15.ckpt"},
          {"prune", run.root(), "--keep-last", "1"},
          {"resume-from", run / "net-1_5.ckpt"}}) {
        change(command);
        EXPECT_EQ(saves().size(), 1);
        EXPECT_EQ(tree_of(run.root()).size(), 3);
        change({"undo", run.root()});
        EXPECT_EQ(tree_of(run.root()), before);
    }
    EXPECT_FALSE(has("_ckptscope/trash") || has("_ckptscope/aside"));
    EXPECT_THAT(refusal({"rm", run / "net-1_5.ckpt", run / "net-1_10.ckpt", run / "net-1_15.ckpt"}),
                HasSubstr("last complete"));
}

TEST_F(MindSpore, APinHoldsForTheRanksTogetherAndForEach) {
    write_ranks();
    change({"pin", run / "net-1_5.ckpt"});
    change({"pin", run / "rank_1/net_rank_1-1_10.ckpt"});
    EXPECT_THAT(refusal({"rm", run / "rank_0/net_rank_0-1_5.ckpt"}), HasSubstr("pinned"));
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_EQ(saves().size(), 3);
}

TEST_F(MindSpore, TwoModelsInOneFolderKeepTheirOwnNamesAndSavesAndAScoreIsNoOrder) {
    run.write("g-1_1.ckpt", floats("other", {1}, {1}));
    write_saves({"best_0.9.ckpt", "best_0.85.ckpt", "d-1_1.ckpt"});
    change({"save", run / "d-1_1.ckpt", "--into", run.root()});
    EXPECT_TRUE(has("d-1_2.ckpt"));
    change({"resume-from", run / "d-1_1.ckpt"});
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("best_0.9.ckpt", "best_0.85.ckpt", "d-1_1.ckpt", "g-1_1.ckpt"));
}

TEST_F(MindSpore, ShelvedRanksStillJoin) {
    write_ranks();
    change({"pin", run / "net-1_5.ckpt", "--copy"});
    change({"resume-from", run / "net-1_10.ckpt"});
    const auto shelved = list_run(run.root()).shelved;
    ASSERT_EQ(shelved.size(), 2);
    EXPECT_THAT(values(shelved[0].path, "w"), ElementsAre(15, 1, 2, 3));
    EXPECT_THAT(values(shelved[1].path, "w"), ElementsAre(5, 1, 2, 3));
    EXPECT_THAT(refusal({"rm", run / "net-1_5.ckpt"}), HasSubstr("pinned"));
    change({"rm", shelved[0].path});
    EXPECT_EQ(list_run(run.root()).shelved.size(), 1);
}

}  // namespace
}  // namespace ckptscope::test
