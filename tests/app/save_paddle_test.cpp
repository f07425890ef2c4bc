#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

class SavingPaddle : public ChangeTest {
protected:
    void SetUp() override { write_paddle_run(run); }

    /// Gives the last pass an 11 x 2 table that counts from `first`, in the file of one server.
    void add_table(const std::string& pass, float first) const {
        std::vector<float> table = counting(22);
        std::ranges::for_each(table, [first](float& value) { value += first; });
        run.write(pass + "/pserver.0000", parameter_file(table));
        run.write("model.protostr",
                  "parameters { name: 'table' size: 22 dims: 11 dims: 2 sparse_remote_update: true }\n"
                  "parameters { name: 'w' size: 2 dims: 1 dims: 2 }");
        age(run.root());
    }
};

TEST_F(SavingPaddle, APassIsCopiedByteForByteWithAllThatCameWithIt) {
    run.write("pass-00002/transposed", packed<std::uint32_t>({1}) + parameter_file<double>({1, 2}).substr(4));
    run.write("pass-00002/sparse",
              parameter_file<float>({5, 6, 7}) + packed<std::int32_t>({0, 2, 3, 0, 2, 1}));
    run.write("pass-00002/path.txt", "net.py");
    run.write("pass-00002/net.py", "import os");
    run.write("pass-00002/conf/data.py", "x = 1");
    age(run.root());
    EXPECT_THAT(change({"save", run.root(), "--into", run.root()}), HasSubstr("--start_pass=4"));
    EXPECT_EQ(tree_of(run / "pass-00003"), tree_of(run / "pass-00002"));
    change({"save", run.root(), "--out", out.root()});
    EXPECT_EQ(tree_of(out.root()), tree_of(run / "pass-00002"));
}

TEST_F(SavingPaddle, AnInnerPassIsLoadedByItsPathAndSupersedesNothing) {
    EXPECT_THAT(change({"save", run.root(), "--into", run.root(), "--inner", "2", "--save-only-one"}),
                HasSubstr("--init_model_path=" + run / "pass-00003-002 --start_pass=3"));
    EXPECT_THAT(saves(), ElementsAre("pass-00000", "pass-00001", "pass-00002", "pass-00003-002"));
}

TEST_F(SavingPaddle, SaveOnlyOneRemovesThePassOnePeriodBackUnlessItIsPinned) {
    change({"save", run.root(), "--into", run.root(), "--save-only-one", "--saving-period", "2"});
    EXPECT_THAT(saves(), ElementsAre("pass-00000", "pass-00002", "pass-00003"));
    change({"pin", run / "pass-00003"});
    EXPECT_THAT(change({"save", run.root(), "--into", run.root(), "--save-only-one"}),
                HasSubstr("it is pinned"));
    EXPECT_TRUE(has("pass-00003"));
}

TEST_F(SavingPaddle, ItsOptionsAndItsRunsAreItsOwn) {
    write_tensorflow_run(out);
    EXPECT_THAT(refusal({"save", out.root(), "--into", out.root(), "--inner", "1"}),
                HasSubstr("--inner does not apply to a TensorFlow run"));
    EXPECT_THAT(refusal({"save", out.root(), "--into", run.root()}),
                HasSubstr("a Paddle run cannot hold a TensorFlow V2 checkpoint"));
}

TEST_F(SavingPaddle, NoNameLeadsOutOfThePass) {
    for (const char* rule : {"w=../w", "w=/tmp/w", "w=done", "w=path.txt", "w=.."}) {
        EXPECT_THAT(refusal({"save", run.root(), "--out", out / "p", "--rename", rule}), HasSubstr("name"))
            << rule;
    }
}

TEST_F(SavingPaddle, ServerTablesAreDealtAnewAndKeepTheirShapesElsewhere) {
    add_table("pass-00002", 0);
    change({"save", run.root(), "--out", out / "a/three", "--shards", "3"});
    EXPECT_EQ(variable(open(out / "a/three"), "table").slice_count(), 3U);
    EXPECT_THAT(values(out / "a/three", "table"), ElementsAreArray(counting<double>(22)));
    change({"save", out / "a/three", "--out", out / "b/one", "--shards", "1"});
    EXPECT_EQ(read_file(out / "b/one/pserver.0000"), read_file(run / "pass-00002/pserver.0000"));
}

TEST_F(SavingPaddle, AServerTableCanBeRestoredOrBecomeAFile) {
    add_table("pass-00001", 100);
    add_table("pass-00002", 0);
    change({"restore", run.root(), "--from", run / "pass-00001", "--match", "table", "--into", run.root()});
    EXPECT_EQ(read_file(run / "pass-00003/pserver.0000"), read_file(run / "pass-00001/pserver.0000"));
    EXPECT_THAT(
        change({"save", run.root(), "--into", run.root(), "--match", "table", "--rename", "table=words"}),
        HasSubstr("become ordinary files"));
    const Checkpoint subset = open(run / "pass-00004");
    EXPECT_EQ(messages(verified(subset)), "");
    EXPECT_THAT(variable(subset, "words").shape, ElementsAre(11, 2));
}

TEST_F(SavingPaddle, AGrownFlatTableTakesItsFirstValues) {
    run.write("pass-00002/w", parameter_file<float>({9, 9, 9, 9}));
    EXPECT_THAT(refusal({"restore", run.root(), "--from", run / "pass-00000", "--match", "w", "--overlap",
                         "--out", out / "p"}),
                HasSubstr("was not saved"));
    change({"restore", run.root(), "--from", run / "pass-00000", "--match", "w", "--overlap", "--out",
            out / "p", "--force"});
    EXPECT_THAT(values(out / "p", "w"), ElementsAre(0, 1, 9, 9));
}

TEST_F(SavingPaddle, APassThatStandsAloneIsReplacedAndComesBack) {
    change({"save", run.root(), "--out", out / "model"});
    const Tree before = tree_of(out.root());
    change({"restore", out / "model", "--from", run / "pass-00000", "--match", "b", "--in-place", "--force"});
    EXPECT_THAT(values(out / "model", "b"), ElementsAre(0));
    change({"undo", out / "model"});
    EXPECT_EQ(tree_of(out.root()), before);
}

TEST_F(SavingPaddle, PaddlesRuleSparesTheLastCleanPassAndALaterOneIsNamed) {
    write_paddle_run(run);
    out.write("pass-00000/w", parameter_file<float>({std::numeric_limits<float>::quiet_NaN(), 1}));
    out.write("pass-00000/b", parameter_file<float>({0}));
    out.write("pass-00000/done", "ok\n");
    change({"save", out / "pass-00000", "--into", run.root(), "--save-only-one"});
    EXPECT_TRUE(has("pass-00002"));
    change({"rm", run / "pass-00001"});
    EXPECT_THAT(change({"save", run / "pass-00000", "--into", run.root(), "--step", "1"}),
                HasSubstr("may write over pass-00002 and pass-00003"));
}

}  // namespace
}  // namespace ckptscope::test
