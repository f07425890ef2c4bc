// Finding the runs of a folder, and what is known of each without its values.
#include <fmt/format.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/model/run/titles.h"
#include "core/workspace/run_checker.h"
#include "core/workspace/run_finder.h"
#include "core/workspace/run_summary.h"
#include "tests/app/change_fixture.h"
#include "tests/support/counting_storage.h"
#include "tests/support/experiments.h"
#include "tests/support/mindspore.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class FindingRuns : public ChangeTest {
protected:
    nlohmann::json listing() const {
        const Answer answer = cli({"runs", run.root(), "--json"});
        EXPECT_EQ(answer.status, 0) << answer.err;
        return answer.parsed();
    }

    std::vector<std::string> found(const std::string& key = "runs") const {
        std::vector<std::string> names;
        const nlohmann::json all = listing();
        for (const nlohmann::json& each : all[key]) {
            names.push_back(fs::path(each.is_string() ? each : each["path"]).lexically_relative(run.root()));
        }
        return names;
    }

    bool is_a_list(const std::string& name = ".") { return is_a_folder_of_runs(workspace, run / name, job); }

    RunSummary summary_of(const std::string& name) { return summarise(workspace, {.path = run / name}, job); }

    JobContext job;
    Workspace workspace{std::make_shared<Cache>(out.root(), 1U << 20U)};
};

TEST_F(FindingRuns, EveryFrameworksRunIsFoundOnceAndAgreesWithItsHistory) {
    put_run(run / "tf", write_tensorflow_run);
    put_run(run / "a/b/c/d/paddle", write_paddle_run);
    put_run(run / "lightning_logs/version_2/checkpoints", pt::write_lightning_run);
    put_run(run / "lightning_logs/version_10/checkpoints", pt::write_lightning_run);
    put_run(run / "trainer", pt::write_trainer_run);
    put_run(run / "trainer/finetune", pt::write_epochs);
    put_run(run / "dcp", pt::write_dcp_run);
    put_run(run / "ranks", [](const Scratch& folder) { ms::write_ranks(folder, 4); });
    EXPECT_THAT(found(), ElementsAre("a/b/c/d/paddle", "dcp", "lightning_logs/version_2/checkpoints",
                                     "lightning_logs/version_10/checkpoints", "ranks", "tf", "trainer",
                                     "trainer/finetune"));
    EXPECT_THAT(found("models"), IsEmpty());
    const nlohmann::json all = listing();
    for (const nlohmann::json& each : all["runs"]) {
        const FoundRun whole = FoundRun::of(list_run(each["path"]));
        EXPECT_EQ(each["framework"], whole.framework);
        EXPECT_EQ(each["saves"], whole.saves) << whole.path;
        EXPECT_EQ(each["bytes"], whole.bytes) << whole.path;
        EXPECT_EQ(each["last_step"], whole.last_step.value()) << whole.path;
        EXPECT_EQ(each["resume"], cli({"history", whole.path, "--json"}).parsed()["resume"]);
    }
    EXPECT_THAT(cli({"runs", run.root()}).out, HasSubstr("8 runs"));
}

