#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/cli.h"
#include "tests/support/graphs.h"
#include "tests/support/runs.h"
#include "tests/support/tables.h"

namespace ckptscope::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string call(const std::string& name, const std::string& called, const std::vector<std::string>& inputs) {
    return tf::node(name, "PartitionedCall", inputs, attr("f", block("func", "name: \"" + called + "\"")));
}

class GraphCommand : public testing::Test {
protected:
    json report(const std::string& text, int status, const std::string& name = "g.pbtxt") {
        const Answer answer = cli({"graph", folder.write(name, text), "--json"});
        EXPECT_EQ(answer.status, status) << answer.err << answer.out;
        return answer.parsed();
    }

    std::string refusal(const std::string& text, const std::string& name = "g.pbtxt") {
        const Answer answer = cli({"graph", folder.write(name, text)});
        EXPECT_EQ(answer.status, 2) << answer.out;
        EXPECT_THAT(answer.err, HasSubstr(name));
        return answer.err;
    }

    static std::vector<std::string> findings(const json& answer) {
        std::vector<std::string> messages;
        for (const json& finding : answer["findings"]) {
            messages.push_back(finding["severity"].get<std::string>() + ": " +
                               finding["message"].get<std::string>());
        }
        return messages;
    }

    /// As DeepRec's newer Saver builds it, with the step that is not written.
    static std::string table_saver(const std::string& device, bool is_sharded) {
        return tf::variable("global_step", {}) + tf::variable("emb/part_0", {2}, device, "KvVarHandleOp") +
               tf::node("file", is_sharded ? "ShardedFilename" : "Const") +
               tf::strings("names", {"global_step"}) + tf::strings("slices", {""}) +
               tf::strings("tables", {"emb/part_0"}) +
               tf::node("address", "KvResourceLookupResource", {"emb/part_0"}) +
               tf::node("pack", "Pack", {"address"}) +
               tf::node("save/SaveV3", "SaveV3", {"file", "names", "slices", "tables", "pack", "global_step"},
                        attr("has_ev", "b: true"));
    }

    Scratch folder;
};

TEST_F(GraphCommand, ReadsASavedModelFromAnyOfItsPaths) {
    for (const char* path : {"", "/saved_model.pb", "/variables/variables.index"}) {
        const Answer answer = cli({"graph", fixture("saved_model/export") + path, "--json"});
        EXPECT_EQ(answer.status, 0) << answer.err << answer.out;
        const json parsed = answer.parsed();
        EXPECT_EQ(parsed["sharded"], true);
        EXPECT_FALSE(parsed["saved"].empty());
        EXPECT_EQ(parsed["checkpoint"]["agreeing"], parsed["saved"].size() + 1);
    }
}

TEST_F(GraphCommand, TellsTheForgottenFromTheLocalAndGivesEachShard) {
    const Answer answer = cli({"graph", fixture("forgetful/model.ckpt-100.meta"), "--json"});
    EXPECT_EQ(answer.status, 1);
    const json parsed = answer.parsed();
    EXPECT_THAT(findings(parsed),
                ElementsAre(HasSubstr("dense/bias/Average"), HasSubstr("dense/kernel/Average")));
    EXPECT_EQ(parsed["unsaved"].size(), 4);
    EXPECT_EQ(parsed["savers"][0]["max_to_keep"], 5);
    EXPECT_EQ(parsed["variables"].back()["device"], "/device:CPU:2");
    EXPECT_EQ(parsed["variables"].back()["saves"],
              json::parse(R"([{"saver": "save", "op": "save/SaveV2_2", "shard": 2,
                                                                   "key": "user/table", "slice": "[8:12, 0:4]"}])"));
}

TEST_F(GraphCommand, AGraphWithoutASaveIsNoFault) {
    EXPECT_TRUE(report(tf::variable("w", {2}), 0)["sharded"].is_null());
    EXPECT_THAT(cli({"graph", folder / "g.pbtxt"}).out, HasSubstr("This graph has no Save node"));
}

