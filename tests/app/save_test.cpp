#include <sys/stat.h>

#include <deque>

#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/model/source/variable_reader.h"
#include "tests/app/change_fixture.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Saving : public ChangeTest {
protected:
    /// For each attribute, the path by which TF2 would reach it, and its key.
    static std::map<std::string, std::string> reachable(const std::string& path) {
        const Checkpoint checkpoint = open(path);
        tensorflow::wire::ObjectGraph graph;
        EXPECT_TRUE(
            graph.ParseFromString(raw_bytes(checkpoint.variables.at(checkpoint.manifest.value())).substr(8)));
        std::map<std::string, std::string> keys;
        std::set<int> seen = {0};
        for (std::deque<std::pair<int, std::string>> ahead = {{0, ""}}; !ahead.empty(); ahead.pop_front()) {
            const auto [node, name] = ahead.front();
            for (const auto& attribute : graph.nodes(node).attributes()) {
                keys[name] = attribute.checkpoint_key();
            }
            for (const auto& child : graph.nodes(node).children()) {
                if (seen.insert(child.node_id()).second) {
                    ahead.emplace_back(child.node_id(), name + "/" + child.local_name());
                }
            }
        }
        return keys;
    }
};

TEST_F(Saving, AnUnchangedCheckpointKeepsItsValuesAndSlices) {
    for (const std::string name :
         {"v1_dtypes/model", "v1_tiled/model", "v1_two_blocks/model", "v2_dtypes/model", "v2_tiled/model",
          "objects/ckpt", "keras/ckpt", "saved_model/export"}) {
        change({"save", fixture(name), "--out", out / name});
        EXPECT_EQ(digest(open(out / name)), digest(open(fixture(name)))) << name;
        EXPECT_EQ(open(out / name).shards.size(), open(fixture(name)).shards.size()) << name;
    }
    for (const auto& entry : fs::recursive_directory_iterator(out.root())) {
        EXPECT_THAT(entry.path().string(), Not(HasSubstr("_ckptscope")));
    }
}

TEST_F(Saving, ABundleComesOutAsTensorFlowWroteIt) {
    change({"save", fixture("saver_run"), "--out", out / "model.ckpt-20"});
    change({"save", fixture("objects"), "--out", out / "ckpt"});
    for (const auto& [name, bytes] : tree_of(out.root())) {
        EXPECT_EQ(bytes, read_file(fixture((name.starts_with("ckpt") ? "objects/" : "saver_run/") + name)))
            << name;
    }
}

TEST_F(Saving, ConvertsBetweenTheVersions) {
    change({"save", fixture("v1_dtypes/model"), "--out", out / "v2", "--format", "tf-v2"});
    change({"save", out / "v2", "--out", out / "v1", "--format", "tf-v1"});
    EXPECT_EQ(open(out / "v2").format.id, "tf-v2");
    EXPECT_EQ(digest(open(out / "v1")), digest(open(fixture("v1_dtypes/model"))));
    EXPECT_THAT(refusal({"save", fixture("v2_dtypes/model"), "--out", out / "no", "--format", "tf-v1"}),
                HasSubstr("V1 cannot hold"));
}

TEST_F(Saving, ShardsAreBalancedBySize) {
    Bundle bundle;
    for (const std::uint64_t count : {5U, 4U, 3U, 2U, 1U, 6U}) {
        bundle.add("v" + std::to_string(count), {count}, packed(counting(count)));
    }
    change({"save", bundle.write(run, "m"), "--out", out / "m", "--shards", "3"});
    for (const FilePtr& shard : open(out / "m").shards) {
        EXPECT_EQ(shard->size(), 7 * sizeof(float));
    }
}

TEST_F(Saving, MatchingComesBeforeRenaming) {
    write_tensorflow_run(run);
    change({"save", run.root(), "--out", out / "m", "--match", "w*", "--match", "b", "--exclude", "b",
            "--rename", "w=net/w"});
    EXPECT_THAT(names(open(out / "m")), ElementsAre("net/w", "net/w/Adam"));
    EXPECT_THAT(refusal({"save", run.root(), "--out", out / "n", "--rename", "b=w"}),
                HasSubstr("would call both b and w"));
    EXPECT_THAT(refusal({"save", run.root(), "--out", out / "n", "--exclude", "*"}),
                HasSubstr("no variable would be left"));
    EXPECT_THAT(refusal({"save", run.root(), "--out", out / "n", "--rename", "b="}),
                HasSubstr("keeps this name"));
}

