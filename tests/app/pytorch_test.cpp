#include <cmath>

#include "core/model/checkpoint/tied_weights.h"
#include "core/workspace/workspace.h"
#include "tests/app/change_fixture.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::uint64_t counter_in(const std::string& path) {
    return open(path).plain_counter.value_or(PlainCounter()).value;
}

using TorchChanges = ChangeTest;

TEST_F(TorchChanges, ACallbacksScoresAreNoTiedWeights) {
    const auto save_with = [this](const std::string& name, const std::string& second_key) {
        const std::string scores = pickled_dict(
            {{"best", pt::tensor("1", 1, {}, {})}, {"current", pt::tensor(second_key, 1, {}, {})}});
        return run.write(
            name, pt::torch_zip(pickled_dict({{"state_dict", pickled_dict({{"w", pt::flat("0", 2)}})},
                                              {"pytorch-lightning_version", pickled_text("2.6.0")},
                                              {"callbacks", pickled_dict({{"ModelCheckpoint", scores}})}}),
                                {{"0", {1, 2}}, {"1", {3}}, {"2", {4}}}));
    };
    change({"restore", save_with("shared.ckpt", "1"), "--from", save_with("apart.ckpt", "2"), "--match", "*",
            "--out", out / "n.ckpt"});
    EXPECT_THAT(values(out / "n.ckpt", "callbacks.ModelCheckpoint.current"), ElementsAre(4));
}

TEST_F(TorchChanges, TiedWeightsChangeTogetherAndOtherViewsStay) {
    const std::string base = run.write(
        "m.pt", pt::torch_zip(pickled_dict({{"embed", pt::flat("0", 2)},
                                            {"head", pt::flat("0", 2)},
                                            {"view", pt::tensor("0", 2, {1}, {1}, 1)},
                                            {"args", pt::object("my", "Config", {{"depth", "K\7"}})}}),
                              {{"0", {1, 2}}}));
    const std::string source = run.write("s.safetensors", pt::safetensors({{"embed", {2}, {8, 9}}}));
    EXPECT_THAT(change({"restore", base, "--from", source, "--match", "embed", "--out", out / "n.pt"}),
                HasSubstr("embed = head"));
    EXPECT_THAT(values(out / "n.pt", "head"), ElementsAre(8, 9));
    EXPECT_THAT(values(out / "n.pt", "view"), ElementsAre(2));
    EXPECT_EQ(ties_in(open(out / "n.pt")).size(), 2U);
    EXPECT_THAT(read_file(out / "n.pt"),
                AllOf(HasSubstr("my\nConfig"), HasSubstr("depth"), HasSubstr("cuda:0")));

    const std::string apart = run.write("a.npz", pt::npz({{"embed", {2}, {8, 9}}, {"head", {2}, {5, 6}}}));
    EXPECT_THAT(refusal({"restore", base, "--from", apart, "--match", "[eh]*", "--out", out / "apart.pt"}),
                HasSubstr("are tied, and would get different values"));
    change({"restore", base, "--from", apart, "--match", "[eh]*", "--out", out / "apart.pt", "--force"});
    EXPECT_THAT(values(out / "apart.pt", "head"), ElementsAre(5, 6));
}

TEST_F(TorchChanges, TheOrderInMemoryIsKept) {
    const std::string turned = pickled_dict({{"w", pt::tensor("0", 4, {2, 2}, {1, 2})}});
    const std::string base = run.write("m.pt", pt::torch_stream(turned, {{"0", counting(4)}}));
    const std::string source = run.write("s.pt", pt::torch_dict(pt::weights_at(9)));
    EXPECT_THAT(change({"restore", base, "--from", source, "--match", "w", "--out", out / "n.pt"}),
                HasSubstr("becomes a zip"));
    EXPECT_THAT(values(out / "n.pt", "w"), ElementsAre(9, 1, 2, 3));
    EXPECT_THAT(read_file(out / "n.pt"), HasSubstr(packed<float>({9, 2, 1, 3})));
}

