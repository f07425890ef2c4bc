// What pruning keeps beyond its rules, and what a rule refuses to judge.
#include <fmt/format.h>

#include <cmath>
#include <random>

#include "core/model/run/save_metrics.h"
#include "core/workspace/workspace.h"
#include "tests/app/change_fixture.h"
#include "tests/support/optimizers.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

class Keeping : public ChangeTest {
protected:
    void write_step(int step, const std::vector<Floats>& tensors) const {
        run.write(fmt::format("step_{}.pt", step), pt::torch_dict(tensors));
        age(run.root());
    }

    static std::vector<std::string> keep_best(const std::string& folder, int count) {
        return {"prune", folder, "--keep-best", std::to_string(count), "--metric", "loss", "--mode", "min"};
    }

    /// The loss falls from save to save.
    void write_trainer_saves(int count) const {
        std::string log;
        for (int step = 1; step <= count; ++step) {
            pt::write_trainer_save(run, step);
            log += fmt::format(R"({}{{"loss": {}, "step": {}}})", step > 1 ? "," : "", 100 - step, step);
            run.write(fmt::format("checkpoint-{}/trainer_state.json", step),
                      fmt::format(R"({{"global_step": {}, "log_history": [{}]}})", step, log));
        }
        age(run.root());
    }

    /// Changes a byte as a failing disk does, and leaves the file's time alone.
    void rot(const std::string& name, const std::string& bytes) const {
        const auto time = std::filesystem::last_write_time(run / name);
        run.flip_byte(name, read_file(run / name).find(bytes));
        std::filesystem::last_write_time(run / name, time);
    }
};

TEST_F(Keeping, EachModelOfAFolderKeepsItsNewest) {
    write_torch_saves({"resnet50-100.pt", "resnet50-200.pt", "resnet101-300.pt", "resnet101-400.pt"});
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("resnet101-400.pt", "resnet50-200.pt"));
}

TEST_F(Keeping, SavesOfOneNameAndOtherShapesAreTwoSeries) {
    for (const int step : {1, 2, 3, 4}) {
        write_step(step, {pt::filled("w", {step < 3 ? 2U : 3U}, 1)});
    }
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("step_2.pt", "step_4.pt"));
}

TEST_F(Keeping, EachFoldKeepsItsOnlySave) {
    for (const int fold : {1, 2, 3}) {
        pt::write_lightning_save(out, fold);
        run.write(fmt::format("fold{0}-epoch=0-step={0}.ckpt", fold),
                  read_file(out / fmt::format("epoch=0-step={}.ckpt", fold)));
    }
    age(run.root());
    prune_to(1);
    EXPECT_EQ(entries().size(), 3U);
}

TEST_F(Keeping, ARestartedRunKeepsTheNewestOfEachStart) {
    write_torch_saves({"step_50.pt", "step_100.pt", "step_10.pt", "step_20.pt"});
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("step_100.pt", "step_20.pt"));
}

TEST_F(Keeping, ACopyOfTheNewestTakesNoPlace) {
    write_torch_saves({"step_1.pt", "step_2.pt", "step_3.pt", "last.pt"});
    prune_to(2);
    EXPECT_THAT(saves(), ElementsAre("step_2.pt", "step_3.pt", "last.pt"));
}

TEST_F(Keeping, WhatStaysIsReadAgainWhateverTheCacheSays) {
    write_torch_saves({"step_1.pt", "step_2.pt", "step_3.pt"});
    ASSERT_EQ(cli({"drift", run.root()}).status, 0);
    rot("step_3.pt", packed<float>({3, 1, 2, 3}));
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("step_2.pt", "step_3.pt"));
}

TEST_F(Keeping, ASaveWithADamagedOptimizerStandsInForNoOther) {
    write_trainer_saves(3);
    rot("checkpoint-3/optimizer.pt", "PK");
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("checkpoint-2", "checkpoint-3"));
}

TEST_F(Keeping, NorDoesOneWithoutAnOptimizer) {
    write_trainer_saves(3);
    run.remove("checkpoint-3/optimizer.pt");
    age(run.root());
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("checkpoint-2", "checkpoint-3"));
}

