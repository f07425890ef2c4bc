#include <sys/stat.h>

#include <cmath>

#include "tests/app/change_fixture.h"
#include "tests/support/simulated_run.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

class Checking : public ChangeTest {
protected:
    nlohmann::json checked(int status, const std::string& save = {}) const {
        const Answer answer = cli({"check", save.empty() ? run.root() : run / save, "--json"});
        EXPECT_EQ(answer.status, status) << answer.out << answer.err;
        return answer.parsed();
    }

    /// Writes the run, and returns its only problem.
    nlohmann::json only_problem() const {
        training.write(run);
        const nlohmann::json problems = checked(1)["problems"];
        EXPECT_EQ(problems.size(), 1) << problems;
        return problems.at(0);
    }

    void expect_healthy() const {
        training.write(run);
        EXPECT_EQ(checked(0)["problems"], nlohmann::json::array());
    }

    void set_rate_after(int start, const std::string& part, double rate) {
        training.rate = [=](const std::string& name, int step) {
            return step > start && name.find(part) != std::string::npos ? rate : 1;
        };
    }

    static std::vector<std::string> variables_of(const nlohmann::json& problem) {
        return problem["variables"];
    }

    SimulatedRun training;
};

TEST_F(Checking, AHealthyRunResumesFromItsNewestSave) {
    training.write(run);
    const nlohmann::json answer = checked(0);
    EXPECT_EQ(answer["ok"], true);
    EXPECT_EQ(answer["last_good"], "step_100.pt");
    EXPECT_THAT(cli({"check", run.root()}).out, HasSubstr("No problem was found in the 10 complete saves."));
}

TEST_F(Checking, AJumpNamesItsLayerAndTheSaveBeforeIt) {
    set_rate_after(60, "layers.2.", 30);
    const nlohmann::json problem = only_problem();
    EXPECT_EQ(problem["kind"], "divergence");
    EXPECT_EQ(problem["first_save"], "step_70.pt");
    EXPECT_THAT(variables_of(problem), AllOf(SizeIs(4), Each(HasSubstr("layers.2."))));
    EXPECT_THAT(problem["message"].get<std::string>(),
                AllOf(HasSubstr("Layer 2 moved about"), HasSubstr("steps 60 and 70")));
    EXPECT_EQ(checked(1)["last_good"], "step_60.pt");
    EXPECT_EQ(checked(0, "step_60.pt")["last_good"], "step_60.pt");
    EXPECT_EQ(checked(1, "step_80.pt")["last_good"], "step_60.pt");
}

TEST_F(Checking, AJumpThatBeginsJustBeforeASaveSpoilsThatSave) {
    training.rate = [](const std::string& name, int step) {
        const double raised = step > 60 ? 40 : 8;
        return step >= 60 && name.starts_with("layers.1.") ? raised : 1;
    };
    EXPECT_EQ(only_problem()["last_good"], "step_50.pt");
}

TEST_F(Checking, AJumpOfTheWholeModelIsFoundToo) {
    set_rate_after(50, "", 25);
    EXPECT_THAT(only_problem()["message"].get<std::string>(), HasSubstr("Most weights moved"));
}

TEST_F(Checking, WarmUpDropsAndRestartsOfTheScheduleAreHealthy) {
    training.rate = [](const std::string& /*name*/, int step) {
        return step > 40 && step <= 80 ? 0.05 : std::min(1.0, step / 30.0);
    };
    expect_healthy();
}

TEST_F(Checking, UnevenSavesAreHealthy) {
    training.saves = {1, 2, 3, 4, 400, 401, 402, 800};
    expect_healthy();
}

TEST_F(Checking, LayersThatAreFrozenFromTheStartOrThawLaterAreHealthy) {
    training.rate = [](const std::string& name, int step) {
        return name.starts_with("layers.0.") || (name.starts_with("layers.1.") && step < 55) ? 0 : 1;
    };
    expect_healthy();
}

TEST_F(Checking, AnotherTrainingInTheSameFolderIsNoDivergence) {
    training.write(run);
    training.seed = 2;
    training.saves = {10, 20, 30, 40, 50};
    expect_healthy();
}

