// Folders as real projects name their saves: which are runs, and in what order.
#include <fmt/format.h>

#include "tests/app/change_fixture.h"
#include "tests/support/optimizers.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

using RunOrder = ChangeTest;

TEST_F(RunOrder, EachNamingGivesItsOrderAndPrunesToTheLastTwo) {
    const std::vector<std::vector<std::string>> namings = {
        {"ep8_acc_0.95.pt", "ep9_acc_0.91.pt", "ep10_acc_0.88.pt"},
        {"model_2025-12-30.pt", "model_2025-12-31.pt", "model_2026-01-01.pt"},
        {"vocoder_1_500.tar", "vocoder_2_1000.tar", "vocoder_2_1500.tar"},
        {"model_0008999.pth", "model_0009999.pth", "model_0010999.pth"},
        {"8epoch.pth", "9epoch.pth", "10epoch.pth"},
        {"voice_e8_s800.pth", "voice_e9_s900.pth", "voice_e10_s1000.pth"},
        {"ep8-ba800-rank0.pt", "ep9-ba900-rank0.pt", "ep10-ba1000-rank0.pt"},
        {"best_model_800.pth", "best_model_900.pth", "best_model_1200.pth"},
        {"8_net.pth", "9_net.pth", "10_net.pth"},
        {"ckpt.8.pth", "ckpt.9.pth", "ckpt.10.pth"},
        {"seed3_iter_8.pt", "seed3_iter_9.pt", "seed3_iter_10.pt"},
    };
    for (const std::vector<std::string>& names : namings) {
        write_torch_saves(names);
        EXPECT_THAT(saves(), ElementsAreArray(names));
        prune_to(2);
        EXPECT_THAT(saves(), ElementsAre(names[1], names[2]));
        run.remove(names[1]);
        run.remove(names[2]);
    }
}

TEST_F(RunOrder, AnEpochComesBeforeTheStepWithinIt) {
    for (const char* name : {"net-1_900", "net-2_100", "net-2_90"}) {
        run.write(fmt::format("{}.safetensors", name), pt::safetensors(pt::weights_at(1)));
    }
    EXPECT_THAT(saves(),
                ElementsAre("net-1_900.safetensors", "net-2_90.safetensors", "net-2_100.safetensors"));
}

TEST_F(RunOrder, ANumberBeforeTheSuffixIsTensorFlowsStep) {
    for (const char* name : {"cp-0005.ckpt", "cp-0010.ckpt", "cp-0015.ckpt"}) {
        Bundle bundle;
        bundle.add("w", {}, packed<float>({1}));
        bundle.write(run, name);
    }
    write_state(run, {"cp-0015.ckpt"});
    age(run.root());
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("cp-0015.ckpt"));
}

TEST_F(RunOrder, StoredStepsOrderSavesOfSeveralNames) {
    const std::vector<std::string> names = {"checkpoint_1_50.pt", "checkpoint1.pt", "checkpoint_2_150.pt",
                                            "checkpoint2.pt"};
    for (std::uint64_t step = 0; const std::string& name : names) {
        run.write(name, pt::torch_dict(pt::weights_at(1), {{"global_step", pt::number(step += 50)}}));
    }
    EXPECT_THAT(saves(), ElementsAreArray(names));
}

TEST_F(RunOrder, AFinalSaveComesLastAndABestOneStandsForNothing) {
    write_torch_saves({"model_0000099.pth", "model_best.pth", "model_0000199.pth", "model_final.pth"});
    EXPECT_EQ(open(run.root()).name, "model_final.pth");
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("model_best.pth", "model_0000199.pth", "model_final.pth"));
}

TEST_F(RunOrder, AGeneratorAndItsDiscriminatorAreOneSave) {
    write_torch_saves({"G_400.pth", "D_400.pth", "G_800.pth", "D_800.pth", "G_1200.pth", "D_1200.pth"});
    change({"resume-from", run / "G_800.pth"});
    EXPECT_THAT(entries(), ElementsAre("D_400.pth", "D_800.pth", "G_400.pth", "G_800.pth"));
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("D_800.pth", "G_800.pth"));
}

TEST_F(RunOrder, DiffusersKeepsItsWeightsInASubfolder) {
    for (const int step : {500, 1000}) {
        const std::string save = fmt::format("checkpoint-{}/", step);
        run.write(save + "unet/diffusion_pytorch_model.safetensors", pt::safetensors(pt::weights_at(step)));
        run.write(save + "unet/config.json", "{}");
        run.write(save + "optimizer.bin", pt::adam_file({pt::weights_at(step)}));
    }
    age(run.root());
    EXPECT_THAT(states(list_run(run.root())),
                ElementsAre("checkpoint-500 complete", "checkpoint-1000 complete"));
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("checkpoint-1000"));
}

