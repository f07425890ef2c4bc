#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/builders.h"
#include "tests/support/cli.h"
#include "tests/support/graphs.h"
#include "tests/support/protobuf.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using ge::graph;
using ge::op;
using testing::ElementsAre;
using testing::HasSubstr;

class SavePass : public testing::Test {
protected:
    /// Also checks that a second pass changes nothing, and that the answer is the same before and after.
    std::string after(const std::string& bytes, const std::string& from = ".txt",
                      const std::string& to = ".txt") {
        const std::string name = std::to_string(++count);
        const std::string out = folder / (name + "-once" + to);
        const std::string twice = folder / (name + "-twice" + to);
        const Answer first =
            cli({"graph", folder.write(name + from, bytes), "--apply-save-pass", out, "--json"});
        const Answer second = cli({"graph", out, "--apply-save-pass", twice, "--json"});
        EXPECT_EQ(second.status, 0) << first.err << second.err << second.out;
        EXPECT_EQ(read_file(twice), read_file(out));
        EXPECT_EQ(first.parsed()["saved"], second.parsed()["saved"]);
        return read_file(out);
    }

    std::string refusal(const std::string& bytes, const std::string& from, const std::string& to) {
        const Answer answer =
            cli({"graph", folder.write("in" + from, bytes), "--apply-save-pass", folder / ("out" + to)});
        EXPECT_EQ(answer.status, 2);
        EXPECT_FALSE(std::filesystem::exists(folder / ("out" + to)));
        return answer.err;
    }

    Scratch folder;
    int count = 0;
};

TEST_F(SavePass, MarksVariablesAndAppendsThemEachTime) {
    EXPECT_EQ(after(graph("g",
                          ge::variable("a:0/w") + ge::variable("b") +
                              op("s", "Save", {"b:0", "", "a:0/w:0", "b:0"}) + op("t", "Save", {"b:0"}),
                          {"b:0", "s:0"})),
              graph("g", ge::variable("a:0/w", true) + ge::variable("b", true),
                    {"b:0", "b:0", "a:0/w:0", "b:0", "b:0"}));
}

TEST_F(SavePass, LooksOneEdgeDeepAndSaysWhyTheRestAreLost) {
    const std::string rest = ge::variable("cast_away") + ge::variable("waited") + op("v2", "VariableV2") +
                             ge::variable("late") + ge::variable("npu_runconfig/loop") +
                             op("cast", "Cast", {"cast_away:0"}) + op("other", "SaveV2", {"late:0"});
    const std::string before = graph("g", rest + op("s", "Save", {"cast:0", "v2:0", "waited:-1"}));
    EXPECT_EQ(after(before), graph("g", rest));

    const Answer answer = cli({"graph", folder.write("g.txt", before), "--json"});
    EXPECT_EQ(answer.status, 1);
    const nlohmann::json report = answer.parsed();
    EXPECT_TRUE(report["sharded"].is_null());
    std::vector<std::string> reasons;
    for (const nlohmann::json& each : report["variables"]) {
        reasons.push_back(each["fate"].get<std::string>() + ": " + each["reason"].get<std::string>());
    }
    EXPECT_THAT(reasons, ElementsAre("lost: s gets only what the Cast node cast makes of it",
                                     "lost: no Save op reaches it",
                                     "lost: the save pass takes only nodes of type Variable",
                                     "lost: it is tied to s only by a control edge", HasSubstr("exempt")));
}

TEST_F(SavePass, RemovesOnlyTheConstantsThatNothingElseUses) {
    const std::string kept = op("read", "Const") + op("waited", "Constant") + op("result", "Const") +
                             op("before", "Const") + op("user", "Add", {"read:0", "waited:-1"});
    EXPECT_EQ(after(graph(
                  "g",
                  op("only", "Const") + op("shared", "Const") + kept +
                      op("s", "Save", {"only:0", "shared:0", "read:0", "waited:0", "result:0", "before:-1"}) +
                      op("t", "Save", {"shared:0"}),
                  {"result:0"})),
              graph("g", kept, {"result:0"}));
}

TEST_F(SavePass, HandsASavesConsumersToItsHeir) {
    const std::string order = attr("_src_out_peer_index_for_ge_txt_load", block("list", "i: 0"));
    const std::string sources = op("x", "Data") + op("y", "Data", {}, order);
    EXPECT_EQ(
        after(graph("g", sources + op("c", "Const") + op("heir", "Save", {"c:0", "", "x:1", "y:0", "y:-1"}) +
                             op("forerunner", "Save", {"y:-1", "x:-1"}) + op("alone", "Save") +
                             op("chained", "Save", {"heir:0"}) +
                             op("a", "N", {"heir:0", "heir:-1", "y:-1"}, order + "id: 7") +
                             op("b", "N", {"forerunner:0", "forerunner:-1"}) + op("d", "N", {"alone:-1"}) +
                             op("e", "N", {"chained:0", "x:-1", "chained:-1"}))),
        graph("g", sources + op("a", "N", {"x:1", "y:-1", "x:-1"}, "id: 7") + op("b", "N", {"", "y:-1"}) +
                       op("d", "N") + op("e", "N", {"x:1", "x:-1"})));
}

