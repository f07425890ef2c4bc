#include "tests/app/change_fixture.h"
#include "tests/support/paddle_files.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class PaddlePickle : public ChangeTest {
protected:
    std::string holding(const std::string& value) const { return run.write("m.pdparams", pickle_of(value)); }

    const std::string one = pickled_array({1}, {1});
};

TEST_F(PaddlePickle, ArraysAreNamedByTheirKeysAndPositions) {
    const std::string named = pickled_text("linear_0.w_0") + one + "\x86";
    const Checkpoint checkpoint = open(holding(pickled_dict({
        {"a.b", one},
        {"a", pickled_dict({{"b", one}})},
        {"list", "](N" + one + "e"},
        {"tensor", "cbuiltins\ntuple\n" + named + "\x85R"},
        {"static", "cbuiltins\neval\n" + pickled_text("data") + pickled_dict({{"data", one}}) + "\x86R"},
        {"old", "ccollections\nOrderedDict\n](](U\1k" + one + "ee\x85R"},
        {"opt", pickled_dict({{"m", pickled_text("linear_0.w_0_moment1_0") + one + "\x86"}})},
        {"epoch", "K\7"},
    })));
    EXPECT_THAT(names(checkpoint),
                ElementsAre("a.b", "a.b#2", "list.1", "old.k", "opt.m", "static", "tensor"));
    EXPECT_THAT(checkpoint.findings, IsEmpty());
    EXPECT_EQ(checkpoint.variables[checkpoint.groups.at(0).head].program_name, "linear_0.w_0");
    EXPECT_EQ(variable(checkpoint, "opt.m").role, Role::OptimizerState);
    EXPECT_EQ(checkpoint.facts.back().children.back().value, "7");
    EXPECT_THAT(names(open(holding(one))), ElementsAre("tensor"));
}

TEST_F(PaddlePickle, WithoutArraysOnlyPaddlesOwnFilesOpen) {
    EXPECT_THAT(open(run.write("sgd.pdopt", pickle_of("}"))).variables, IsEmpty());
    EXPECT_THAT(cli({"ls", run.write("words.pkl", pickle_of("}"))}).err, HasSubstr("without NumPy arrays"));
    EXPECT_THAT(cli({"ls", run.write("a.pdparams", "<html>")}).err, HasSubstr("HTML"));
}

TEST_F(PaddlePickle, EveryCutIsDamageAndKeepsTheArraysBeforeIt) {
    const std::string bytes = state_dict({{"first", {2}, {1, 2}}, {"second", {100}, counting(100)}});
    for (std::size_t size = bytes.find("second"); size < bytes.size(); size += 7) {
        const Checkpoint checkpoint = open(run.write("m.pdparams", bytes.substr(0, size)));
        EXPECT_TRUE(has_errors(checkpoint.findings)) << size;
        EXPECT_THAT(numbers(variable(checkpoint, "first")), ElementsAre(1, 2));
    }
    const std::string path = run.write("m.pdparams", bytes.substr(0, bytes.size() - 50));
    EXPECT_THAT(messages(open(path).findings), HasSubstr("second"));
    EXPECT_THAT(refusal({"save", path, "--out", out / "new"}), HasSubstr("--force"));
    change({"save", path, "--force", "--out", out / "new"});
    EXPECT_THAT(names(open(out / "new")), ElementsAre("first"));
}

TEST_F(PaddlePickle, AShapeThatItsDataDoesNotFillIsDamage) {
    const Checkpoint checkpoint =
        open(holding(pickled_dict({{"a", one}, {"b", pickled_array({1U << 30U, 4}, {1})}})));
    EXPECT_THAT(names(checkpoint), ElementsAre("a"));
    EXPECT_THAT(messages(checkpoint.findings), HasSubstr("does not agree"));
}

TEST_F(PaddlePickle, NeitherCyclesNorDepthNorSharingRunAway) {
    EXPECT_THAT(names(open(holding("]\x94(h\0"s + one + "e"))), ElementsAre("1"));
    EXPECT_THAT(messages(open(holding(one + std::string(100'000, '\x85'))).findings),
                HasSubstr("nested more than"));
    std::string doubled = "N";
    for (int level = 0; level < 60; ++level) {
        doubled += "2\x86";
    }
    EXPECT_THAT(cli({"ls", holding(doubled)}).err, HasSubstr("more entries than can be listed"));
}

TEST_F(PaddlePickle, ARenameDoesNotTakeTheKeyOfAPlainValue) {
    const std::string path = holding(pickled_dict({{"w", one}, {"epoch", "K\7"}}));
    EXPECT_THAT(refusal({"save", path, "--rename", "w=epoch", "--out", out / "new"}),
                HasSubstr("the key epoch"));
}

TEST_F(PaddlePickle, TheOptimizersFileComesAlongUnlessItIsStripped) {
    const std::string path = holding(pickled_dict({{"w", one}}));
    run.write("m.pdopt", state_dict({{"w_moment1_0", {1}, {2}}}));
    change({"save", path, "--out", out / "a/m.pdparams"});
    EXPECT_EQ(tree_of(out / "a"), tree_of(run.root()));
    change({"save", path, "--strip-optimizer", "--out", out / "b/m.pdparams"});
    EXPECT_EQ(tree_of(out / "b"), (Tree{{"m.pdparams", read_file(path)}}));
}

TEST_F(PaddlePickle, APinCoversTheOptimizersFile) {
    for (const char* name : {"epoch_1.pdparams", "epoch_1.pdopt", "epoch_2.pdparams"}) {
        out.write(name, state_dict({{"a", {1}, {1}}, {"b", {1}, {2}}}));
    }
    age(out.root());
    change({"pin", out / "epoch_1.pdparams"});
    EXPECT_THAT(refusal({"save", out / "epoch_1.pdopt", "--exclude", "a", "--in-place"}),
                HasSubstr("pinned"));
}

}  // namespace
}  // namespace ckptscope::test