TEST_F(GraphCommand, FollowsArgumentsAndResultsThroughNestedCalls) {
    const std::string library =
        tf::function("outer", {"p", "q"},
                     call("second", "pick", {"p", "q"}) + tf::node("in", "inner", {"second:output:0"})) +
        tf::function("pick", {"x", "y"}, tf::node("read", "ReadVariableOp", {"y"}), "read:value:0") +
        tf::function("inner", {"v"}, tf::saver("s", {"v"})) +
        tf::function("unused", {"v"}, tf::saver("s", {"v"}));
    const json answer = report(tf::variable("a", {}) + tf::variable("b", {}) +
                                   call("go", "outer", {"a", "b", "^a"}) + block("library", library),
                               1);
    EXPECT_THAT(answer["saved"], ElementsAre("b"));
    EXPECT_THAT(answer["unsaved"], ElementsAre("a"));
    EXPECT_EQ(answer["savers"].size(), 1);
}

TEST_F(GraphCommand, ASaveInABranchAndASecondHandleAreNoFault) {
    const std::string shared = attr("shared_name", "s: 'w'");
    const json answer = report(tf::node("w", "VarHandleOp", {}, shared) +
                                   tf::node("again", "VarHandleOp", {}, shared) + tf::node("if", "Const") +
                                   tf::node("switch", "Switch", {"w", "if"}) + tf::saver("s", {"switch:1"}),
                               0);
    EXPECT_THAT(answer["saved"], ElementsAre("w"));
    EXPECT_EQ(cli({"graph", folder.root(), "--json"}).parsed()["saved"], answer["saved"]);
}

TEST_F(GraphCommand, FlagsAnUnshardedSaverOnlyWhereItMatters) {
    const auto on = [](const std::string& first, const std::string& second, bool is_sharded) {
        return tf::variable("a", {}, first) + tf::variable("b", {}, second) +
               tf::saver("save", {"a", "b"}, is_sharded);
    };
    EXPECT_THAT(findings(report(on("/cpu:0", "/device:CPU:0", false), 0)), IsEmpty());
    EXPECT_THAT(findings(report(on("/job:ps/task:0", "/job:ps/task:0/cpu:0", false), 0)), IsEmpty());
    EXPECT_THAT(findings(report(on("/cpu:0", "/cpu:1", true), 0)), IsEmpty());
    EXPECT_THAT(
        findings(report(on("/cpu:0", "/cpu:1", false), 1)),
        ElementsAre(AllOf(HasSubstr("warning"), HasSubstr("on 2 devices"), HasSubstr("sharded=True"))));
}

TEST_F(GraphCommand, AnUnshardedSaverOfTablesIsAnErrorAcrossProcesses) {
    const auto step_is_lost = HasSubstr("global_step");
    EXPECT_THAT(findings(report(table_saver("/job:ps/task:1", true), 1)), ElementsAre(step_is_lost));
    EXPECT_THAT(findings(report(table_saver("", false), 1)),
                ElementsAre(AllOf(HasSubstr("warning"), HasSubstr("DeepRec has refused")), step_is_lost));
    EXPECT_THAT(
        findings(report(table_saver("/job:ps/task:1/cpu:0", false), 1)),
        ElementsAre(AllOf(HasSubstr("error"), HasSubstr("on /job:ps/task:1."), HasSubstr("sharded=True")),
                    step_is_lost));
}

TEST_F(GraphCommand, ComparesWithTheCheckpointBesideIt) {
    write_tensorflow_run(folder);
    const json answer =
        report(tf::variable("w", {3}) + tf::variable("b", {1}) + tf::variable("new", {}) +
                   tf::variable("global_step", {}) + tf::saver("save", {"w", "b", "new", "global_step"}),
               1, "graph.pbtxt");
    EXPECT_EQ(answer["checkpoint"]["name"], "model-30");
    std::vector<std::string> kinds;
    for (const json& mismatch : answer["checkpoint"]["mismatches"]) {
        kinds.push_back(mismatch["name"].get<std::string>() + " " + mismatch["kind"].get<std::string>());
    }
    EXPECT_THAT(kinds,
                ElementsAre("new not_stored", "w/Adam not_in_graph", "w reshaped", "global_step retyped"));
    EXPECT_EQ(cli({"graph", folder / "model-10", "--json"}).parsed()["checkpoint"]["name"], "model-10");
    EXPECT_EQ(cli({"graph", folder.root(), "--checkpoint", folder / "model-20", "--json"})
                  .parsed()["checkpoint"]["name"],
              "model-20");
}