TEST_F(FindingRuns, ALongRunIsCountedByItsNamesAndAgreesWithItsHistory) {
    const auto put_long = [this](const std::string& name,
                                 const std::function<void(const Scratch&, int)>& write_one) {
        put_run(run / name, [&write_one](const Scratch& folder) {
            for (int step = 1; step <= 12; ++step) {
                write_one(folder, step);
            }
        });
    };
    const auto write_resuming = [](const std::string& resumed) {
        return [resumed](const Scratch& folder, int step) {
            write_save(folder, static_cast<std::uint64_t>(step), 1);
            write_state(folder, {resumed});
        };
    };
    const auto write_named = [](const std::function<std::string(int)>& name_of) {
        return [name_of](const Scratch& folder, int step) {
            folder.write(name_of(step), pt::torch_dict(pt::weights_at(step)));
        };
    };
    put_long("trainer", pt::write_trainer_save);
    put_long("trainer-cut", pt::write_trainer_save);
    run.truncate("trainer-cut/checkpoint-12/model.safetensors", 9);
    put_long("lightning", pt::write_lightning_save);
    put_long("script", pt::write_epoch);
    put_long("dcp", [](const Scratch& folder, int step) { pt::write_dcp(folder, step); });
    put_long("ranks", ms::write_ranks);
    put_long("tf", write_resuming("model-12"));
    put_long("tf-rolled-back", write_resuming("model-3"));
    put_long("metric-first",
             write_named([](int step) { return fmt::format("loss=0.{}-epoch={}.pt", 90 - step, step); }));
    put_long("folds", write_named([](int step) {
                 return fmt::format("fold{}_epoch{}.pt", step > 9 ? 2 : 1, step % 10);
             }));
    put_long("versions", [](const Scratch& folder, int step) {
        pt::write_lightning_save(folder, step);
        fs::rename(folder / fmt::format("epoch=0-step={}.ckpt", step),
                   folder / fmt::format("best-v{}.ckpt", 13 - step));
    });
    const nlohmann::json all = listing();
    EXPECT_EQ(all["runs"].size(), 11U);
    for (const nlohmann::json& each : all["runs"]) {
        const FoundRun whole = FoundRun::of(list_run(each["path"]));
        EXPECT_EQ(each["saves"], 12) << whole.path;
        EXPECT_EQ(each["bytes"], whole.bytes) << whole.path;
        EXPECT_EQ(each["last_step"], whole.last_step.value()) << whole.path;
        EXPECT_EQ(each["resume"], cli({"history", whole.path, "--json"}).parsed()["resume"]) << whole.path;
    }
}

TEST_F(FindingRuns, TheLastStepIsThatOfACompleteSave) {
    put_run(run / "trainer", pt::write_trainer_run);
    run.truncate("trainer/checkpoint-3/model.safetensors", 20);
    run.remove("trainer/checkpoint-2/trainer_state.json");
    EXPECT_EQ(listing()["runs"][0]["last_step"], 1);
    EXPECT_EQ(listing()["runs"][0]["resume"], "checkpoint-3");
    EXPECT_EQ(listing()["runs"][0]["saves"], 3);
}

TEST_F(FindingRuns, LinksNeitherLoopNorRepeatARunNorLeadUpwards) {
    put_run(run / "sweep/z-real", pt::write_trainer_run);
    put_run(run / "beside", pt::write_epochs);
    put_run(out / "elsewhere", pt::write_epochs);
    fs::create_directory_symlink("z-real", run / "sweep/latest");
    fs::create_directory_symlink("z-real/checkpoint-2", run / "sweep/start-from");
    fs::create_directory_symlink(".", run / "sweep/itself");
    fs::create_directory_symlink("..", run / "sweep/up");
    fs::create_directory_symlink("/", run / "sweep/root");
    fs::create_symlink("loop", run / "sweep/loop");
    fs::create_directory_symlink(out.root(), run / "sweep/scratch");
    fs::create_directory_symlink(run / "sweep", out / "back");
    const nlohmann::json all = cli({"runs", run / "sweep", "--json"}).parsed();
    ASSERT_EQ(all["runs"].size(), 2U) << all;
    EXPECT_EQ(all["runs"][0]["path"], run / "sweep/scratch/elsewhere");
    EXPECT_EQ(all["runs"][0]["link_target"], fs::canonical(out / "elsewhere").string());
    EXPECT_EQ(all["runs"][1]["path"], run / "sweep/z-real");
    EXPECT_THAT(all["models"], IsEmpty());
}