TEST_F(RunOrder, SavedModelFoldersAreSaves) {
    for (const std::string name : {"cp-0009.ckpt", "cp-0010.ckpt"}) {
        Bundle bundle;
        bundle.add("w", {}, packed<float>({1}));
        bundle.add("x", {}, packed<float>({2}));
        bundle.write(run, name + "/variables/variables");
        run.write(name + "/saved_model.pb", "\x08\x01");
    }
    age(run.root());
    EXPECT_THAT(saves(), ElementsAre("cp-0009.ckpt", "cp-0010.ckpt"));
    const Tree before = tree_of(run.root());
    EXPECT_THAT(refusal({"save", run / "cp-0009.ckpt", "--rename", "w=v", "--in-place"}),
                HasSubstr("graph is not edited"));
    change({"save", run / "cp-0009.ckpt", "--shards", "2", "--in-place"});
    EXPECT_THAT(tree_of(run / "cp-0009.ckpt"), testing::SizeIs(4));
    change({"undo", run / "cp-0009.ckpt"});
    EXPECT_EQ(tree_of(run.root()), before);
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("cp-0010.ckpt"));
}

TEST_F(RunOrder, ASlashInAMetricsNameGivesEachLightningSaveAFolder) {
    for (const int step : {9, 10}) {
        pt::write_lightning_save(out, step);
        run.write(fmt::format("epoch={}-val/loss=0.{}.ckpt", step, 20 - step),
                  read_file(out / fmt::format("epoch=0-step={}.ckpt", step)));
    }
    age(run.root());
    EXPECT_THAT(values(run.root(), "b"), ElementsAre(10, 7));
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("epoch=10-val"));
}

TEST_F(RunOrder, TheFoldersOfFoldsAreNoRun) {
    pt::write_dcp_run(out);
    for (const int fold : {1, 2, 3}) {
        std::filesystem::rename(out / fmt::format("step-{}", fold), run / fmt::format("fold_{}", fold));
    }
    EXPECT_THAT(refusal({"prune", run.root(), "--keep-last", "1"}), HasSubstr("fold_1"));
}

TEST_F(RunOrder, AFolderOpensTheOneRunBelowItAndNamesSeveral) {
    write_torch_saves({"logs/version_1/checkpoints/step_1.pt", "logs/version_1/checkpoints/step_2.pt"});
    run.write("logs/version_0/hparams.yaml", "{}");
    EXPECT_EQ(list_run(run / "logs").folder, run / "logs/version_1/checkpoints");
    write_torch_saves({"logs/version_2/checkpoints/step_1.pt"});
    EXPECT_THAT(refusal({"prune", run / "logs", "--keep-last", "1"}),
                HasSubstr("version_1/checkpoints and version_2/checkpoints"));
}

TEST_F(RunOrder, AnExportInTheRunsFolderHidesNoSaveFromVerifyingOrContinuing) {
    pt::write_trainer_run(run);
    age(run.write("model.safetensors", pt::safetensors(pt::weights_at(9))));
    EXPECT_THAT(values(run.root(), "b"), ElementsAre(9, 7));
    EXPECT_EQ(cli({"verify", run.root()}).status, 0);
    change({"save", run.root(), "--into", run.root()});
    EXPECT_THAT(values(run / "checkpoint-4", "b"), ElementsAre(3, 7));
    run.flip_byte("checkpoint-4/optimizer.pt",
                  read_file(run / "checkpoint-4/optimizer.pt").find(packed<float>({3})));
    EXPECT_EQ(cli({"verify", run.root()}).status, 1);
    run.truncate("checkpoint-4/optimizer.pt", 100);
    EXPECT_THAT(cli({"verify", run.root()}).out, HasSubstr("training would resume from this save"));
}

TEST_F(RunOrder, AFolderThatDoesNotOpenSaysWhatItHolds) {
    run.write("step8/tp0/weights.pt", pt::torch_dict(pt::weights_at(8)));
    run.write("step9/tp0/weights.pt", pt::torch_dict(pt::weights_at(9)));
    EXPECT_THAT(cli({"history", run.root()}).err, HasSubstr("step9/tp0/weights.pt"));
    out.write("m.01.tflite", "....TFL3....");
    EXPECT_THAT(cli({"history", out.root()}).err, HasSubstr("m.01.tflite: this is a TensorFlow Lite model"));
}

}  // namespace
}  // namespace ckptscope::test