TEST_F(TorchChanges, RenamingKeepsTheNestingUnlessEveryTensorLeavesIt) {
    const std::string value =
        pickled_dict({{"model", pickled_dict({{"fc.w", pt::flat("0", 1)}})}, {"epoch", "K\7"}});
    const std::string base = run.write("m.pt", pt::torch_zip(value, {{"0", {1}}}));
    change({"save", base, "--rename", "model.=net.", "--out", out / "nested.pt"});
    EXPECT_THAT(read_file(out / "nested.pt"),
                AllOf(HasSubstr(pickled_text("net")), HasSubstr(pickled_text("fc.w"))));
    EXPECT_EQ(counter_in(out / "nested.pt"), 7U);
    EXPECT_THAT(change({"save", base, "--rename", "model.=", "--out", out / "flat.pt"}),
                HasSubstr("other values in epoch"));
    EXPECT_THAT(names(open(out / "flat.pt")), ElementsAre("fc.w"));
    EXPECT_FALSE(open(out / "flat.pt").plain_counter);
}

TEST_F(TorchChanges, AFlippedBitIsNeverCopiedAndCanBeMended) {
    const std::string bytes = pt::torch_dict(pt::weights_at(1));
    const std::string good = run.write("good.pt", bytes);
    const std::string bad = run.write("bad.pt", bytes);
    run.flip_byte("bad.pt", bytes.find(packed<float>({2, 3})));
    for (const std::string format : {"torch", "safetensors", "npz", "torch-dcp"}) {
        EXPECT_THAT(refusal({"save", bad, "--format", format, "--out", out / "n"}),
                    AllOf(HasSubstr("bad.pt: w:"), HasSubstr("CRC")));
    }
    change({"restore", bad, "--from", good, "--match", "w", "--out", out / "n.pt"});
    EXPECT_EQ(digest(open(out / "n.pt")), digest(open(good)));
}

TEST_F(TorchChanges, EveryFormatTakesTheValuesAndSaysWhatStaysBehind) {
    pt::write_dcp(run, 5);
    for (const std::string format :
         {"torch", "safetensors", "npz", "tf-v2", "tf-v1", "mindspore", "paddle-pickle"}) {
        SCOPED_TRACE(format);
        const std::string path = out / format + "/new";
        EXPECT_THAT(change({"save", run / "step-5", "--format", format, "--out", path}),
                    AllOf(HasSubstr("names and layouts"), HasSubstr("other values in step")));
        change({"save", path, "--format", "torch-dcp", "--out", path + "-again"});
        EXPECT_THAT(values(path + "-again", "w"), ElementsAre(5, 1, 2, 3));
    }
}

TEST_F(TorchChanges, TheUsualPrefixIsSuggestedBeforeThatOfAnAverage) {
    const std::string plain = run.write("plain.pt", pt::torch_dict({{"fc.w", {1}, {1}}}));
    for (const std::string prefix : {"module.", "_orig_mod.", "state_dict.", "model.", "model.module."}) {
        const std::string wrapped =
            run.write("wrapped.pt", pt::torch_dict({{"ema.fc.w", {1}, {3}}, {prefix + "fc.w", {1}, {2}}}));
        EXPECT_EQ(cli({"diff", wrapped, plain, "--json"}).parsed()["suggested_renames"][0]["old"], prefix);
        EXPECT_EQ(cli({"diff", plain, wrapped, "--json"}).parsed()["suggested_renames"][0]["new"], prefix);
        EXPECT_THAT(refusal({"restore", plain, "--from", wrapped, "--match", "*", "--in-place"}),
                    HasSubstr("--rename '" + prefix + "='"));
    }
}

TEST_F(TorchChanges, AnIndexAndItsShardsAreReplacedTogether) {
    run.write("model.safetensors", pt::safetensors(pt::weights_at(1)));
    run.write("config.json", "{}");
    const Tree before = tree_of(run.root());
    change({"save", run.root(), "--shards", "2", "--in-place"});
    EXPECT_FALSE(has("model.safetensors"));
    EXPECT_EQ(open(run.root()).shards.size(), 2U);
    change({"save", run.root(), "--shards", "1", "--in-place"});
    EXPECT_THAT(tree_of(run.root()),
                ElementsAre(testing::Key("config.json"), testing::Key("model.safetensors")));
    EXPECT_THAT(values(run.root(), "w"), ElementsAre(1, 1, 2, 3));
    change({"undo", run.root()});
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
}

class TrainerRun : public ChangeTest {
protected:
    TrainerRun() { pt::write_trainer_run(run); }
};

