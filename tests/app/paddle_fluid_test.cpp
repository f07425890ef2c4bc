#include "tests/app/change_fixture.h"
#include "tests/support/paddle_files.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class PaddleFluid : public ChangeTest {
protected:
    void SetUp() override {
        run.write("export/net.pdmodel", program);
        run.write("export/net.pdiparams", combined);
        run.write("separate/__model__", program);
        run.write("separate/fc_2.w_0", fluid_tensor(w2));
        run.write("separate/fc_10.w_0", fluid_tensor(w10));
        age(run.root());
    }

    const Floats w2{"fc_2.w_0", {2, 1}, {1, 2}};
    const Floats w10{"fc_10.w_0", {2, 1}, {3, 4}};
    const std::string program = fluid_program({w2, w10});
    const std::string combined = fluid_tensor(w10) + fluid_tensor(w2);
    const std::string source = out.write("source.pdparams", state_dict({{w2.name, {2, 1}, {8, 9}}}));
};

TEST_F(PaddleFluid, EveryLayoutAndEveryPathToItGivesTheSameVariables) {
    run.write("old/__model__", program);
    run.write("old/__params__", combined);
    run.write("three/net.pdiparams", combined);
    const auto op = [](const std::string& name) {
        return R"({"#":"p","A":[0,1,1,")" + name + R"("],"O":{"TT":{"D":[{"#":"0.t_f32"},[2,1]]}}})";
    };
    run.write("three/net.json", R"({"base_code":{"magic":"pir"},"program":{"regions":[{"blocks":[{"ops":[)" +
                                    op(w2.name) + R"(,{"#":"1.data"},)" + op(w10.name) + "]}]}]}}");
    run.write("packed.tgz", gzipped(tar_of({{"m/__params__", combined}, {"m/__model__", program}})));
    EXPECT_THAT(values(run / "export", w10.name), ElementsAre(3, 4));
    for (const char* path :
         {"export/net", "export/net.pdmodel", "separate", "separate/__model__", "separate/fc_2.w_0", "old",
          "old/__params__", "three", "three/net.json", "packed.tgz"}) {
        EXPECT_EQ(digest(open(run / path)), digest(open(run / "export"))) << path;
        EXPECT_THAT(verified(open(run / path)), IsEmpty()) << path;
    }
}

TEST_F(PaddleFluid, AJsonProgramsPersistentInputsAreSavedToo) {
    run.write("three/net.pdiparams", fluid_tensor(w2));
    run.write("three/net.json", R"({"base_code":{"magic":"pir"},"program":{"regions":[{"blocks":[{"ops":[
        {"#":"1.data","A":[{"N":"name","AT":{"D":"step"}}],"O":[{"TT":{"D":[{"#":"0.t_f32"},[2,1]]}}],
         "OA":[{"N":"persistable","AT":{"D":[{"D":true}]}}]}]}]}]}})");
    EXPECT_THAT(names(open(run / "three")), ElementsAre("step"));
}

TEST_F(PaddleFluid, AnEmptyFileOfATrainingSaveIsNoticed) {
    run.remove("separate/__model__");
    run.write("separate/learning_rate_0", "");
    EXPECT_THAT(messages(open(run / "separate").findings), HasSubstr("may have been a tensor"));
    run.write("separate/fc_2.w_0_moment1_0", "");
    EXPECT_TRUE(has_errors(open(run / "separate").findings));
}

TEST_F(PaddleFluid, TensorsAreNumberedWithoutAProgramThatFits) {
    run.write("export/net.pdmodel", fluid_program({w2, {"a", {5}, {}}}));
    EXPECT_THAT(names(open(run / "export")), ElementsAre("tensor_0", "tensor_1"));
    EXPECT_THAT(messages(open(run / "export").findings), HasSubstr("numbered and not named"));
    run.remove("export/net.pdmodel");
    EXPECT_THAT(names(open(run / "export")), ElementsAre("tensor_0", "tensor_1"));
    EXPECT_THAT(open(run / "export").findings, IsEmpty());
}

TEST_F(PaddleFluid, TheLayoutOf2017IsNotTakenForAPass) {
    const std::string bytes = fluid_tensor({"", {1}, {5}}).substr(12) + std::string(8, '\0');
    run.write("early/b", bytes);
    EXPECT_EQ(open(run / "early").format.id, "paddle-fluid");
    out.write("b.pdparams", state_dict({{"b", {1}, {6}}}));
    change({"restore", run / "early", "--from", out / "b.pdparams", "--match", "b", "--out", out / "new"});
    EXPECT_EQ(read_file(out / "new/b"), bytes.substr(0, 12) + packed<float>({6}) + std::string(8, '\0'));
}

