#include "tests/app/rank_jobs.h"
#include "tests/support/values.h"

namespace ckptscope::test::sharded {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Saves 1, 2 and 3.
class RankRun : public RankJobChange {
protected:
    RankRun() {
        for (const std::uint64_t step : {1U, 2U, 3U}) {
            write(job, job.model(step));
        }
    }

    std::string path(std::uint64_t step) const { return run / job.save(step); }
    void track(const std::string& text) const {
        run.write(job.tracker, text);
        age(run / job.tracker);
    }

    void expect_run(const std::vector<std::uint64_t>& steps, std::uint64_t resumed) const {
        std::vector<std::string> expected;
        std::ranges::transform(steps, std::back_inserter(expected), std::bind_front(&RankJob::save, job));
        EXPECT_EQ(saves(), expected);
        if (!job.tracker.empty()) {
            EXPECT_EQ(read_file(run / job.tracker), job.naming(resumed));
        }
        if (job.name != "Lightning") {  // It resumes only from a save that is named to it.
            EXPECT_EQ(list_run(run.root()).resume, job.save(resumed));
        }
    }

    void expect_undone_to(const Tree& before) const {
        change({"undo", run.root()});
        EXPECT_TRUE(tree_of(run.root()) == before) << differences(run.root(), before);
    }
};

TEST_P(RankRun, IntoWritesTheNextSaveWithItsCounters) {
    const Tree before = tree_of(run.root());
    change({"restore", path(3), "--from", path(1), "--match", job.table, "--into", run.root()});
    Model expected = with(job.model(3), job.model(1), job.table);
    expected.step = 4;
    expect_save(path(4), job.files(expected));
    expect_run({1, 2, 3, 4}, 4);
    expect_undone_to(before);
}

TEST_P(RankRun, IntoAtAGivenStepThenPrunes) {
    change({"save", path(2), "--into", run.root(), "--step", "100000", "--keep-last", "2"});
    Model expected = job.model(2);
    expected.step = 100'000;
    expect_save(path(100'000), job.files(expected));
    expect_run({3, 100'000}, 100'000);
}

TEST_P(RankRun, ResumeFromSetsLaterSavesAside) {
    const Tree before = tree_of(run.root());
    change({"resume-from", path(1)});
    expect_run({1}, 1);
    expect_undone_to(before);
}

TEST_P(RankRun, RemovingTheResumedSaveFallsBackOnACompleteOne) {
    const Tree before = tree_of(run.root());
    change({"rm", path(3), "--force"});
    expect_run({1, 2}, 2);
    expect_undone_to(before);
    change({"rm", path(1)});
    expect_run({2, 3}, 3);
}

TEST_P(RankRun, PruneKeepsTheLastSaveWithoutNaN) {
    write(job, job.model(4).all_nan());
    const Tree before = tree_of(run.root());
    prune_to(1);
    expect_run({3, 4}, 4);
    expect_undone_to(before);
}

INSTANTIATE_TEST_SUITE_P(Of, RankRun,
                         testing::Values(zero_job("Zero2", {}), zero_job("Zero3", {3, 2}), pipeline_job(),
                                         trainer_job(2), trainer_job(3), lightning_job(),
                                         megatron_job("Megatron", {1, 2, {1, 1}}),
                                         torch_dist_job("TorchDist", MegatronJob::Optimizer::Plain, 1, 1),
                                         torch_dist_job("Buckets", MegatronJob::Optimizer::Buckets, 1, 1),
                                         verl_job("Verl", {{2}})),
                         testing::PrintToStringParamName());

class RankTracker : public RankRun {};

TEST_P(RankTracker, DecidesHoweverItIsTyped) {
    std::vector<std::string> texts = {job.naming(1), job.naming(1) + "\r\n", " \t" + job.naming(1) + " \n\n"};
    if (job.tracker == kTracker) {
        texts.emplace_back("0000001\n");
    }
    for (const std::string& text : texts) {
        SCOPED_TRACE(text);
        track(text);
        EXPECT_EQ(messages(list_run(run.root()).findings), "");
        EXPECT_EQ(open(run.root()).path, path(1));
        EXPECT_EQ(open(run / job.tracker).path, path(1));
        const Tree before = tree_of(run.root());
        prune_to(1);
        EXPECT_THAT(saves(), ElementsAre(job.save(1), job.save(3)));
        EXPECT_EQ(read_file(run / job.tracker), text);
        expect_undone_to(before);
        change({"resume-from", path(2)});
        expect_run({1, 2}, 2);
        expect_undone_to(before);
    }
}

TEST_P(RankTracker, RemovingAnotherSaveLeavesIt) {
    track(job.naming(1));
    change({"rm", path(2)});
    expect_run({1, 3}, 1);
}

TEST_P(RankTracker, SkipsAnIncompleteSaveWhenItFallsBack) {
    for (const auto& [name, bytes] : job.files(job.model(2))) {
        if (name.find("rank_1") != std::string::npos || name.starts_with("mp_rank_01")) {
            run.remove(job.save(2) + "/" + name);
        }
    }
    age(run.root());
    EXPECT_THAT(refusal({"resume-from", path(2)}), HasSubstr("missing"));
    change({"rm", path(3), "--force"});
    expect_run({1, 2}, 1);
}

TEST_P(RankTracker, GoesWithTheLastSave) {
    const Tree before = tree_of(run.root());
    change({"rm", path(1), path(2), path(3), "--force"});
    EXPECT_THAT(entries(), ElementsAre());
    expect_undone_to(before);
}

TEST_P(RankTracker, IfMissingIsWarnedOfAndMadeOnlyToResume) {
    run.remove(job.tracker);
    EXPECT_EQ(list_run(run.root()).resume, std::nullopt);
    EXPECT_THAT(messages(list_run(run.root()).findings), HasSubstr("from scratch"));
    prune_to(2);
    EXPECT_THAT(entries(), ElementsAre(job.save(2), job.save(3)));
    const Tree before = tree_of(run.root());
    change({"resume-from", path(3)});
    expect_run({2, 3}, 3);
    expect_undone_to(before);
    change({"save", path(3), "--into", run.root()});
    expect_run({2, 3, 4}, 4);
    expect_undone_to(before);
}

TEST_P(RankTracker, IfWrongIsWarnedOfAndRepaired) {
    for (const std::string& text : {job.naming(9), std::string(), "\xEF\xBB\xBF" + job.naming(3)}) {
        track(text);
        EXPECT_THAT(messages(list_run(run.root()).findings), HasSubstr(job.tracker));
        change({"resume-from", path(3)});
        expect_run({1, 2, 3}, 3);
    }
}

TEST_P(RankTracker, IsWrittenForANewRun) {
    change({"save", path(2), "--into", out / "fork", "--step", "2"});
    Tree expected = below(job.save(2), job.files(job.model(2)));
    expected[job.tracker] = job.naming(2);
    EXPECT_EQ(differences(out / "fork", expected), "");
}

INSTANTIATE_TEST_SUITE_P(Of, RankTracker,
                         testing::Values(zero_job("DeepSpeed", {2, 2}), megatron_job("Megatron", {2}),
                                         verl_job("Verl", {{2}})),
                         testing::PrintToStringParamName());

class RankTags : public RankChange {
protected:
    /// Tags 1, 2 and 3, and a universal checkpoint of one of them.
    std::string write_with_universal(std::uint64_t converted) const {
        for (const std::uint64_t step : {1U, 2U, 3U}) {
            write(zero, zero_model(step));
        }
        run.write("latest_universal", universal_job(2).save(converted));
        return write(universal_job(2), zero_model(converted));
    }

    RankJob zero = zero_job("", {});
};

TEST_F(RankTags, NaNInAWorkingCopyAloneIsNoGoodSave) {
    Model spoiled = zero_model(3);
    spoiled["up.weight"].copy[5] = kNaN;
    for (const Model& model : {zero_model(1), zero_model(2), spoiled}) {
        write(zero, model);
    }
    const Answer check = cli({"check", run.root(), "--json"});
    EXPECT_EQ(check.status, 1);
    EXPECT_EQ(check.parsed()["last_good"], "global_step2");
    EXPECT_EQ(cli({"check", run / "global_step3"}).status, 1);
    EXPECT_THAT(cli({"drift", run.root()}).out, testing::HasSubstr("working copy of up.weight holds NaN"));
    const auto plan_for = [this](const std::string& name) {
        return cli({"restore", run / "global_step3", "--from", run / "global_step2", "--match", name,
                    "--in-place", "--dry-run"})
            .out;
    };
    EXPECT_THAT(plan_for("up.bias"), testing::HasSubstr("NaN or Inf, in the working copy of up.weight"));
    EXPECT_THAT(plan_for("up.weight"), testing::Not(testing::HasSubstr("The result holds NaN")));
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("global_step2", "global_step3"));
}

TEST_F(RankTags, OfAnyNameAreOrderedByTheirStoredSteps) {
    write_tree(run, "warm", zero.files(zero_model(1)));
    write_tree(run, "v9", zero.files(zero_model(2)));
    write_tree(run, "best", zero.files(zero_model(3)));
    run.write("latest", "best");
    age(run.root());
    EXPECT_THAT(saves(), ElementsAre("warm", "v9", "best"));
    change({"save", run / "warm", "--into", run.root()});
    EXPECT_EQ(read_file(run / "latest"), "global_step4");
    change({"resume-from", run / "v9"});
    EXPECT_THAT(entries(), ElementsAre("latest", "v9", "warm"));
    EXPECT_EQ(read_file(run / "latest"), "v9");
}

TEST_F(RankTags, RollingBackAmongUniversalCheckpointsMovesTheirPointer) {
    write_with_universal(3);
    const std::string earlier = write(universal_job(2), zero_model(1));
    const Tree before = tree_of(run.root());
    change({"resume-from", earlier});
    EXPECT_EQ(read_file(run / "latest_universal"), "global_step1_universal");
    EXPECT_EQ(read_file(run / "latest"), "global_step1");
    change({"undo", run.root()});
    EXPECT_TRUE(tree_of(run.root()) == before);
}

TEST_F(RankTags, PruningPromisesNoResumeWhileLatestNamesABrokenTag) {
    write_with_universal(1);
    run.remove("global_step3/" + optimizer_states(1));
    age(run.root());
    EXPECT_THAT(change({"prune", run.root(), "--keep-last", "1"}), testing::Not(HasSubstr("To resume from")));
    EXPECT_EQ(read_file(run / "latest"), "global_step3");
}

TEST_F(RankTags, KeepCounterLeavesEveryFile) {
    change({"save", write(zero, zero_model(2)), "--into", run.root(), "--keep-counter"});
    expect_save(run / "global_step3", zero.files(zero_model(2)));
    EXPECT_EQ(read_file(run / "latest"), "global_step3");
}

TEST_F(RankTags, ACounterThatMerelyEqualsTheStepStays) {
    const RankJob job =
        zero_job("", {.client_state = {{"skipped_steps", pt::number(2)}, {"epoch", pt::number(2)}}});
    Model model = zero_model(2);
    change({"save", write(job, model), "--into", run.root()});
    model.step = 3;
    expect_save(run / "global_step3", job.files(model));
}

TEST_F(RankTags, InATrainersSaveDeepSpeedsCountKeepsItsDistance) {
    Model model = zero_model(7);
    const std::string path = write_tree(run, "checkpoint-7", ZeroJob().trainer_save(model, 2));
    change({"save", path, "--into", run.root(), "--step", "12"});
    model.step = 12;
    expect_save(run / "checkpoint-12", ZeroJob().trainer_save(model, 2));
    EXPECT_THAT(entries(), ElementsAre("checkpoint-12", "checkpoint-7"));
}

TEST_F(RankTags, PruneSparesWhatLatestUniversalNames) {
    write_with_universal(1);
    prune_to(1);
    EXPECT_THAT(entries(),
                ElementsAre("global_step1_universal", "global_step3", "latest", "latest_universal"));
}

TEST_F(RankTags, LatestUniversalGoesWithItsSave) {
    const std::string universal = write_with_universal(3);
    const Tree before = tree_of(run.root());
    change({"rm", universal, "--force"});
    EXPECT_FALSE(has("latest_universal"));
    EXPECT_EQ(read_file(run / "latest"), "global_step3");
    change({"undo", run.root()});
    change({"resume-from", run / "global_step1"});
    EXPECT_THAT(entries(), ElementsAre("global_step1", "latest"));
    change({"undo", run.root()});
    EXPECT_TRUE(tree_of(run.root()) == before);
}

TEST_F(RankTags, LatestNeverNamesAUniversalCheckpoint) {
    const std::string universal = write_with_universal(2);
    change({"rm", run / "global_step3", "--force"});
    EXPECT_EQ(read_file(run / "latest"), "global_step2");
    EXPECT_EQ(read_file(run / "latest_universal"), "global_step2_universal");
    EXPECT_THAT(change({"restore", universal, "--from", run / "global_step1", "--match", "up.bias", "--into",
                        run.root()}),
                HasSubstr("load_universal"));
    Model expected = with(zero_model(2), zero_model(1), "up.bias");
    expected.step = 3;
    expect_save(run / "global_step3_universal", universal_job(2).files(expected));
    EXPECT_EQ(read_file(run / "latest"), "global_step2");
    EXPECT_EQ(read_file(run / "latest_universal"), "global_step3_universal");
}

TEST_F(RankTags, MegatronsReleaseIsASaveThatTheTrackerMayName) {
    const RankJob job = megatron_job("", {});
    write_tree(run, "release",
               MegatronJob{.optimizer = MegatronJob::Optimizer::None}.rank_files(gpt_model(0)));
    age(run / "release", std::chrono::hours(30));
    write(job, gpt_model(1));
    write(job, gpt_model(2));
    run.write(kTracker, "release\n");
    EXPECT_EQ(open(run.root()).path, run / "release");
    prune_to(1);
    EXPECT_THAT(entries(), ElementsAre("iter_0000002", kTracker, "release"));
    change({"resume-from", run / "iter_0000002"});
    EXPECT_EQ(read_file(run / kTracker), "2");
    EXPECT_TRUE(has("release"));
    change({"resume-from", run / "release", "--force"});
    EXPECT_EQ(read_file(run / kTracker), "release");
}

}  // namespace
}  // namespace ckptscope::test::sharded