TEST_F(Checking, AModelWithOtherWeightsDoesNotContinueTheOneBefore) {
    for (int step = 1; step <= 6; ++step) {
        pt::Weights weights = pt::weights_in_training({"a", "b", "c", "d", "e"}, step);
        if (step > 4) {
            weights.pop_back();
            std::ranges::reverse(weights.front().values);
        }
        run.write("step_" + std::to_string(step * 10) + ".pt", pt::torch_dict(weights));
    }
    checked(0);
}

TEST_F(Checking, AWarmRestartIsHealthyEvenIfTheEarlySavesAreGone) {
    training.rate = [](const std::string& /*name*/, int step) { return step > 40 && step <= 80 ? 0.2 : 5; };
    training.saves = {50, 60, 70, 80, 90, 100};
    expect_healthy();
}

TEST_F(Checking, ASaveThatIsOlderThanAllBeforeItIsLeftFromAnotherAttempt) {
    set_rate_after(0, "", 20);
    training.write(run);
    const Scratch second;
    SimulatedRun{.saves = {10, 20, 30, 40}}.write(second);
    for (const char* name : {"step_10.pt", "step_20.pt", "step_30.pt", "step_40.pt"}) {
        std::filesystem::last_write_time(
            run.write(name, read_file(second / name)),
            std::filesystem::last_write_time(run / "step_50.pt") + std::chrono::seconds(30));
    }
    checked(0);
}

TEST_F(Checking, AnAttemptWithAnotherLearningRateIsNoDivergenceEvenWithoutFileTimes) {
    training = {.rate = [](const std::string& /*name*/, int /*step*/) { return 4; },
                .saves = {290, 300, 310},
                .stored_rate = 4};
    training.write(run);
    training = {.saves = {10, 250, 260, 270, 280}};
    expect_healthy();
}

TEST_F(Checking, ARetrainingThatOverwritesTheFirstBadSavesIsJudgedAfresh) {
    set_rate_after(60, "layers.2.", 30);
    training.write(run);
    checked(1);
    SimulatedRun{.saves = {70, 80}}.write(run);
    EXPECT_EQ(checked(1)["problems"][0]["first_save"], "step_90.pt");
}

TEST_F(Checking, ANewestSaveThatIsCutShortIsAProblemAndAnOlderOneAWarning) {
    training.write(run);
    run.truncate("step_30.pt", 500);
    EXPECT_THAT(checked(0)["findings"].dump(), HasSubstr("step_30.pt: this save is incomplete"));
    run.truncate("step_100.pt", 500);
    EXPECT_THAT(checked(1)["problems"][0]["message"].get<std::string>(),
                HasSubstr("The newest save, step_100.pt, is incomplete"));
}

TEST_F(Checking, SteadyGrowthOfANormIsADivergence) {
    training.scale = [](const std::string& name, int step) {
        return step > 50 && name == "layers.3.mlp.weight" ? 1.03 : 1;
    };
    const nlohmann::json problem = only_problem();
    EXPECT_THAT(variables_of(problem), ElementsAre("model.layers.3.mlp.weight"));
    EXPECT_EQ(problem["last_good"], "step_50.pt");
}

TEST_F(Checking, AFrozenLayerHasStalledEvenThoughItDecays) {
    set_rate_after(50, "layers.1.", 0);
    const nlohmann::json problem = only_problem();
    EXPECT_EQ(problem["kind"], "stalled");
    EXPECT_EQ(problem["last_good"], "step_50.pt");
    EXPECT_THAT(variables_of(problem), AllOf(SizeIs(4), Each(HasSubstr("layers.1."))));
}

TEST_F(Checking, ADeadExpertIsFoundInsideItsStack) {
    set_rate_after(60, "layers.3.moe.experts[2]", 0);
    EXPECT_THAT(only_problem()["message"].get<std::string>(),
                HasSubstr("Slice 2 of model.layers.3.moe.experts stopped learning between steps 60 and 70"));
}