TEST_F(Saving, StrippingKeepsWeightsThatAreKeyedBelowTheOptimizerAndAverages) {
    change({"save", fixture("keras"), "--out", out / "keras", "--strip-optimizer"});
    EXPECT_THAT(names(open(out / "keras")),
                ElementsAre("_CHECKPOINTABLE_OBJECT_GRAPH", HasSubstr("_trainable_variables/0"),
                            HasSubstr("_trainable_variables/1")));
    Bundle bundle;
    for (const char* name : {"w", "w/Adam", "w/ExponentialMovingAverage"}) {
        bundle.add(name, {}, packed<float>({1}));
    }
    change({"save", bundle.write(run, "m"), "--out", out / "m", "--strip-optimizer"});
    EXPECT_THAT(names(open(out / "m")), ElementsAre("w", "w/ExponentialMovingAverage"));
}

TEST_F(Saving, TheObjectGraphFollowsASubsetAndARename) {
    change({"save", fixture("objects"), "--out", out / "a", "--match", "net/kernel", "--match", "iterator/*",
            "--rename", "net/=model/body/"});
    EXPECT_EQ(reachable(out / "a"),
              (std::map<std::string, std::string>{
                  {"/iterator", "iterator/.ATTRIBUTES/ITERATOR"},
                  {"/model/body/kernel", "model/body/kernel/.ATTRIBUTES/VARIABLE_VALUE"}}));
    change(
        {"save", fixture("objects"), "--out", out / "b", "--rename", "net/=step/", "--rename", "step/=net/"});
    EXPECT_THAT(reachable(out / "b"),
                AllOf(Contains(testing::Pair("/net", "net/.ATTRIBUTES/VARIABLE_VALUE")),
                      Contains(testing::Pair("/step/kernel", "step/kernel/.ATTRIBUTES/VARIABLE_VALUE"))));
    EXPECT_THAT(
        refusal({"save", fixture("objects"), "--out", out / "c", "--rename-regex", "/.ATTRIBUTES.*="}),
        HasSubstr("no object would be restored"));
}

TEST_F(Saving, PartitioningNeedsToKnowHowIdsAreDealt) {
    const std::string base = fixture("saver_run");
    EXPECT_THAT(refusal({"save", base, "--out", out / "m", "--partition", "user/table=3"}),
                HasSubstr("--ids mod"));
    change({"save", base, "--out", out / "div", "--partition", "user/table=3", "--ids", "div"});
    change({"save", base, "--out", out / "mod", "--partition", "user/table=3", "--ids", "mod"});
    change({"save", out / "mod", "--out", out / "back", "--partition", "user/table=2", "--ids", "mod"});
    EXPECT_EQ(variable(open(out / "mod"), "user/table/Adagrad").pieces.size(), 3U);
    EXPECT_EQ(values(out / "div", "user/table"), values(base, "user/table"));
    // Id 3 is row 1 of part 1 of 2, and row 1 of part 0 of 3.
    EXPECT_EQ(numbers(variable(open(out / "mod"), "user/table"), "1"),
              numbers(variable(open(base), "user/table"), "6"));
    EXPECT_EQ(digest(open(out / "back")), digest(open(base)));
    EXPECT_THAT(refusal({"save", base, "--out", out / "m", "--partition", "user/table=11", "--ids", "div"}),
                HasSubstr("10 rows cannot be cut"));
}

TEST_F(Saving, NothingIsEverWrittenOver) {
    write_tensorflow_run(run);
    out.write("notes", "mine");
    out.write("m.meta", "mine");
    run.write("model-30.meta", "a graph");
    for (const std::string& path :
         {run / "model-10", out / "notes", out / "m", out.root(), run / "_ckptscope/x"}) {
        EXPECT_THAT(refusal({"save", run.root(), "--out", path}),
                    HasSubstr(fs::path(path).parent_path().string()));
    }
    age(run.root());
    EXPECT_THAT(refusal({"save", run.root(), "--into", run.root(), "--step", "20"}),
                HasSubstr("exists already"));
}

TEST_F(Saving, ASourceThatFailsItsChecksumIsNeverCopied) {
    write_tensorflow_run(run);
    run.flip_byte("model-30.data-00001-of-00002", 5);
    for (const std::vector<std::string>& more : std::vector<std::vector<std::string>>{
             {}, {"--format", "tf-v1"}, {"--partition", "w=2", "--ids", "div"}}) {
        std::vector<std::string> arguments = {"save", run.root(), "--out", out / "deep/m"};
        arguments.insert(arguments.end(), more.begin(), more.end());
        EXPECT_THAT(refusal(arguments), AllOf(HasSubstr("model-30.data-00001-of-00002: w: the checksum"),
                                              HasSubstr("Nothing was changed")));
        EXPECT_TRUE(fs::is_empty(out.root()));
    }
    change({"save", run.root(), "--out", out / "m", "--exclude", "w"});
}