TEST_F(TrainerRun, TheLossIsReadThoughItHasGoneNaN) {
    JobContext job;
    const std::vector<ScalarSeries> series = Workspace().read_log(list_run(run.root()), job).series;
    ASSERT_EQ(series.size(), 1U);
    ASSERT_EQ(series[0].points.size(), 3U);
    EXPECT_EQ(series[0].points[1].value, 3);
    EXPECT_TRUE(std::isnan(series[0].points[2].value));
}

TEST_F(TrainerRun, HalfWrittenSavesAndALostBestAreTold) {
    run.remove("checkpoint-1");
    pt::write_trainer_save(run, 4);
    run.truncate("checkpoint-3/optimizer.pt", 100);
    run.truncate("checkpoint-4/trainer_state.json", 20);
    const ckptscope::Run snapshot = list_run(run.root());
    EXPECT_THAT(states(snapshot), ElementsAre("checkpoint-1 missing", "checkpoint-2 complete",
                                              "checkpoint-3 incomplete", "checkpoint-4 incomplete"));
    EXPECT_EQ(snapshot.resume, "checkpoint-4");
    EXPECT_THAT(messages(snapshot.findings), HasSubstr("would resume from this, and fail"));
    EXPECT_EQ(open(run.root()).name, "checkpoint-2");
}

TEST_F(TrainerRun, ANewSaveHasTheCompanionsAndItsOwnStep) {
    change({"restore", run.root(), "--from", run / "checkpoint-1", "--match", "w", "--into", run.root()});
    EXPECT_THAT(values(run / "checkpoint-4", "w"), ElementsAre(1, 1, 2, 3));
    EXPECT_EQ(counter_in(run / "checkpoint-4"), 4U);
    EXPECT_EQ(read_file(run / "checkpoint-4/optimizer.pt"), read_file(run / "checkpoint-3/optimizer.pt"));
    EXPECT_THAT(read_file(run / "checkpoint-4/trainer_state.json"), HasSubstr(R"("loss": NaN, "step": 3)"));
    EXPECT_THAT(read_file(run / "checkpoint-4/model.safetensors"), HasSubstr("licence"));
    EXPECT_THAT(change({"save", run.root(), "--strip-optimizer", "--into", run.root()}), HasSubstr("afresh"));
    EXPECT_THAT(
        refusal({"save", out.write("lone.pt", pt::torch_dict(pt::weights_at(1))), "--into", run.root()}),
        HasSubstr("trainer_state.json"));
}

TEST_F(TrainerRun, ItsWeightsAndItsOptimizerChangeInPlaceUnderTheSameFolderTime) {
    const Tree before = tree_of(run.root());
    const auto time = fs::last_write_time(run / "checkpoint-2");
    change({"restore", run / "checkpoint-2", "--from", run / "checkpoint-1", "--match", "w", "--in-place"});
    change({"restore", run / "checkpoint-2/optimizer.pt", "--from", run / "checkpoint-1/optimizer.pt",
            "--match", "*", "--in-place"});
    EXPECT_THAT(values(run / "checkpoint-2", "w"), ElementsAre(1, 1, 2, 3));
    EXPECT_THAT(values(run / "checkpoint-2/optimizer.pt", "state.0.exp_avg"), ElementsAre(1, 0));
    EXPECT_EQ(fs::last_write_time(run / "checkpoint-2"), time);
    EXPECT_FALSE(has("checkpoint-2/_ckptscope"));
    change({"undo", run.root()});
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
    change({"pin", run / "checkpoint-2"});
    EXPECT_THAT(refusal({"save", run / "checkpoint-2/optimizer.pt", "--in-place"}), HasSubstr("pinned"));
}

TEST_F(TrainerRun, TheBestIsSparedAndLaterSavesAreSetAside) {
    change({"prune", run.root(), "--keep-last", "1"});
    // The loss is NaN after checkpoint-2.
    EXPECT_THAT(saves(), ElementsAre("checkpoint-1", "checkpoint-2", "checkpoint-3"));
    change({"rm", run / "checkpoint-2", "--permanent"});
    change({"resume-from", run / "checkpoint-1"});
    EXPECT_THAT(saves(), ElementsAre("checkpoint-1"));
    EXPECT_THAT(list_run(run.root()).shelved, ElementsAre(testing::Field(&Save::name, "checkpoint-3")));
}