TEST_F(Keeping, NorACastThatTheProgramCannotLoad) {
    write_tensorflow_run(run);
    change({"save", run.root(), "--cast", "bfloat16", "--into", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), Contains("model-30"));
}

TEST_F(Keeping, ANaNInASecondModelCounts) {
    for (const int step : {1, 2, 3}) {
        const std::string save = fmt::format("checkpoint_{}/", step);
        run.write(save + "model.safetensors", pt::safetensors(pt::weights_at(step)));
        run.write(save + "model_1.safetensors", pt::safetensors({{"v", {1}, {step == 3 ? NAN : 1}}}));
        run.write(save + "optimizer.bin", pt::adam_file({pt::weights_at(step)}));
    }
    age(run.root());
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("checkpoint_2", "checkpoint_3"));
}

TEST_F(Keeping, AMaskOfMinusInfinityHidesNoCleanSave) {
    for (const int step : {1, 2, 3}) {
        write_step(step, {{"mask", {2}, {0, -INFINITY}}, {"w", {1}, {step == 3 ? NAN : 1}}});
    }
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("step_2.pt", "step_3.pt"));
}

TEST_F(Keeping, TheSaveBeforeANaNOutlivesItsRepair) {
    write_tensorflow_run(run);
    write_save(run, 30, NAN);
    age(run.root());
    change({"restore", run.root(), "--from", run / "model-20", "--match", "w", "--match", "b", "--into",
            run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("model-20", "model-31"));
    prune_to(1);
    EXPECT_THAT(saves(), Contains("model-31"));
}

TEST_F(Keeping, TheUsersFilesInASavesFolderStay) {
    write_trainer_saves(4);
    run.write("checkpoint-1/eval_results.json", "{}");
    run.write("checkpoint-2/merged/model.safetensors", pt::safetensors(pt::weights_at(9)));
    age(run.root());
    change({"rm", run / "checkpoint-1", "--permanent"});
    change({"prune", run.root(), "--keep-last", "1", "--permanent"});
    EXPECT_THAT(tree_of(run / "checkpoint-1"), ElementsAre(Key("eval_results.json")));
    EXPECT_THAT(tree_of(run / "checkpoint-2"), ElementsAre(Key("merged/model.safetensors")));
    EXPECT_FALSE(has("checkpoint-3"));
}

TEST_F(Keeping, AFolderThatOnlyTheUsersFilesAreLeftInDoesNotLookNewToTheTrainer) {
    write_trainer_saves(4);
    run.write("checkpoint-2/report.md", "mine");
    run.write("checkpoint-3/report.md", "mine");
    age(run.root());
    const auto times = [this] {
        return std::pair(std::filesystem::last_write_time(run / "checkpoint-2"),
                         std::filesystem::last_write_time(run / "checkpoint-3"));
    };
    const auto before = times();
    change({"rm", run / "checkpoint-2", "--permanent"});
    prune_to(1);
    EXPECT_FALSE(has("checkpoint-3/model.safetensors"));
    EXPECT_EQ(times(), before);
    change({"undo", run.root()});
    EXPECT_EQ(times(), before);
}

TEST_F(Keeping, ANoteAddedToAnOldSaveIsNoRestart) {
    write_trainer_saves(4);
    run.write("checkpoint-3/notes.md", "mine");
    prune_to(1);
    EXPECT_FALSE(has("checkpoint-3/model.safetensors"));
}

TEST_F(Keeping, APlanSaysThatTheTrainerWouldTakeABrokenSave) {
    write_trainer_saves(4);
    run.write("checkpoint-4/optimizer.pt", read_file(run / "checkpoint-4/optimizer.pt").substr(0, 200));
    age(run.root());
    EXPECT_THAT(change({"prune", run.root(), "--keep-last", "1"}),
                AllOf(HasSubstr("would resume from checkpoint-4, and fail"),
                      testing::Not(HasSubstr("To resume from"))));
}

/// A fit of two steps, and then in the same folder a fit of four, which goes NaN at step 3.
class TwoFits : public ChangeTest {
protected:
    void SetUp() override {
        const std::vector<std::pair<int, std::string>> written = {{1, ""},    {2, ""}, {1, "-v1"},
                                                                  {2, "-v1"}, {3, ""}, {4, ""}};
        std::vector<std::string> names;
        for (const auto& [step, version] : written) {
            names.push_back(fmt::format("epoch=0-step={}{}.ckpt", step, version));
            run.write(names.back(),
                      pt::torch_dict({pt::filled("w", {2}, step == 3 ? NAN : 1)},
                                     {{"global_step", pt::number(static_cast<std::uint64_t>(step))},
                                      {"pytorch-lightning_version", pickled_text("2.6.0")}}));
        }
        age_in_order(names);
    }
};

TEST_F(TwoFits, TheFirstKeepsItsLastSaveWithOrWithoutTheFileTimes) {
    const auto going = [this] {
        return cli({"prune", run.root(), "--keep-last", "1", "--dry-run", "--json"})
            .parsed()["plans"][0]["steps"]
            .dump();
    };
    const auto spares_both_ends = AllOf(HasSubstr("step=1.ckpt"), testing::Not(HasSubstr("step=2")));
    EXPECT_THAT(going(), spares_both_ends);
    age(run.root());
    EXPECT_THAT(going(), spares_both_ends);
}

TEST_F(TwoFits, TheSecondGoesBackToItsOwnSave) {
    EXPECT_EQ(cli({"check", run.root(), "--json"}).parsed()["problems"][0]["last_good"],
              "epoch=0-step=2-v1.ckpt");
    change({"resume-from", run / "epoch=0-step=2-v1.ckpt"});
    EXPECT_THAT(entries(), ElementsAre("epoch=0-step=1-v1.ckpt", "epoch=0-step=1.ckpt",
                                       "epoch=0-step=2-v1.ckpt", "epoch=0-step=2.ckpt"));
}

TEST_F(Keeping, TheHighestFolderIsNeverLeftHalfForTheTrainerToFind) {
    write_trainer_saves(2);
    run.write("checkpoint-2/notes.md", "mine");
    age(run.root());
    EXPECT_THAT(refusal({"rm", run / "checkpoint-2"}), AllOf(HasSubstr("notes.md"), HasSubstr("--force")));
}

TEST_F(Keeping, ASaveThatCannotBeReadIsNoWorseForThat) {
    write_trainer_saves(5);
    run.remove("checkpoint-2/model.safetensors");
    // Even root cannot read through a link that leads to itself.
    std::filesystem::create_symlink("model.safetensors", run / "checkpoint-2/model.safetensors");
    const nlohmann::json save = cli({"history", run.root(), "--json"}).parsed()["checkpoints"][1];
    EXPECT_EQ(save["damaged"], false);
    change(keep_best(run.root(), 2));
    EXPECT_THAT(saves(), ElementsAre("checkpoint-2", "checkpoint-4", "checkpoint-5"));
}

TEST_F(Keeping, SaveNumbersAreNotTakenForTheLogsSteps) {
    write_torch_saves({"ckpt-1.pt", "ckpt-2.pt", "ckpt-3.pt"});
    const auto listed = list_run(run.root());
    const RunLog log{.series = {{.name = "loss", .points = {{100, 3}, {200, 1}, {300, 2}}}}};
    EXPECT_THAT(error_of([&] { metric_of_saves(listed, {listed.saves}, log, "loss"); }),
                HasSubstr("their names count something else"));
}

TEST_F(Keeping, ALogThatASpreadsheetHasSavedGivesTheSameFigures) {
    pt::write_lightning_run(run);
    for (const char* text :
         {"epoch,loss,step,phase\n0,0.5,1,warm\n0,0.25,2,\n0,nan,3,\n",
          "\xEF\xBB\xBF\"loss\",\"step\"\r\n\"0.5\",\"1\"\r\n\"0.25\",\"2\"\r\n\"nan\",\"3\"",
          ",loss,Step\n0,0.5,1.0\n1,0.25,2.0\n2,nan,3.0\n",
          "sep=;\nloss;step\n0,5;1\n2,5E-01;2\nnan;3\n;\n"}) {
        run.write("metrics.csv", text);
        const RunLog log = Workspace().read_log(list_run(run.root()), unwatched);
        ASSERT_EQ(log.series.size(), 1U) << text;
        ASSERT_EQ(log.series[0].points.size(), 3U);
        EXPECT_EQ(log.series[0].points[1].position, 2);
        EXPECT_EQ(log.series[0].points[1].value, 0.25);
    }
}

TEST_F(Keeping, ALogInDoubtIsNamedWithItsLine) {
    pt::write_lightning_run(run);
    for (const char* row : {"\"1,250\",2", "0.5,nan", "0,25,2"}) {
        run.write("metrics.csv", fmt::format("loss,step\n0.5,1\n{}\n", row));
        EXPECT_THAT(refusal(keep_best(run.root(), 1)), HasSubstr("metrics.csv: line 3"));
    }
}

TEST_F(Keeping, ABareNumberThatIsASizeMakesNoSeries) {
    for (const std::uint64_t rank : {4U, 8U, 12U, 16U}) {
        run.write(fmt::format("lora_{}.pt", rank), pt::torch_dict({pt::filled("w", {rank}, 1)}));
    }
    age(run.root());
    prune_to(1);
    EXPECT_EQ(entries().size(), 4U);
}

TEST_F(Keeping, NorDoesOneThatCountsModels) {
    const std::vector<std::vector<std::string>> folders = {
        {"best_model_0.pth", "best_model_1.pth", "best_model_2.pth"},
        {"model_4812300_final.pt", "model_4812307_final.pt", "model_4812314_final.pt"},
        {"subject_1.pt", "subject_2.pt", "subject_3.pt"},
        {"net_0.pt", "net_42.pt", "net_2024.pt"},
        {"unet_128.pth", "unet_224.pth", "unet_256.pth"},
    };
    for (const std::vector<std::string>& names : folders) {
        write_torch_saves(names);
        cli({"prune", run.root(), "--keep-last", "1", "--yes"});
        EXPECT_TRUE(std::ranges::all_of(names, [this](const std::string& name) { return has(name); }))
            << names[0];
    }
}

/// Saves called `model_0.pt` and on, which store no step.
class BareNumbers : public ChangeTest {
protected:
    /// Each is `noise` away from the one before it if `trains_on`, and else from the model that all began
    /// with.
    void write_models(int count, float noise, bool trains_on, int interval = 1) {
        std::vector<float> start = moved(std::vector<float>(200), 1);
        std::vector<std::string> names;
        for (int number = 0; number < count; ++number) {
            const std::vector<float> head = moved(start, noise);
            start = trains_on ? head : start;
            names.push_back(fmt::format("model_{}.pt", number * interval));
            write_model(names.back(), head);
        }
        age_in_order(names);
    }

    void write_model(const std::string& name, const std::vector<float>& values) {
        run.write(name, pt::torch_dict({pt::filled("frozen", {40, 40}, 1), {"head", {10, 20}, values}}));
    }

    std::vector<float> moved(std::vector<float> values, float noise) {
        std::ranges::for_each(values, [&](float& value) { value += noise * normal_(random_); });
        return values;
    }

private:
    std::seed_seq seed_{1};
    std::mt19937 random_{seed_};
    std::normal_distribution<float> normal_;
};

TEST_F(BareNumbers, FoldsAllStayEvenIfTunedFromOneModel) {
    for (const int count : {2, 3, 5, 20}) {
        for (const float noise : {0.001F, 10.0F}) {
            write_models(count, noise, false);
            EXPECT_THAT(cli({"prune", run.root(), "--keep-last", "1", "--yes"}).out,
                        HasSubstr("such as a fold"));
            EXPECT_EQ(entries().size(), count);
        }
    }
    change({"rm", run / "model_3.pt"});
}

TEST_F(BareNumbers, RoundNumbersCountStepsUnlessTheWeightsAreUnrelated) {
    write_models(4, 10, false, 100);
    prune_to(1);
    EXPECT_EQ(entries().size(), 4U);
    write_models(4, 0.1F, true, 100);
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("model_300.pt"));
}

