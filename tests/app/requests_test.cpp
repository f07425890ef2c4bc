#include "core/edit/live/listeners.h"
#include "core/workspace/live_trainer.h"
#include "tests/app/change_fixture.h"
#include "tests/support/mindspore.h"
#include "tests/support/trainer.h"

namespace ckptscope::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Requests : public ChangeTest {
protected:
    Requests() { write_tensorflow_run(run); }

    FakeTrainer::Serve doing(const std::function<void()>& work) {
        return [this, work](const std::string& request) {
            asked = nlohmann::json::parse(request);
            work();
            return "";
        };
    }
    FakeTrainer::Serve saving() {
        return doing([this] { write_save(run, 40, 40); });
    }

    static std::string failure(const std::vector<std::string>& arguments) {
        const Answer answer = cli(arguments);
        EXPECT_EQ(answer.status, 2) << answer.out;
        EXPECT_EQ(answer.out, "");
        return answer.err;
    }

    nlohmann::json asked;
};

TEST_F(Requests, WithNoListenerNothingIsWrittenAndTheHookIsNamed) {
    EXPECT_THAT(failure({"request-save", run.root()}),
                AllOf(HasSubstr("no trainer is listening"), HasSubstr("ckptscope_hook.py")));
    EXPECT_FALSE(has("_ckptscope"));
}

TEST_F(Requests, AMistypedRunDoesNotReachTheTrainerOfTheFolderAbove) {
    const FakeTrainer trainer(run, {.serve = saving()});
    EXPECT_THAT(failure({"request-save", run / "typo", "--and-stop"}), HasSubstr("no such file"));
}

TEST_F(Requests, ASaveThatIsCopiedInWithItsOldTimeIsNew) {
    const FakeTrainer trainer(
        run, {.serve = doing([this] {
                  write_save(run, 40, 40);
                  for (const char* file : {"index", "data-00000-of-00002", "data-00001-of-00002"}) {
                      std::filesystem::last_write_time(run / (std::string("model-40.") + file),
                                                       std::filesystem::file_time_type::clock::now() - 9h);
                  }
              })});
    EXPECT_EQ(cli({"request-save", run.root()}).out, "model-40\n");
}

TEST_F(Requests, AHeartbeatIsReadThoughItBeatsMeanwhile) {
    const FakeTrainer trainer(run, {});
    const Workspace workspace;
    Listeners listeners(workspace.storage(), run.root());
    for (const auto end = std::chrono::steady_clock::now() + 1s; std::chrono::steady_clock::now() < end;) {
        ASSERT_THAT(listeners.look(), testing::Each(testing::Field(&Listener::version, kLiveVersion)));
    }
}

TEST_F(Requests, TheNewSavesNameIsPrintedAndNothingIsLeftBehind) {
    const FakeTrainer trainer(run, {.serve = saving()});
    EXPECT_EQ(cli({"request-save", run / "model-10", "--and-stop"}).out, "model-40\n");
    EXPECT_EQ(asked, nlohmann::json({{"version", 1}, {"action", "save"}, {"stop", true}, {"timeout", 600}}));
    EXPECT_THAT(live_files(run), ElementsAre("fake.alive"));
}

TEST_F(Requests, ASaveIsFoundAsTheFirstOfItsRunOrAloneOrOneFolderDown) {
    for (const std::string name : {"net-1_5.ckpt", "latest.ckpt", "saves/net-1_5.ckpt"}) {
        const Scratch empty;
        const FakeTrainer trainer(empty,
                                  {.serve = doing([&] { empty.write(name, ms::floats("w", {1}, {1})); })});
        EXPECT_EQ(cli({"request-save", empty.root(), "--json"}).parsed()["path"], empty / name);
    }
}

TEST_F(Requests, TheTrainersWordIsNotEnough) {
    {
        const FakeTrainer idle(run, {.serve = doing([] {})});
        EXPECT_THAT(failure({"request-save", run.root(), "--timeout", "1"}), HasSubstr("no new save"));
    }
    const FakeTrainer sloppy(run, {.serve = doing([this] {
                                       write_save(run, 40, 40);
                                       run.truncate("model-40.data-00001-of-00002", 3);
                                   })});
    EXPECT_THAT(failure({"request-save", run.root(), "--timeout", "1"}), HasSubstr("model-40 is not whole"));
}

TEST_F(Requests, ASaveThatEndsInTheBackgroundIsWaitedFor) {
    std::jthread background;
    const FakeTrainer trainer(run, {.serve = doing([&] {
                                        background = std::jthread([this] {
                                            std::this_thread::sleep_for(500ms);
                                            write_save(run, 40, 40);
                                        });
                                    })});
    EXPECT_EQ(cli({"request-save", run.root()}).out, "model-40\n");
}