TEST_F(SavePass, TreatsEachSubgraphByItself) {
    EXPECT_EQ(
        after(graph("main", ge::variable("w")) + graph("sub", ge::variable("w") + op("s", "Save", {"w:0"}))),
        graph("main", ge::variable("w")) + graph("sub", ge::variable("w", true), {"w:0"}));
}

TEST_F(SavePass, KeepsUnknownFieldsCommentsAndLineEnds) {
    EXPECT_EQ(
        after("# by hand\r\nop {  # weights\r\n  name: 'w' type: 'Variable'\r\n  novel <x: [1, 2]>\r\n}\r\n"
              "op { name: 's' type: 'Save' input: ['w:0'] }\r\nfuture: YES\r\n# end"),
        "output: \"w:0\"\r\n# by hand\r\nop {  # weights\r\n  name: 'w' type: 'Variable'\r\n  attr {\r\n"
        "    key: \"_var_is_save\"\r\n    value {\r\n      s: \"save_checkpoint\"\r\n    }\r\n  }\r\n"
        "  novel <x: [1, 2]>\r\n}\r\nfuture: YES\r\n# end");
    const std::string untouched = "\xEF\xBB\xBFgraph:{op:[{name:'w',type:'Variable'}];}  # no Save";
    EXPECT_EQ(after(untouched), untouched);
}

TEST_F(SavePass, KeepsUnknownFieldsOfBinary) {
    const std::string head = field(1, "w") + field(2, "Variable");
    const std::string mark = field(10, field(1, "_var_is_save") + field(2, field(2, "save_checkpoint")));
    const std::string save = field(6, field(1, "s") + field(2, "Save") + field(5, "w:0"));
    const std::string model =
        field(7, field(6, head + field(99, "op")) + save + field(98, "graph")) + field(97, "model");
    EXPECT_EQ(after(model, ".air", ".air"),
              field(7, field(5, "w:0") + field(6, head + mark + field(99, "op")) + field(98, "graph")) +
                  field(97, "model"));
    EXPECT_THAT(refusal(model, ".air", ".txt"),
                HasSubstr("as text without loss: field 99 of OpDef has no known name"));
}

TEST_F(SavePass, ChangesTheEncodingOnlyWithoutLoss) {
    const std::string odd =
        op("c", "Const", {}, attr("f", "f: 0.1") + attr("i", "i: 0") + attr("s", R"(s: "\377\n")"));
    const std::string binary =
        after(graph("g", odd + ge::variable("w") + op("s", "Save", {"w:0"})), ".txt", ".air");
    EXPECT_EQ(binary[0], '\x3A');
    EXPECT_EQ(after(binary, ".air", ".txt"), graph("g", odd + ge::variable("w", true), {"w:0"}));
    EXPECT_THAT(refusal(graph("g", op("w", "Variable", {}, "novel: 1")), ".txt", ".air"), HasSubstr("novel"));
}

TEST_F(SavePass, RefusesAGraphThatWouldNotLoad) {
    EXPECT_THAT(refusal(graph("g", op("s", "Save", {"t:0"}) + op("t", "Save", {"s:0"})), ".txt", ".txt"),
                HasSubstr("form a cycle"));
    EXPECT_THAT(refusal(graph("g", op("s", "Save", {"gone:0"})), ".txt", ".txt"),
                HasSubstr("not there: gone"));
    EXPECT_THAT(refusal(graph("g", op("s", "Save") + op("s", "Save")), ".txt", ".txt"),
                HasSubstr("share a name"));
    EXPECT_THAT(refusal(tf::variable("w", {}), ".pbtxt", ".pbtxt"), HasSubstr("GraphEngine's"));
    std::string nested;
    for (int level = 0; level < 200; ++level) {
        nested = field(6, field(10, field(2, field(13, nested))));
    }
    EXPECT_THAT(refusal(field(7, nested), ".air", ".air"), HasSubstr("nested more than 100 deep"));
}

TEST_F(SavePass, NeverWritesOverAFileAndLeavesNothingElse) {
    const std::string text = graph("g", ge::variable("w") + op("s", "Save", {"w:0"}));
    const std::string in = folder.write("in.txt", text);
    EXPECT_THAT(cli({"graph", in, "--apply-save-pass", in}).err, HasSubstr("never written over"));
    EXPECT_THAT(cli({"graph", in, "--apply-save-pass", folder / "dry.txt", "--dry-run"}).out,
                HasSubstr("marks 1 variable as saved, removes 1 node"));
    EXPECT_EQ(cli({"graph", in, "--apply-save-pass", folder / "out.txt"}).status, 0);
    EXPECT_EQ(read_file(in), text);
    EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.root())), 2);
}

TEST_F(SavePass, ReadsAnOfflineModelButDoesNotRewriteIt) {
    const std::string model = field(7, field(6, field(1, "w") + field(2, "Variable")));
    const std::string file =
        "IMOD" + std::string(252, '\0') +
        packed<std::uint32_t>({2, 1, 0, 3, 0, 3, static_cast<std::uint32_t>(model.size())}) + "abc" + model;
    EXPECT_THAT(cli({"graph", folder.write("m.om", file), "--json"}).parsed()["unsaved"], ElementsAre("w"));
    EXPECT_THAT(refusal(file, ".om", ".om"), HasSubstr("never rewritten"));
}

}  // namespace
}  // namespace ckptscope::test