TEST_F(BareNumbers, RoundSeedsThatWereTunedFromOneModelStay) {
    write_models(3, 0.01F, false, 100);
    EXPECT_THAT(cli({"prune", run.root(), "--keep-last", "1", "--yes"}).out, HasSubstr("such as a fold"));
    write_models(3, 0.01F, true, 100);
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("model_200.pt"));
}

TEST_F(BareNumbers, RoundSeedsStayIfTheyStartLate) {
    write_models(5, 0.01F, false, 100);
    for (const char* name : {"model_0.pt", "model_100.pt"}) {
        run.remove(name);
        const std::size_t count = entries().size();
        prune_to(1);
        EXPECT_EQ(entries().size(), count) << name;
    }
}

TEST_F(BareNumbers, ThreeSavesMustLieOnAStraightPath) {
    const std::vector<float> start = moved(std::vector<float>(200), 1);
    const std::vector<float> drift = moved(std::vector<float>(200), 0.01F);
    // With much noise of their own, these are folds that stopped early, and in order by chance.
    for (const float noise : {0.005F, 0.001F}) {
        std::vector<float> values = start;
        for (const char* name : {"model_0.pt", "model_1.pt", "model_2.pt"}) {
            std::ranges::transform(values, drift, values.begin(), std::plus());
            write_model(name, moved(values, noise));
        }
        age_in_order({"model_0.pt", "model_1.pt", "model_2.pt"});
        prune_to(1);
        EXPECT_EQ(entries().size(), noise > 0.002F ? 3U : 1U);
    }
}

