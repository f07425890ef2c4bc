// Other programs at work in a run while it is changed.
#include <gmock/gmock.h>

#include <filesystem>

#include "core/workspace/editor.h"
#include "tests/support/builders.h"
#include "tests/support/faulty_storage.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Races : public testing::Test {
protected:
    Plan saving(Destination::Kind kind, OpenDraft draft = {}) {
        draft.base = std::make_shared<const Checkpoint>(open(run.root()));
        return editor.propose(draft, {.kind = kind, .path = run.root()}, job).plan.value();
    }
    Plan removing(const std::string& name) { return editor.plan_removal({run / name}, {}, job).at(0); }
    std::string commit(const Plan& plan) {
        return error_of([&] { editor.commit(plan, job); });
    }
    /// Runs `action` once, at the first operation at which `is_time` holds.
    void when(const std::function<bool()>& is_time, const std::function<void()>& action) {
        storage->before_change = [=, is_done = false]() mutable {
            if (!is_done && is_time()) {
                is_done = true;
                action();
            }
        };
    }
    std::function<bool()> exists(const std::string& name) const {
        return [path = run / name] { return std::filesystem::exists(path); };
    }
    void train_on(std::uint64_t step) const {
        write_save(run, step, -1);
        write_state(run, {"model-30", "model-" + std::to_string(step)});
    }

    Scratch run;
    JobContext job;
    std::shared_ptr<FaultyStorage> storage = std::make_shared<FaultyStorage>();
    Editor editor{Workspace(Registry::built_in(), storage)};
};

TEST_F(Races, ASecondProgramIsRefusedWhileTheFirstIsAtWork) {
    write_tensorflow_run(run);
    const Editor other{Workspace()};
    const Plan theirs = other.plan_removal({run / "model-10"}, {}, job).at(0);
    std::string refusal;
    bool looks_interrupted = true;
    when(exists("model-31.index"), [&] {
        refusal = error_of([&] { other.commit(theirs, job); });
        looks_interrupted = list_run(run.root()).is_interrupted;
    });
    EXPECT_EQ(commit(saving(Destination::Kind::Into)), "no error");
    EXPECT_THAT(refusal, HasSubstr("another ckptscope is changing this folder"));
    EXPECT_FALSE(looks_interrupted);
    EXPECT_THAT(error_of([&] { other.commit(theirs, job); }),
                HasSubstr("has changed since the plan was made"));
    EXPECT_EQ(list_run(run.root()).saves.size(), 4U);
}

TEST_F(Races, ATrainerThatSavesBetweenPlanAndCommitIsNoticed) {
    write_tensorflow_run(run);
    const std::vector<Plan> plans = {saving(Destination::Kind::Into), saving(Destination::Kind::InPlace),
                                     removing("model-10"), editor.plan_resume(run / "model-10", false, job)};
    train_on(40);
    const Tree trained = tree_of(run.root());
    for (const Plan& plan : plans) {
        EXPECT_THAT(commit(plan),
                    AllOf(HasSubstr("model-40: this has changed since"), HasSubstr("Nothing was changed")));
    }
    EXPECT_EQ(tree_of(run.root()), trained);
    EXPECT_FALSE(exists("_ckptscope")());
}

TEST_F(Races, APassThatIsWrittenAnewIsNotDeleted) {
    write_paddle_run(run);
    const Plan plan = removing("pass-00000");
    run.write("pass-00000/w", parameter_file<float>({7, 7}));
    EXPECT_THAT(commit(plan), HasSubstr("pass-00000: this has changed since"));
}

TEST_F(Races, ASaveThatIsPinnedMeanwhileStays) {
    write_paddle_run(run);
    const Plan plan = removing("pass-00000");
    EXPECT_EQ(commit(editor.plan_pin(run / "pass-00000", false, job)), "no error");
    EXPECT_THAT(commit(plan), HasSubstr("has changed since"));
    EXPECT_TRUE(exists("pass-00000/w")());
}