TEST_F(Saving, NeitherAreStringsVariantsOrV1Blocks) {
    for (const std::string name : {"objects", "v2_tiled", "v1_tiled"}) {
        const Scratch copy(fixture(name));
        const std::string path = name == "objects" ? copy.root() : copy / "model";
        const Checkpoint sound = open(path);
        const Extent extent =
            variable(sound, name == "objects" ? "iterator/.ATTRIBUTES/ITERATOR_STATE" : "string")
                .pieces[0]
                .source->extents()[0];
        copy.flip_byte(extent.file->name(), extent.end() - 6);
        EXPECT_THAT(refusal({"save", path, "--out", out / "m", "--force"}), HasSubstr("checksum")) << name;
    }
}

TEST_F(Saving, AnIncompleteSaveIsNotPassedOffAsWhole) {
    write_paddle_run(run);
    run.remove("pass-00002/done");
    EXPECT_THAT(refusal({"save", run / "pass-00002", "--out", out / "p"}),
                AllOf(HasSubstr("no `done` file"), HasSubstr("--force")));
    EXPECT_THAT(change({"save", run / "pass-00002", "--out", out / "p", "--force"}),
                HasSubstr("may lack variables"));
}

TEST_F(Saving, MendingOneVariableDoesNotHideTheLossOfAnotherInItsShard) {
    run.write("m/part.safetensors",
              pt::safetensors(R"({"b": {"dtype": "F32", "shape": "x", "data_offsets": [0, 4]},
        "c": {"dtype": "F32", "shape": [1], "data_offsets": [4, 8]}})",
                              "12345"));
    run.write("m/model.safetensors.index.json", R"({"weight_map": {"c": "part.safetensors"}})");
    const std::string sound = run.write("sound.safetensors", pt::safetensors({{"c", {1}, {1}}}));
    EXPECT_THAT(refusal({"restore", run / "m", "--from", sound, "--match", "c", "--out", out / "m"}),
                AllOf(HasSubstr("b: its entry"), HasSubstr("may lack variables")));
}

TEST_F(Saving, IntoARunKeepsNameCounterStateFileAndGraphInStep) {
    write_tensorflow_run(run);
    run.write("model-20.meta", "a graph");
    age(run.root());
    EXPECT_THAT(change({"save", run / "model-20", "--into", run.root()}),
                HasSubstr("global_step is set from 20 to 31"));
    EXPECT_THAT(values(run.root(), "global_step"), ElementsAre(31));
    EXPECT_EQ(read_file(run / "model-31.meta"), "a graph");
    EXPECT_THAT(state(),
                AllOf(testing::StartsWith("model_checkpoint_path: \"model-31\"\n"),
                      testing::EndsWith("\"model-30\"\nall_model_checkpoint_paths: \"model-31\"\n")));
    EXPECT_THAT(change({"save", run / "model-20", "--into", run.root(), "--step", "25"}),
                HasSubstr("may write over model-30 and model-31"));
    EXPECT_THAT(change({"save", run / "model-20", "--into", run.root(), "--keep-counter"}),
                HasSubstr("may write over model-20, model-25, model-30, model-31 and model-32"));
}

TEST_F(Saving, AManagersRunGoesByItsSaveCounterAndKeepsItsTimestamps) {
    copy_in(fixture("manager_run"));
    change({"save", run / "ckpt-1", "--into", run.root(), "--keep-last", "2"});
    EXPECT_THAT(values(run.root(), "save_counter/.ATTRIBUTES/VARIABLE_VALUE"), ElementsAre(4));
    EXPECT_EQ(values(run.root(), "step/.ATTRIBUTES/VARIABLE_VALUE"),
              values(fixture("manager_run/ckpt-1"), "step/.ATTRIBUTES/VARIABLE_VALUE"));
    EXPECT_THAT(saves(), ElementsAre("ckpt-2", "ckpt-3", "ckpt-4"));  // The loss is NaN after ckpt-2.
    EXPECT_THAT(state(), testing::ContainsRegex("ckpt-4\"\n.*timestamps: 1798201612.4151397\n.*timestamps: "
                                                "[0-9.]+\nlast_preserved_timestamp: 1798201611.291852\n"));
}

TEST_F(Saving, APaddedNameStaysPaddedAndAnEmptyFolderBecomesARun) {
    write_save(out, 7, 7);
    for (const auto& [name, bytes] : tree_of(out.root())) {
        run.write("ckpt-00000099" + name.substr(name.find('.')), bytes);
    }
    age(run.root());
    change({"save", out / "model-7", "--into", run.root()});
    EXPECT_EQ(list_run(run.root()).resume, "ckpt-00000100");
    change({"save", out / "model-7", "--into", out / "new"});
    EXPECT_EQ(list_run(out / "new").resume, "model-7");
}