TEST_F(TrainerRun, ASaveOfFsdpStandsForItsDistributedWeights) {
    for (const int step : {1, 2, 3}) {
        const std::string save = fmt::format("checkpoint-{}/", step);
        pt::write_dcp(out, step);
        run.remove(save + "model.safetensors");
        fs::copy(out / fmt::format("step-{}", step), run / (save + "pytorch_model_fsdp_0"));
    }
    age(run.root());
    const Tree before = tree_of(run / "checkpoint-3");
    EXPECT_THAT(states(list_run(run.root())), testing::Each(testing::EndsWith(" complete")));
    change({"restore", run.root(), "--from", run / "checkpoint-1", "--match", "w", "--in-place"});
    EXPECT_THAT(values(run / "checkpoint-3/pytorch_model_fsdp_0", "w"), ElementsAre(1, 1, 2, 3));
    EXPECT_EQ(tree_of(run / "checkpoint-3").size(), before.size());
    EXPECT_EQ(read_file(run / "checkpoint-3/trainer_state.json"), before.at("trainer_state.json"));
    EXPECT_THAT(refusal({"save", run.root(), "--format", "safetensors", "--into", run.root()}),
                HasSubstr("no place for optimizer.pt"));
    change({"restore", run.root(), "--from", run / "checkpoint-2", "--match", "w", "--into", run.root()});
    EXPECT_THAT(values(run / "checkpoint-4", "w"), ElementsAre(2, 1, 2, 3));
    change({"rm", run / "checkpoint-2"});
    EXPECT_THAT(saves(), ElementsAre("checkpoint-1", "checkpoint-3", "checkpoint-4"));
}

using LightningRun = ChangeTest;

TEST_F(LightningRun, LastAndItsTargetAndTheBestAreSpared) {
    pt::write_lightning_run(run);
    EXPECT_EQ(list_run(run.root()).resume, "last.ckpt");
    EXPECT_THAT(refusal({"rm", run / "epoch=0-step=3.ckpt"}), HasSubstr("last.ckpt links"));
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("epoch=0-step=1.ckpt", "epoch=0-step=3.ckpt", "last.ckpt"));
    run.remove("epoch=0-step=3.ckpt");
    EXPECT_THAT(list_run(run.root()).resume_advice, HasSubstr("from step 0"));
}

TEST_F(LightningRun, ItsScoresAreNoSignOfAnotherRunOrOfDivergence) {
    pt::write_lightning_run(run);
    EXPECT_EQ(messages(list_run(run.root()).findings), "");
    EXPECT_EQ(cli({"drift", run.root(), "--json"}).parsed()["first_nonfinite"], nullptr);
    EXPECT_THAT(change({"restore", run.root(), "--from", run / "epoch=0-step=1.ckpt", "--match", "w",
                        "--into", run.root()}),
                testing::Not(HasSubstr("warning")));
    EXPECT_THAT(change({"resume-from", run / "epoch=0-step=2.ckpt"}), testing::Not(HasSubstr("Inf")));
    EXPECT_THAT(saves(), ElementsAre("epoch=0-step=1.ckpt", "epoch=0-step=2.ckpt", "last.ckpt"));
}

TEST_F(LightningRun, WithoutALastSavePlansGiveThePathToResumeFrom) {
    pt::write_lightning_run(run);
    run.remove("last.ckpt");
    EXPECT_THAT(change({"save", run / "epoch=0-step=2.ckpt", "--into", run.root()}),
                HasSubstr("ckpt_path=\"" + run / "epoch=0-step=4.ckpt"));
    EXPECT_EQ(counter_in(run / "epoch=0-step=4.ckpt"), 4U);
    EXPECT_THAT(change({"resume-from", run / "epoch=0-step=2.ckpt"}),
                HasSubstr("ckpt_path=\"" + run / "epoch=0-step=2.ckpt"));
}