TEST_F(Checking, AWeightThatRestsNowAndThenHasNotStalled) {
    training.rate = [](const std::string& name, int step) {
        return name == "embed.weight" && ((step > 30 && step <= 50) || step > 80) ? 0 : 1;
    };
    expect_healthy();
}

TEST_F(Checking, AScheduleThatEndsAtZeroIsNoStall) {
    set_rate_after(70, "", 0);
    expect_healthy();
}

TEST_F(Checking, AStepCountThatBeginsAfreshIsAnOptimizerReset) {
    training.optimizer_step = [](int step) { return step > 60 ? step - 60 : step; };
    const nlohmann::json problem = only_problem();
    EXPECT_EQ(problem["kind"], "optimizer_reset");
    EXPECT_EQ(problem["last_good"], "step_60.pt");
}

TEST_F(Checking, AResetAfterTheFirstSaveIsFoundThoughTheCountNeverFalls) {
    training.optimizer_step = [](int step) { return step > 10 ? step - 10 : step; };
    EXPECT_EQ(only_problem()["first_save"], "step_20.pt");
}

TEST_F(Checking, ACountThatLagsAndThenStopsIsNoReset) {
    training.optimizer_step = [](int step) { return std::min(step - (step / 20), 45); };
    expect_healthy();
}

TEST_F(Checking, PruneSparesTheLastGoodSaveAgainOnceTheEvidenceIsGone) {
    set_rate_after(60, "layers.2.", 30);
    training.write(run);
    EXPECT_THAT(change({"prune", run.root(), "--keep-last", "2"}), HasSubstr("the last good save"));
    EXPECT_THAT(saves(), ElementsAre("step_60.pt", "step_90.pt", "step_100.pt"));
    // A copy has only the journal to go by, and not the cache.
    const Scratch copy(run.root());
    age(copy.root());
    change({"prune", copy.root(), "--keep-last", "1"});
    const nlohmann::json answer = cli({"check", copy.root(), "--json"}).parsed();
    EXPECT_EQ(answer["last_good"], "step_60.pt");
    EXPECT_EQ(answer["problems"][0]["first_save"], "step_70.pt");
}

TEST_F(Checking, PruneSparesTheLastGoodSaveEvenIfEverySaveHasUndecodedValues) {
    for (int step = 1; step <= 8; ++step) {
        const pt::Weights weights = pt::weights_in_training({"w"}, step < 6 ? step : step * 100);
        const std::string header = R"({"w": {"dtype": "F32", "shape": [16, 16], "data_offsets": [0, 1024]},
                                       "x": {"dtype": "F8_E8M0", "shape": [2], "data_offsets": [1024, 1026]}})";
        run.write("step_" + std::to_string(step * 10) + ".safetensors",
                  pt::safetensors(header, packed(weights[0].values) + "ab"));
    }
    age(run.root());
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("step_50.safetensors", "step_80.safetensors"));
}

TEST_F(Checking, AKnownFaultOutlivesSavesDeletedByHandButNotARetraining) {
    set_rate_after(60, "layers.2.", 30);
    training.write(run);
    checked(1);
    for (const int step : {10, 20, 30, 40, 50, 70}) {
        run.remove("step_" + std::to_string(step) + ".pt");
    }
    EXPECT_EQ(checked(1)["last_good"], "step_60.pt");
    EXPECT_EQ(checked(1)["last_good"], "step_60.pt") << "and again, from what the last check remembered";
    SimulatedRun{.saves = {80, 90, 100}}.write(run);
    checked(0);
}

TEST_F(Checking, RestoringTheCulpritsResolvesADivergenceAndShowsItsOrigin) {
    set_rate_after(60, "layers.2.", 30);
    training.write(run);
    change({"restore", run / "step_100.pt", "--from", run / "step_60.pt", "--match", "model.layers.2.a*",
            "--into", run.root()});
    EXPECT_EQ(checked(1)["problems"][0]["resolved"], false);
    age(run.root());
    change({"restore", run / "step_101.pt", "--from", run / "step_60.pt", "--match", "model.layers.2.*",
            "--into", run.root()});
    const nlohmann::json answer = checked(0);
    EXPECT_EQ(answer["problems"][0]["resolved_by"], "step_102.pt");
    EXPECT_EQ(answer["last_good"], "step_102.pt");
    EXPECT_THAT(
        cli({"history", run.root(), "--json"}).parsed()["checkpoints"].back()["origin"].get<std::string>(),
        HasSubstr("of step_101.pt from step_60.pt"));
}