TEST_F(FindingRuns, AnUnreadableFolderIsNamedAndTheRestIsFound) {
    put_run(run / "open", pt::write_epochs);
    put_run(run / "private/run", pt::write_epochs);
    for (fs::path above = run.root(); above != fs::temp_directory_path(); above = above.parent_path()) {
        fs::permissions(above, fs::perms::others_exec | fs::perms::others_read, fs::perm_options::add);
    }
    fs::permissions(run / "open", fs::perms(0755));
    fs::permissions(run / "private", fs::perms::none);
    const pid_t child = ::fork();
    if (child == 0) {
        // Root reads everything.
        std::ignore = ::setgroups(0, nullptr) == 0 && ::setgid(65534) == 0 && ::setuid(65534) == 0;
        const Answer answer = cli({"runs", run.root()});
        const std::string text = answer.out + answer.err;
        ::_exit(answer.status == 0 && text.find("1 run ") != std::string::npos &&
                        text.find("private") != std::string::npos
                    ? 0
                    : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    fs::permissions(run / "private", fs::perms::owner_all);
    EXPECT_EQ(status, 0);
}

TEST_F(FindingRuns, ADataSetOfNumberedFilesIsNoRunAndIsHardlyRead) {
    const std::string sample = pt::torch_dict({{"embedding", {2}, {1, 2}}, {"weight", {2}, {1, 2}}});
    for (int number = 0; number < 3000; ++number) {
        run.write(fmt::format("data/{:05}.pt", number), sample);
    }
    for (int number = 0; number < 5; ++number) {
        run.write(fmt::format("few/batch_{}.npz", number), pt::npz({{"image", {2}, {1, 2}}}));
        run.write(fmt::format("bare/{}000.pt", number + 1), pt::torch_dict({{"fc.weight", {2}, {1, 2}}}));
    }
    put_run(run / "data/inner", pt::write_epochs);
    EXPECT_THAT(found(), ElementsAre("bare", "data/inner"));
    EXPECT_THAT(found("data_folders"), ElementsAre("data", "few"));
    EXPECT_THAT(found("models"), IsEmpty());

    const auto storage = std::make_shared<CountingStorage>();
    find_runs(Workspace(Registry::built_in(), storage), run.root(), [](const FoundRun& /*found*/) {}, job);
    EXPECT_LT(storage->bytes_read(), 300 * sample.size());
}

TEST_F(FindingRuns, ARunAmongThousandsOfPicturesIsFound) {
    put_run(run / "gan", pt::write_epochs);
    for (int number = 0; number < 1000; ++number) {
        run.write(fmt::format("gan/sample_{}.png", number), "png");
    }
    EXPECT_THAT(found(), ElementsAre("gan"));
}

TEST_F(FindingRuns, ModelsAreListedApartUnlessTheyBelongToARun) {
    const std::string model = pt::safetensors(pt::weights_at(1));
    run.write("base/model.safetensors", model);
    run.write("quick/best.pt", pt::torch_dict(pt::weights_at(1)));
    run.write("quick/notes.pth", "/a/path/for/python");
    put_run(run / "trainer", pt::write_trainer_run);
    run.write("trainer/final/model.safetensors", model);
    EXPECT_THAT(found(), ElementsAre("trainer"));
    EXPECT_THAT(found("models"), ElementsAre("base/model.safetensors", "quick/best.pt"));
}

TEST_F(FindingRuns, WhatIsNoFolderIsRefusedAndAnEmptyOneHasNoRuns) {
    EXPECT_THAT(found(), IsEmpty());
    EXPECT_THAT(cli({"runs", run / "gone"}).err, HasSubstr("there is no such folder"));
    EXPECT_THAT(cli({"runs", run.write("file", "x")}).err, HasSubstr("this is not a folder"));
}

TEST_F(FindingRuns, OnlyAFolderOfSeveralIsAList) {
    EXPECT_FALSE(is_a_list());
    put_run(run / "one", pt::write_trainer_run);
    EXPECT_FALSE(is_a_list());
    put_run(run / "one/a", pt::write_epochs);
    EXPECT_FALSE(is_a_list("one"));
    EXPECT_TRUE(is_a_list());
    put_run(run / "one/b", pt::write_epochs);
    EXPECT_TRUE(is_a_list("one"));
    EXPECT_FALSE(is_a_list("one/checkpoint-1"));

    run.write("model/model.safetensors", pt::safetensors(pt::weights_at(1)));
    run.write("model/2_Dense/model.safetensors", pt::safetensors(pt::weights_at(1)));
    EXPECT_FALSE(is_a_list("model"));
}

TEST_F(FindingRuns, ASummaryHasTheCurveTheBestSaveAndWhatPruningWouldDelete) {
    write_experiment(run / "run", {.saves = 6, .best = 2});
    change({"pin", run / "run/checkpoint-300"});
    const RunSummary summary = summary_of("run");
    EXPECT_EQ(summary.curve.points.back().position, 600);
    EXPECT_EQ(summary.metric.value().title(), "F1");
    EXPECT_EQ(summary.metric.value().best_save, "checkpoint-200");
    EXPECT_EQ(summary.metric.value().best, 0.9);
    EXPECT_FALSE(summary.is_training);
    EXPECT_EQ(summary.pruned_by(2, false).saves, 3U);
    EXPECT_EQ(summary.pruned_by(2, true).saves, 2U);

    change({"prune", run / "run", "--keep-last", "2", "--keep-best", "1", "--metric", "eval_f1", "--mode",
            "max"});
    EXPECT_EQ(summary_of("run").trash_bytes, summary.pruned_by(2, true).bytes);
    EXPECT_EQ(summary_of("run").pruned_by(2, true).saves, 0U);
}

TEST_F(FindingRuns, ABestSaveThatOnlyItsNameShowsIsNotCountedAsPrunable) {
    write_torch_saves({"epoch1-val_loss=0.1.pt", "epoch2-val_loss=0.5.pt", "epoch3-val_loss=0.7.pt"});
    const RunSummary summary = summarise(workspace, {.path = run.root()}, job);
    EXPECT_THAT(summary.why_best_is_unknown, HasSubstr("names"));
    EXPECT_EQ(summary.pruned_by(1, true).saves, 0U);
    EXPECT_EQ(summary.pruned_by(1, false).saves, 2U);
}

TEST_F(FindingRuns, ARunIsHealthyOnlyByACheckOfItsFilesAsTheyAreNow) {
    write_experiment(run / "run", {});
    EXPECT_EQ(summary_of("run").diagnosis.verdict(), Diagnosis::Verdict::Unknown);
    RunChecker(workspace).check(run / "run", job);
    EXPECT_EQ(summary_of("run").diagnosis.verdict(), Diagnosis::Verdict::Healthy);

    change({"rm", run / "run/checkpoint-100"});
    EXPECT_EQ(summary_of("run").diagnosis.verdict(), Diagnosis::Verdict::Healthy);

    const std::string file = "run/checkpoint-200/model.safetensors";
    const auto time = fs::last_write_time(run / file);
    run.flip_byte(file, fs::file_size(run / file) - 3);
    fs::last_write_time(run / file, time);
    EXPECT_EQ(summary_of("run").diagnosis.verdict(), Diagnosis::Verdict::Unknown);
}

TEST_F(FindingRuns, ASickRunIsRememberedAndAnUnfinishedSaveNeedsNoCheck) {
    write_experiment(run / "nan", {.nan_from = 3});
    EXPECT_EQ(summary_of("nan").diagnosis.main_fault(), nullptr);
    RunChecker(workspace).check(run / "nan", job);
    EXPECT_EQ(summary_of("nan").diagnosis.faults.at(0).first_save, "checkpoint-300");

    write_experiment(run / "cut", {});
    run.truncate("cut/checkpoint-500/model.safetensors", 30);
    EXPECT_EQ(summary_of("cut").diagnosis.faults.at(0).kind, Fault::Kind::CannotResume);
}

TEST_F(FindingRuns, ARunIsTrainingUntilItsNextSaveIsOverdue) {
    write_experiment(run / "run", {.saves = 3});
    const auto save_hourly = [this](int minutes_ago) {
        for (int save = 1; save <= 3; ++save) {
            age(run / fmt::format("run/checkpoint-{}00", save),
                std::chrono::minutes(minutes_ago + (60 * (3 - save))));
        }
    };
    save_hourly(50);
    EXPECT_TRUE(summary_of("run").is_training);
    save_hourly(100);
    EXPECT_FALSE(summary_of("run").is_training);
}

TEST_F(FindingRuns, ALinkToASaveTakesNoSpace) {
    put_run(run / "lightning", pt::write_lightning_run);
    std::uint64_t bytes = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(run / "lightning")) {
        bytes += !file.is_symlink() && file.path().extension() == ".ckpt" ? file.file_size() : 0;
    }
    EXPECT_EQ(listing()["runs"][0]["bytes"], bytes);
}

TEST_F(FindingRuns, PruningKeepsASaveByItsNameAndRefusesAnUnknownOne) {
    write_torch_saves({"step_1.pt", "step_2.pt", "step_3.pt"});
    EXPECT_THAT(refusal({"prune", run.root(), "--keep-last", "1", "--keep-save", "step_7.pt"}),
                HasSubstr("step_7.pt"));
    change({"prune", "--keep-save", "step_1.pt", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("step_1.pt", "step_3.pt"));
}

TEST(RunMetrics, NeverContradictTheFrameworksBestSave) {
    ckptscope::Run run;
    for (int step = 1; step <= 3; ++step) {
        run.saves.push_back(
            {.name = std::to_string(step), .step = step, .position = step, .pattern = "step"});
    }
    const RunLog log{.series = {{"eval_f1", {{1, 0.1}, {2, 0.5}, {3, 0.7}}}}};
    run.saves[0].is_best = true;
    EXPECT_EQ(RunMetric::of(run, log).value().best, 0.1);
    std::swap(run.saves[0].is_best, run.saves[1].is_best);
    EXPECT_EQ(RunMetric::of(run, log).value().best_save, "2");
    EXPECT_EQ(RunMetric::of(run, log).value().best, std::nullopt);
}

TEST(RunMetrics, TheNameShowsWhichWayIsBetter) {
    const auto chosen = [](const std::vector<std::string>& names) -> std::string {
        RunLog log;
        std::ranges::transform(names, std::back_inserter(log.series),
                               [](const std::string& name) { return ScalarSeries{name, {{1, 1}}}; });
        const std::optional<RunMetric> metric = RunMetric::of({}, log);
        return metric ? metric->name + (metric->is_highest ? " max" : " min") : "none";
    };
    EXPECT_EQ(chosen({"loss", "learning_rate", "eval_runtime", "train_acc"}), "none");
    EXPECT_EQ(chosen({"loss", "eval_loss", "eval_samples_per_second"}), "eval_loss min");
    EXPECT_EQ(chosen({"val/loss", "val/acc", "test/acc"}), "val/acc max");
    EXPECT_EQ(chosen({"eval_loss", "eval_wer"}), "eval_wer min");
    EXPECT_EQ(chosen({"accuracy", "val_loss"}), "val_loss min");
    EXPECT_EQ(chosen({"val_top1_error"}), "val_top1_error min");
    EXPECT_EQ(chosen({"val_dice_loss"}), "val_dice_loss min");
}

TEST(Titles, LeaveOutWhatEveryRunAndModelIsCalled) {
    EXPECT_EQ(title_of_path("/data/bert-ner/model.safetensors"), "bert-ner");
    EXPECT_EQ(title_of_path("/data/llama/model.safetensors.index.json"), "llama");
    EXPECT_EQ(title_of_path("/data/lightning_logs/version_3/checkpoints"), "version_3");
    EXPECT_EQ(title_of_path("/data/export/variables/variables"), "export");
    EXPECT_EQ(title_of_path("/hub/models--org--tiny/snapshots/0a1b/model.safetensors"), "org/tiny");
    EXPECT_EQ(title_of_path("/data/resnet50.pth"), "resnet50.pth");
    EXPECT_EQ(title_of_path("/model.pt"), "model.pt");
    EXPECT_EQ(title_of_path("s3://checkpoints"), "checkpoints");
}

}  // namespace
}  // namespace ckptscope::test