TEST_F(TorchChanges, ALoneArrayStaysLoneAndKeepsTheArraysAfterIt) {
    const auto array = [](const std::string& type, const std::string& data) {
        return pt::npy("{'descr': '" + type + "', 'fortran_order': False, 'shape': (2,), }", data);
    };
    const std::string next = array("|u1", "yz");
    for (const std::string type : {"|u1", "|S1"}) {
        const std::string base = run.write(type.substr(1), array(type, "ab") + next);
        const std::string source = out.write("source.npy", array(type, "cd"));
        age(run.root());
        change({"restore", base, "--from", source, "--match", "tensor", "--in-place"});
        EXPECT_THAT(read_file(base), AllOf(testing::StartsWith("\x93NUMPY"), HasSubstr("cd\x93NUMPY"),
                                           testing::EndsWith("yz")));
    }
}

using NumberedRun = ChangeTest;

TEST_F(NumberedRun, FoldsAreNoSeriesAndARankersEpochsAre) {
    for (const std::string name : {"net_fold_0.pt", "net_fold_1.pt", "net_fold_2.pt", "reranker_0.pt",
                                   "reranker_1.pt", "reranker_2.pt"}) {
        run.write(name, pt::torch_dict(pt::weights_at(1)));
    }
    age(run.root());
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("net_fold_0.pt", "net_fold_1.pt", "net_fold_2.pt", "reranker_2.pt"));
}

TEST_F(NumberedRun, ADistributedSaveIsNamedAfterItsOwnModel) {
    for (int step = 1; step <= 4; ++step) {
        pt::write_dcp(run, step);
        fs::rename(run / ("step-" + std::to_string(step)),
                   run / ((step <= 2 ? "actor_" : "critic_") + std::to_string(step)));
    }
    age(run.root());
    change({"save", run / "critic_4", "--into", run.root()});
    EXPECT_EQ(saves().back(), "critic_5");
}

TEST_F(NumberedRun, SavesAreInOrderOfTheirNumbersAndANewOneSkipsNoEpoch) {
    pt::write_epoch(run, 9);
    pt::write_epoch(run, 10);
    run.write("epoch_11.pt", pt::torch_dict(pt::weights_at(11)).substr(0, 300));
    age(run.root());
    EXPECT_THAT(states(list_run(run.root())),
                ElementsAre("epoch_9.pt complete", "epoch_10.pt complete", "epoch_11.pt incomplete"));
    EXPECT_THAT(change({"save", run.root(), "--into", run.root()}), HasSubstr("epoch stays at 10"));
    EXPECT_EQ(counter_in(run / "epoch_12.pt"), 10U);
}

TEST_F(NumberedRun, RanksAndShardsAreNoSeries) {
    for (const std::string name :
         {"rank_0.pt", "rank_1.pt", "model-00001-of-00002.bin", "model-00002-of-00002.bin",
          "consolidated.00.pth", "consolidated.01.pth"}) {
        run.write(name, pt::torch_dict(pt::weights_at(1)));
    }
    age(run.root());
    EXPECT_THAT(refusal({"prune", run.root(), "--keep-last", "1"}), HasSubstr(run.root()));
}

TEST_F(NumberedRun, ADistributedSaveKeepsItsChunksAndTakesItsStep) {
    pt::write_dcp_run(run);
    pt::write_dcp(run, 4);
    run.remove("step-4/.metadata");
    age(run.root());
    EXPECT_EQ(list_run(run.root()).resume, "step-3");
    change({"restore", run.root(), "--from", run / "step-1", "--match", "w", "--into", run.root()});
    EXPECT_EQ(digest(open(run / "step-5")).at("w"), digest(open(run / "step-1")).at("w"));
    EXPECT_EQ(counter_in(run / "step-5"), 5U);
    EXPECT_EQ(list_run(run.root()).resume, "step-5");
}

TEST(TorchShards, AMemberThatCannotBeReadHasARowOfItsOwn) {
    const Scratch folder;
    std::string zip = pt::torch_dict(pt::weights_at(1));
    zip[zip.find("save/data/0") - 30] = 'X';  // The signature of its local header.
    const nlohmann::json shards = cli({"shards", folder.write("m.pt", zip), "--json"}).parsed()["shards"];
    ASSERT_EQ(shards.size(), 2);
    EXPECT_EQ(shards[0]["pieces"][0]["variable"], "w");
    EXPECT_EQ(shards[1]["pieces"][0]["variable"], "b");
    EXPECT_EQ(shards[1]["present"], false);
}

}  // namespace
}  // namespace ckptscope::test