TEST_F(PaddleFluid, SequenceOffsetsAndRowIdsArePassedOver) {
    const std::string rest = fluid_tensor(w2).substr(12);
    run.write("odd/lod", packed<std::uint32_t>({0}) + packed<std::uint64_t>({1, 16, 0, 2}) + rest);
    run.write("odd/" + w2.name,
              packed<std::uint32_t>({0}) + packed<std::uint64_t>({2, 700, 900, 1000}) + rest);
    EXPECT_THAT(values(run / "odd", "lod"), ElementsAre(1, 2));
    EXPECT_THAT(values(run / "odd", w2.name), ElementsAre(1, 2));
    EXPECT_THAT(refusal({"restore", run / "odd", "--from", source, "--match", w2.name, "--out", out / "new"}),
                HasSubstr("only some rows"));
}

TEST_F(PaddleFluid, RestoringChangesOnlyTheValuesAndIsUndone) {
    const Tree before = tree_of(run.root());
    Tree expected = before;
    expected["separate/fc_2.w_0"] = fluid_tensor({"", {2, 1}, {8, 9}});
    expected["export/net.pdiparams"] = fluid_tensor(w10) + expected["separate/fc_2.w_0"];
    for (const char* model : {"export", "separate"}) {
        change({"restore", run / model, "--from", source, "--match", w2.name, "--out", out / model});
        change({"restore", run / model, "--from", source, "--match", w2.name, "--in-place"});
        EXPECT_EQ(tree_of(out / model), tree_of(run / model));
    }
    EXPECT_EQ(tree_of(run.root()), expected);
    change({"undo", run / "export"});
    change({"undo", run / "separate"});
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(PaddleFluid, AnExportTakesItsProgramAlongUnderANewStem) {
    change({"save", run / "export", "--out", out / "x/new.pdiparams"});
    EXPECT_EQ(tree_of(out / "x"), (Tree{{"new.pdiparams", combined}, {"new.pdmodel", program}}));
}

TEST_F(PaddleFluid, WhatIsLostIsNamedAndCanBeRestored) {
    const Tree whole = tree_of(run.root());
    change({"save", run / "export", "--out", out / "good"});
    run.remove("separate/fc_2.w_0");
    for (const std::size_t lost : {3U, 20U, 34U}) {
        run.write("export/net.pdiparams", combined.substr(0, combined.size() - lost));
        age(run.root());
        EXPECT_THAT(messages(open(run / "export").findings), HasSubstr(w2.name));
        EXPECT_THAT(refusal({"save", run / "export", "--out", out / "new"}), HasSubstr("never copied"));
        change({"restore", run / "export", "--from", out / "good", "--match", w2.name, "--in-place"});
    }
    EXPECT_THAT(messages(open(run / "separate").findings), HasSubstr("its file is missing"));
    change({"restore", run / "separate", "--from", out / "good", "--match", w2.name, "--in-place"});
    EXPECT_EQ(tree_of(run.root()), whole);
}

TEST_F(PaddleFluid, AbsentValuesAreExplained) {
    run.write("export/net.pdiparams", "version https://git-lfs.github.com/spec/v1\n");
    EXPECT_THAT(cli({"ls", run / "export"}).err, HasSubstr("Git LFS"));
    run.remove("export/net.pdiparams");
    EXPECT_THAT(cli({"ls", run / "export/net.pdmodel"}).err,
                testing::AllOf(HasSubstr("net.pdiparams"), HasSubstr("missing")));
}

TEST_F(PaddleFluid, AProgramKeepsEveryVariableButATrainingSaveNeedNot) {
    EXPECT_THAT(refusal({"save", run / "separate", "--match", w2.name, "--out", out / "new"}),
                HasSubstr("paddle-pickle"));
    EXPECT_THAT(refusal({"save", source, "--format", "paddle-fluid", "--out", out / "new"}),
                HasSubstr("needs a program"));
    run.remove("separate/__model__");
    run.write("separate/fc_2.w_0_moment1_0", fluid_tensor(w2));
    EXPECT_EQ(open(run / "separate").groups.at(0).members.at(0).label, "moment1");
    change({"save", run / "separate", "--strip-optimizer", "--rename", "fc_2=a/b", "--out", out / "new"});
    EXPECT_THAT(names(open(out / "new")), ElementsAre("a/b.w_0", w10.name));
    EXPECT_THAT(refusal({"save", run / "separate", "--rename", "fc=../fc", "--out", out / "b"}),
                HasSubstr("can be named"));
}

}  // namespace
}  // namespace ckptscope::test