TEST_F(Saving, FilesKeepTheirPermissionsAndNewOnesFollowTheirSiblings) {
    write_tensorflow_run(run);
    for (const auto& [name, bytes] : tree_of(run.root())) {
        fs::permissions(run / name, fs::perms(name == "checkpoint" ? 0664 : 0640));
    }
    fs::permissions(run.root(), fs::perms(02770));
    const mode_t usual = ::umask(077);
    change({"save", run.root(), "--into", run.root()});
    ::umask(usual);
    const auto mode = [this](const std::string& name) {
        return static_cast<int>(fs::status(run / name).permissions());
    };
    EXPECT_EQ(mode("checkpoint"), 0664);
    EXPECT_EQ(mode("model-31.index"), 0640);
    EXPECT_EQ(mode("_ckptscope/journal"), 02770);
    EXPECT_EQ(mode("_ckptscope/journal/000001.done"), 0660);
}

TEST_F(Saving, AnotherModelIsAWarningAndDoesNotPushOutTheRunsLastSave) {
    write_tensorflow_run(run);
    Bundle other(1);
    other.add("x", {1}, packed<float>({1}), 0);
    other.write(out, "other");
    EXPECT_THAT(change({"save", out / "other", "--into", run.root(), "--keep-last", "1"}),
                HasSubstr("lacks variables of the run's"));
    EXPECT_THAT(saves(), ElementsAre("model-30", "model-31"));
}

TEST_F(Saving, AWholeModelIsNoRunAndKeepsItsNames) {
    std::filesystem::create_directory(run / "variables");
    Bundle bundle(1);
    bundle.add("x", {1}, packed<float>({1}), 0);
    bundle.write(run, "variables/variables");
    age(run.root());
    EXPECT_THAT(refusal({"save", run.root(), "--into", run.root()}),
                HasSubstr("a whole model, and not a run"));
    EXPECT_THAT(refusal({"save", run.root(), "--in-place", "--rename", "x=y"}),
                HasSubstr("graph is not edited"));
}

TEST_F(Saving, ASlotIsRenamedWithItsWeight) {
    write_tensorflow_run(run);
    change({"save", run.root(), "--out", out / "a", "--rename-regex", "^w$=kernel"});
    EXPECT_TRUE(open(out / "a").index_of("kernel/Adam"));
}

TEST_F(Saving, AnExcludedSlotIsNotRestoredWithItsWeight) {
    write_tensorflow_run(run);
    std::vector<std::string> words = {"restore", run.root(),  "--from", run / "model-10", "--match",
                                      "w",       "--exclude", "*/Adam", "--out",          out / "a"};
    EXPECT_THAT(refusal(words), HasSubstr("--slots keep"));
    words.insert(words.end(), {"--slots", "keep"});
    change(words);
}

TEST_F(Saving, SlipsAreNamed) {
    write_tensorflow_run(run);
    EXPECT_THAT(refusal({"save", run.root(), "--out", out / "new/"}), HasSubstr("names a folder"));
    EXPECT_THAT(refusal({"save", run.root(), "--out", out / "a", "--exclude", "global_stepp"}),
                HasSubstr("Did you mean global_step?"));
    EXPECT_THAT(refusal({"save", run.root(), "--out", out / "a", "--rename", "ww=v"}),
                HasSubstr("no variable has a stored name that matches \"ww\""));
    for (const char* option : {"--exclude", "--rename"}) {
        EXPECT_THAT(refusal({"restore", run.root(), "--from", run.root(), "--match", "*", option, "ww=v",
                             "--out", out / "a"}),
                    HasSubstr("matches \"ww"));
    }
    EXPECT_THAT(change({"save", run.root(), "--out", out / "b", "--match", "global_step"}),
                HasSubstr("None of the model's weights"));
}

TEST_F(Saving, ADryRunWritesNothingAndAReplacementNeedsConsent) {
    write_tensorflow_run(run);
    const Tree before = tree_of(run.root());
    const nlohmann::json answer = cli({"save", run.root(), "--in-place", "--dry-run", "--json"}).parsed();
    EXPECT_EQ(answer["committed"], false);
    EXPECT_EQ(answer["plans"][0]["steps"][0]["action"], "spare");
    EXPECT_THAT(cli({"save", run.root(), "--in-place", "--shards", "1"}).err, HasSubstr("--yes"));
    EXPECT_EQ(cli({"save", run.root(), "--in-place", "--shards", "1"}, [](auto) { return false; }).status, 2);
    EXPECT_EQ(tree_of(run.root()), before);
    EXPECT_FALSE(has("_ckptscope"));
    EXPECT_EQ(cli({"save", run.root(), "--in-place", "--shards", "1"}, [](auto) { return true; }).status, 0);
    EXPECT_EQ(open(run.root()).shards.size(), 1U);
    EXPECT_FALSE(has("model-30.data-00000-of-00002"));
    EXPECT_EQ(fs::hard_link_count(run / "model-30.index"), 1U);
}

}  // namespace
}  // namespace ckptscope::test