TEST_F(Races, ASourceThatChangesWhileItIsCopiedVoidsTheCopy) {
    write_paddle_run(run);
    const Plan plan = editor
                          .propose({.base = std::make_shared<const Checkpoint>(open(run.root()))},
                                   {.path = run / "out"}, job)
                          .plan.value();
    when([&] { return contents_below(run.root()).contains(""); },
         [&] { run.write("pass-00002/w", parameter_file<float>({7, 7})); });
    EXPECT_THAT(commit(plan), HasSubstr("pass-00002/w"));
    EXPECT_FALSE(exists("out")());
}

TEST_F(Races, AStateFileThatIsRewrittenAtTheLastMomentRollsTheSaveBack) {
    write_tensorflow_run(run);
    when(exists("model-31.index"), [&] { train_on(40); });
    EXPECT_THAT(commit(saving(Destination::Kind::Into)),
                AllOf(HasSubstr("checkpoint: this has changed"), HasSubstr("Nothing was changed")));
    EXPECT_THAT(states(list_run(run.root())), ElementsAre("model-10 complete", "model-20 complete",
                                                          "model-30 complete", "model-40 complete"));
    EXPECT_EQ(list_run(run.root()).resume, "model-40");
}

class AfterACrashInMidSwap : public Races {
protected:
    void SetUp() override {
        write_tensorflow_run(run);
        when(exists("_ckptscope/trash/000001/model-30.index"), [&] { storage->arm(Fault::PowerCut, 0); });
        EXPECT_THAT(commit(saving(Destination::Kind::InPlace, {Edits{.shards = 1}})),
                    HasSubstr("Nothing is lost"));
        EXPECT_THAT(messages(list_run(run.root()).findings),
                    HasSubstr("a change to this folder was interrupted"));
    }

    const std::string spare = "_ckptscope/spare/000001/model-30";
    Editor healthy{Workspace()};
};

TEST_F(AfterACrashInMidSwap, ATrainerThatWentOnFromTheSpareKeepsItsEntries) {
    write_save(run, 40, 40);
    write_state(run, {"model-20", spare, "model-40"});
    EXPECT_THAT(healthy.recover(run.root(), job), ElementsAre(HasSubstr("is now finished")));
    EXPECT_EQ(read_file(run / "checkpoint"),
              "model_checkpoint_path: \"model-40\"\nall_model_checkpoint_paths: \"model-20\"\n"
              "all_model_checkpoint_paths: \"model-30\"\nall_model_checkpoint_paths: \"model-40\"\n");
    EXPECT_EQ(open(run / "model-30").shards.size(), 1U);
    EXPECT_FALSE(exists("_ckptscope/spare")());
}

TEST_F(AfterACrashInMidSwap, ATrainerThatWroteTheSameStepKeepsItsSave) {
    write_save(run, 30, 99);
    write_state(run, {"model-30"});
    EXPECT_THAT(healthy.recover(run.root(), job), ElementsAre(HasSubstr("stays half done")));
    EXPECT_THAT(numbers(variable(open(run.root()), "w")), ElementsAre(99, 1));
}

TEST_F(AfterACrashInMidSwap, ACopyOfTheRunKeepsTheSpareThatItResumesFrom) {
    const Scratch copy(run.root());
    healthy.recover(copy.root(), job);
    EXPECT_THAT(read_file(copy / "checkpoint"), HasSubstr(spare));
    EXPECT_THAT(numbers(variable(open(copy / spare), "w")), ElementsAre(30, 1));
    healthy.commit(healthy.plan_undo(copy.root(), {}, job), job);
    EXPECT_EQ(open(copy.root()).shards.size(), 2U);
    EXPECT_THAT(read_file(copy / "checkpoint"), testing::Not(HasSubstr("spare")));
}

TEST_F(Races, CancellingLeavesNothing) {
    write_tensorflow_run(run);
    const Tree before = tree_of(run.root());
    const std::stop_source stop;
    JobContext cancellable(stop.get_token());
    when(exists("_ckptscope/staging/000001/new"), [&stop] { stop.request_stop(); });
    EXPECT_THAT(error_of([&] { editor.commit(saving(Destination::Kind::Into), cancellable); }),
                HasSubstr("cancelled"));
    EXPECT_EQ(tree_of(run.root()), before);
    EXPECT_FALSE(exists("_ckptscope")());
}

}  // namespace
}  // namespace ckptscope::test