TEST_F(GraphCommand, ComparesATablePartByPart) {
    Bundle bundle;
    add_table(bundle, {.dim = 2, .rows = rows_of({1, 2})});
    bundle.write(folder, "model");
    const json check = report(block("graph_def", table_saver("", true)), 1, "model.meta")["checkpoint"];
    EXPECT_EQ(check["agreeing"], 1);
    ASSERT_EQ(check["mismatches"].size(), 1);
    EXPECT_EQ(check["mismatches"][0]["name"], "emb/part_1");
}

TEST_F(GraphCommand, CyclesAreErrorsButLoopsAreNot) {
    const std::string ring = tf::node("a", "Identity", {"b"}) + tf::node("b", "Identity", {"a"});
    EXPECT_THAT(refusal(ring + tf::saver("s", {"a"})), HasSubstr("cycle"));
    EXPECT_THAT(findings(report(ring, 1)), ElementsAre(HasSubstr("b and a form a cycle")));
    EXPECT_THAT(findings(report(tf::node("m", "Merge", {"n"}) + tf::node("n", "NextIteration", {"m"}), 0)),
                IsEmpty());
    EXPECT_THAT(refusal(call("go", "f", {}) +
                        block("library", tf::function("f", {}, call("again", "f", {}) + tf::saver("s", {})))),
                HasSubstr("the function f calls itself"));
    EXPECT_THAT(refusal(call("go", "f", {}) + tf::saver("s", {"go"}) +
                        block("library", tf::function("f", {}, call("again", "f", {}), "again:output:0"))),
                HasSubstr("the function f calls itself"));
}

TEST_F(GraphCommand, DeepCallsAreAnErrorAndLongChainsAreNot) {
    constexpr int kDepth = 200;
    std::string library = tf::function(fmt::format("f{}", kDepth), {}, tf::saver("s", {}));
    for (int level = 0; level < kDepth; ++level) {
        library +=
            tf::function(fmt::format("f{}", level), {}, call("next", fmt::format("f{}", level + 1), {}));
    }
    EXPECT_THAT(refusal(call("go", "f0", {}) + block("library", library)),
                HasSubstr("nested more than 100 deep"));

    constexpr int kLength = 30'000;
    std::string chain = tf::saver("s", {fmt::format("n{}", kLength)}) + tf::variable("n0", {});
    for (int link = kLength; link > 0; --link) {
        chain += fmt::format("node{{name:'n{}' op:'Identity' input:'n{}'}}", link, link - 1);
    }
    EXPECT_THAT(report(chain, 0)["saved"], ElementsAre("n0"));
}

TEST_F(GraphCommand, ExplainsWhatIsNoGraph) {
    EXPECT_THAT(refusal("", "model.meta"), HasSubstr("empty"));
    EXPECT_THAT(refusal("version https://git-lfs.github.com/spec/v1\n", "graph.pbtxt"), HasSubstr("Git LFS"));
    EXPECT_THAT(refusal("ir_version: 7\ngraph {\n  node {\n  }\n}\n", "ge_onnx_1.pbtxt"),
                HasSubstr("no graph"));
    EXPECT_THAT(refusal(tf::variable("w", {2}).substr(0, 40)), HasSubstr("line 4"));
    EXPECT_THAT(cli({"graph", fixture("objects/ckpt")}).err, HasSubstr("no graph came with this checkpoint"));
}

TEST_F(GraphCommand, DamagedBinaryNeverCrashes) {
    const std::string sound = read_file(fixture("saved_model/export/saved_model.pb"));
    for (std::size_t offset = 0; offset < sound.size(); offset += (sound.size() / 150) + 1) {
        std::string flipped = sound;
        flipped[offset] = static_cast<char>(~flipped[offset]);
        const Answer answer = cli({"graph", folder.write("saved_model.pb", flipped), "--json"});
        EXPECT_TRUE(answer.status == 2 ? answer.err.find("saved_model.pb") != std::string::npos
                                       : answer.parsed().contains("saved"))
            << offset;
        EXPECT_THAT(refusal(sound.substr(0, offset), "saved_model.pb"), testing::Not(IsEmpty()));
    }
}

}  // namespace
}  // namespace ckptscope::test