TEST_F(Checking, ANaNIsResolvedByARepairAndReturnsWithItsUndo) {
    training.scale = [](const std::string& name, int step) {
        return step > 85 && name == "embed.weight" ? std::nan("") : 1;
    };
    const nlohmann::json problem = only_problem();
    EXPECT_EQ(problem["kind"], "nonfinite");
    EXPECT_EQ(problem["last_good"], "step_80.pt");
    change({"restore", run / "step_100.pt", "--from", run / "step_80.pt", "--match", "model.embed.weight",
            "--into", run.root()});
    EXPECT_EQ(checked(0)["problems"][0]["resolved"], true);
    change({"undo", run.root()});
    EXPECT_EQ(checked(1)["last_good"], "step_80.pt");
}

TEST_F(Checking, DamageIsReportedEvenIfTrainingHasGoneOnFromAnIntactSave) {
    training.write(run);
    checked(0);
    run.flip_byte("step_30.pt", read_file(run / "step_30.pt").size() / 2);
    nlohmann::json answer = checked(1);
    EXPECT_EQ(answer["problems"][0]["kind"], "damaged");
    EXPECT_EQ(answer["last_good"], "step_100.pt");
    checked(0, "step_40.pt");
    checked(1, "step_30.pt");
    run.flip_byte("step_100.pt", read_file(run / "step_100.pt").size() / 2);
    answer = checked(1);
    EXPECT_EQ(answer["problems"][0]["first_save"], "step_100.pt");
    EXPECT_EQ(answer["last_good"], "step_90.pt");
}

TEST_F(Checking, AHalfWrittenSaveThatTheTrainerWouldPickCannotBeResumed) {
    for (const int step : {1, 2}) {
        pt::write_whole_save(run, step, pt::weights_in_training({"w"}, step),
                             {pt::moments_in_training({"w"}, step)});
    }
    run.write("checkpoint-3/config.json", "{}");
    const nlohmann::json answer = checked(1);
    EXPECT_EQ(answer["problems"][0]["kind"], "cannot_resume");
    EXPECT_EQ(answer["problems"][0]["first_save"], "checkpoint-3");
    EXPECT_EQ(answer["last_good"], "checkpoint-2");
}

TEST_F(Checking, ALossThatStaysNaNIsAProblemEvenWithFiniteWeights) {
    pt::write_trainer_run(run);
    const nlohmann::json answer = checked(1);
    EXPECT_EQ(answer["problems"][0]["message"], "The logged loss is NaN from step 3 on.");
    EXPECT_EQ(answer["last_good"], "checkpoint-2");
    age(run.root());
    EXPECT_THAT(change({"prune", run.root(), "--keep-last", "1"}),
                HasSubstr("the last good save (loss is NaN"));
    EXPECT_THAT(saves(), testing::Contains("checkpoint-2"));
}

TEST_F(Checking, PruningKeepsTheLastGoodSaveWhicheverVariableShowsTheFault) {
    for (int step = 1; step <= 4; ++step) {
        const float statistic = step > 2 ? 1e37F : 1;
        run.write(fmt::format("step_{}.safetensors", step),
                  pt::safetensors({pt::filled("bn.running_var", {2}, statistic), pt::filled("w", {2}, 1)}));
    }
    age(run.root());
    EXPECT_EQ(checked(1)["last_good"], "step_2.safetensors");
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), testing::ElementsAre("step_2.safetensors", "step_4.safetensors"));
}