TEST_F(Requests, TheTrainersErrorIsPassedOnAsText) {
    const FakeTrainer trainer(run,
                              {.serve = [](const std::string&) { return R"(OSError: \u001b[2J full)"; }});
    EXPECT_THAT(failure({"request-save", run.root(), "--and-stop"}),
                AllOf(HasSubstr(R"(save failed: OSError: \x1b[2J full)"), HasSubstr("has not stopped")));
}

TEST_F(Requests, OneThatTimesOutOrIsCancelledIsWithdrawn) {
    const FakeTrainer busy(run, {});
    EXPECT_THAT(failure({"request-save", run.root(), "--timeout", "0.2"}), HasSubstr("withdrawn"));
    EXPECT_THAT(live_files(run), ElementsAre("fake.alive"));

    std::jthread asker([this](const std::stop_token& stop) {
        JobContext job(stop);
        EXPECT_THAT([&] { LiveTrainer(Workspace(), run.root(), job).save(true, 600s, job); },
                    testing::Throws<Error>(testing::Property(&Error::kind, Error::Kind::Cancelled)));
    });
    while (live_files(run).size() < 2) {
        std::this_thread::sleep_for(10ms);
    }
    asker = {};
    EXPECT_THAT(live_files(run), ElementsAre("fake.alive"));
}

TEST_F(Requests, ATrainerThatDiesElsewhereIsMissedByItsHeartbeat) {
    FakeTrainer trainer(run, {.serve = doing([&trainer] { trainer.die(); })});
    EXPECT_THAT(failure({"request-save", run.root()}), HasSubstr("died during the save"));
    EXPECT_THAT(failure({"request-save", run.root()}), HasSubstr("no trainer is listening"));
    change({"resume-from", run / "model-20"});
}

TEST_F(Requests, AHeartbeatGuardsTheRunWhateverTheDisksClockSays) {
    for (const std::chrono::seconds skew : {0s, 300s, -300s}) {
        const FakeTrainer trainer(run, {.skew = skew});
        EXPECT_THAT(refusal({"resume-from", run / "model-20"}),
                    HasSubstr("process 42 on node-7 is listening"));
    }
}

TEST_F(Requests, AHookOfALaterVersionIsNotAskedAndStillGuards) {
    const FakeTrainer trainer(run, {.serve = saving(), .version = 2});
    EXPECT_THAT(failure({"request-save", run.root()}), HasSubstr("later version"));
    EXPECT_THAT(refusal({"save", run.root(), "--in-place"}), HasSubstr("is listening"));
}

TEST_F(Requests, ARestoreNamesTheCheckpointRelativeToTheRun) {
    const FakeTrainer trainer(run, {.serve = doing([] {})});
    change(
        {"restore", run.root(), "--from", run / "model-10", "--match", "w", "--out", run / "edited/mended"});
    EXPECT_THAT(cli({"request-restore", run.root(), run / "edited/mended.index"}).out,
                HasSubstr("has loaded mended"));
    EXPECT_EQ(asked["path"], "edited/mended");
}

TEST_F(Requests, WhatIsOutsideTheRunOrDamagedIsNeverHandedOver) {
    const FakeTrainer trainer(run, {.serve = doing([] {})});
    write_save(out, 5, 5);
    std::filesystem::create_directory_symlink(out.root(), run / "link");
    run.flip_byte("model-20.data-00001-of-00002", 1);
    EXPECT_THAT(failure({"request-restore", run.root(), out / "model-5"}), HasSubstr("its run's folder"));
    EXPECT_THAT(failure({"request-restore", run.root(), run / "link/model-5"}),
                HasSubstr("its run's folder"));
    EXPECT_THAT(failure({"request-restore", run.root(), run / "model-20"}), HasSubstr("checksum"));
    EXPECT_TRUE(asked.is_null());
}

TEST_F(Requests, ASaveWithNaNIsHandedOverOnlyByForce) {
    const FakeTrainer trainer(run, {.serve = doing([] {})});
    write_save(run, 40, NAN);
    EXPECT_THAT(failure({"request-restore", run.root(), run / "model-40"}),
                AllOf(HasSubstr("NaN"), HasSubstr("--force")));
    EXPECT_TRUE(asked.is_null());
    EXPECT_EQ(cli({"request-restore", run.root(), run / "model-40", "--force"}).status, 0);
    EXPECT_EQ(asked["path"], "model-40");
}

TEST_F(Requests, AHookThatCannotRestoreIsNotAskedTo) {
    const FakeTrainer trainer(run, {.can_restore = false});
    EXPECT_THAT(failure({"request-restore", run.root(), run / "model-10"}), HasSubstr("no restore callback"));
}

}  // namespace
}  // namespace ckptscope::test