TEST_F(BareNumbers, ACopyWithoutFileTimesKeepsTheNewestSaveOfARestart) {
    for (const int restarted : {1, 3, 5}) {
        std::vector<float> values;
        for (int epoch = 1; epoch <= 6; ++epoch) {
            values = epoch == 1 || epoch == restarted + 1 ? moved(std::vector<float>(200), 1)
                                                          : moved(values, 0.01F);
            write_model(fmt::format("epoch_{}.pt", epoch), values);
        }
        age(run.root());
        prune_to(1);
        EXPECT_THAT(entries(), ElementsAre(fmt::format("epoch_{}.pt", restarted), "epoch_6.pt"));
    }
}

TEST_F(BareNumbers, ACopyKeepsTheNewestSavesOfTwoRestartsThatEndSideBySide) {
    std::vector<float> values;
    for (int epoch = 1; epoch <= 6; ++epoch) {
        values =
            epoch == 1 || epoch == 4 || epoch == 5 ? moved(std::vector<float>(200), 1) : moved(values, 0.01F);
        write_model(fmt::format("epoch_{}.pt", epoch), values);
    }
    age(run.root());
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("epoch_3.pt", "epoch_4.pt", "epoch_6.pt"));
}

TEST_F(BareNumbers, EpochsArePrunedEvenIfEachStepIsRandom) {
    for (const int count : {5, 20}) {
        write_models(count, 0.01F, true);
        change({"prune", run.root(), "--keep-last", "1", "--permanent"});
        EXPECT_THAT(entries(), ElementsAre(fmt::format("model_{}.pt", count - 1)));
    }
}

TEST_F(Keeping, TheLogOfASecondFitDoesNotJudgeTheFirst) {
    pt::write_lightning_run(run);
    run.write("epoch=0-step=1-v1.ckpt", read_file(run / "epoch=0-step=1.ckpt"));
    run.write("metrics.csv", "loss,step\n3,1\n2,2\n1,3\n");
    EXPECT_THAT(refusal(keep_best(run.root(), 1)), HasSubstr("different trainings"));
}

}  // namespace
}  // namespace ckptscope::test