TEST_F(Checking, OneFileIsJudgedAloneAndUndecodedValuesLeaveItUnknown) {
    EXPECT_EQ(cli({"check", out.write("a.safetensors", pt::safetensors({pt::filled("w", {2}, 1)}))}).status,
              0);
    EXPECT_EQ(cli({"check", out.write("b.safetensors", pt::safetensors({pt::filled("w", {2}, NAN)}))}).status,
              1);
    const std::string opaque =
        pt::safetensors(R"({"w": {"dtype": "F8_E8M0", "shape": [2], "data_offsets": [0, 2]}})", "ab");
    const Answer answer = cli({"check", out.write("c.safetensors", opaque), "--json"});
    EXPECT_EQ(answer.status, 2);
    EXPECT_EQ(answer.parsed()["verdict"], "unknown");
}

TEST_F(Checking, TheSampleDivergesInThreeLayersAndItsReportStandsAlone) {
    const std::string sample = source_path("resources/samples/language-model");
    const Answer answer = cli({"check", sample, "--html", out / "report.html"});
    EXPECT_EQ(answer.status, 1);
    EXPECT_THAT(answer.out, AllOf(HasSubstr("Layers 5–7 moved"), HasSubstr("spiked later, at step 820"),
                                  HasSubstr("The last good save is checkpoint-600.")));
    EXPECT_THAT(
        read_file(out / "report.html"),
        AllOf(HasSubstr("Layers 5–7 moved"), HasSubstr("Layer 11"), Not(HasSubstr("layers.4.")),
              HasSubstr("eval_loss"), HasSubstr("<svg"), Not(HasSubstr("//")), Not(HasSubstr("<script"))));
}

TEST_F(Checking, AReportIsNoMoreReadableThanTheLogThatItPlots) {
    namespace fs = std::filesystem;
    const mode_t old_mask = ::umask(022);
    pt::write_lightning_run(run);
    const auto is_shared = [this](const char* name) {
        cli({"check", run.root(), "--html", out / name});
        return (fs::status(out / name).permissions() & fs::perms::others_read) != fs::perms::none;
    };
    const std::string log = run.write("metrics.csv", "step,loss\n1,2\n2,1\n");
    EXPECT_TRUE(is_shared("shared.html"));
    fs::permissions(log, fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_FALSE(is_shared("private.html"));
    ::umask(old_mask);
}

TEST_F(Checking, NamesInTheReportStayText) {
    for (const int step : {1, 2}) {
        run.write("step_" + std::to_string(step) + ".pt",
                  pt::torch_dict({pt::filled("<img src=x onerror=alert(1)>&", {2}, step == 2 ? NAN : 1)}));
    }
    EXPECT_EQ(cli({"check", run.root(), "--html", out / "report.html"}).status, 1);
    EXPECT_THAT(read_file(out / "report.html"),
                AllOf(HasSubstr("&lt;img src=x onerror=alert(1)&gt;&amp;"), Not(HasSubstr("<img"))));
    EXPECT_THAT(cli({"check", run.root(), "--html", run / "step_1.pt"}).err, HasSubstr("step_1.pt"));
    EXPECT_THAT(values(run / "step_1.pt", "<img src=x onerror=alert(1)>&"), ElementsAre(1, 1));
}

TEST_F(Checking, TwoRunsAreComparedAtEqualStepsWithTheirSettings) {
    for (const std::uint64_t step : {1U, 2U, 3U}) {
        const auto write = [step](const Scratch& folder, float value, std::uint64_t width) {
            folder.write("step_" + std::to_string(step) + ".pt",
                         pt::torch_dict({pt::filled("w", {4}, value)},
                                        {{"width", pt::number(width)}, {"depth", pt::number(2)}}));
        };
        write(run, 1, 8);
        write(out, static_cast<float>(step), 9);
    }
    out.remove("step_1.pt");
    const nlohmann::json answer = cli({"drift", run.root(), "--against", out.root(), "--json"}).parsed();
    ASSERT_EQ(answer["distances"].size(), 2);
    EXPECT_EQ(answer["distances"][1]["step"], 3);
    EXPECT_EQ(answer["distances"][1]["relative_l2"], 2);
    EXPECT_EQ(answer["settings"], R"([{"name": "width", "a": "8", "b": "9"}])"_json);
}

}  // namespace
}  // namespace ckptscope::test
