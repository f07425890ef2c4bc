#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <thread>

#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Deleting : public ChangeTest {
protected:
    void SetUp() override { write_tensorflow_run(run); }

    /// The saves that pruning would keep, each with its reasons.
    std::map<std::string, std::string> kept(std::vector<std::string> rules,
                                            const std::string& folder = {}) const {
        rules.insert(rules.begin(), {"prune", folder.empty() ? run.root() : folder, "--dry-run", "--json"});
        std::map<std::string, std::string> reasons;
        const nlohmann::json answer = cli(rules).parsed();
        for (const nlohmann::json& save : answer["plans"][0]["checkpoints"]) {
            if (save["stays"]) {
                reasons[save["name"]] = save["reason"];
            }
        }
        return reasons;
    }
};

TEST_F(Deleting, OnlyASavesOwnFilesGo) {
    write_save(run, 100, 1);
    for (const char* name : {"model-10.index.bak", "model-10.txt", "model-10", "model-10.meta"}) {
        run.write(name, "mine");
    }
    Tree expected = tree_of(run.root());
    change({"rm", run / "model-10.index", run / "model-10.data-00000-of-00002"});
    std::erase_if(expected, [](const auto& file) {
        return file.first.starts_with("model-10.data") || file.first == "model-10.index" ||
               file.first == "model-10.meta";
    });
    expected["checkpoint"] = state();
    EXPECT_EQ(tree_of(run.root()), expected);
    EXPECT_THAT(state(), Not(HasSubstr("model-10")));
}

TEST_F(Deleting, TheStateFileIsRepointedAndGoesWithTheLastSave) {
    const Tree before = tree_of(run.root());
    EXPECT_THAT(change({"rm", run / "model-30"}), HasSubstr("TensorFlow will resume from model-20"));
    EXPECT_THAT(refusal({"rm", run / "model-10", run / "model-20"}),
                AllOf(HasSubstr("last complete save"), HasSubstr("--force")));
    change({"rm", run / "model-10", run / "model-20", "--force"});
    EXPECT_THAT(tree_of(run.root()), testing::IsEmpty());
    EXPECT_THAT(cli({"ls", run.root()}).err, HasSubstr("`undo` takes it back"));
    change({"undo", run.root()});
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(Deleting, SeveralGoAtOnceAndAMistypedOptionIsNoPath) {
    EXPECT_THAT(refusal({"rm", run / "model-10", "--dry-rum"}), HasSubstr("no option --dry-rum"));
    change({"rm", run / "model-10", run / "model-30.index"});
    EXPECT_THAT(saves(), ElementsAre("model-20"));
}

TEST_F(Deleting, ASaveThatFailsItsChecksumDoesNotStandInForTheGoodOnes) {
    run.write("model-20.data-00001-of-00002", std::string(16, 'x'));
    EXPECT_THAT(refusal({"rm", run / "model-10", run / "model-30", "--permanent"}),
                HasSubstr("model-30: this is the last undamaged save"));
    EXPECT_THAT(change({"pin", run / "model-20", "--copy"}), HasSubstr("The copy will be damaged too"));
    write_save(run, 30, NAN);
    EXPECT_THAT(refusal({"rm", run / "model-10"}), HasSubstr("model-10: this is the last clean save"));
}

TEST_F(Deleting, ALinkThatNamesTheBestSaveKeepsItFromPruning) {
    write_paddle_run(out);
    std::filesystem::create_directory_symlink("pass-00000", out / "best");
    EXPECT_EQ(kept({"--keep-last", "1"}, out.root())["pass-00000"], "best links to its files");
    EXPECT_THAT(refusal({"rm", out / "pass-00000"}), HasSubstr("best leads to it, and would lead nowhere"));
    change({"rm", out / "pass-00000", "--force"});
    EXPECT_FALSE(fs::is_symlink(out / "best"));
}

TEST_F(Deleting, APinnedCopyOfAnEarlierSaveIsNotTakenForTheNewOne) {
    change({"pin", run / "model-10", "--copy"});
    age(run / "_ckptscope", std::chrono::hours(6));
    EXPECT_THAT(change({"pin", run / "model-10", "--copy"}), HasSubstr("pinned already"));
    write_save(run, 10, 99);
    EXPECT_THAT(refusal({"pin", run / "model-10", "--copy"}), HasSubstr("written anew"));
    EXPECT_THAT(cli({"undo", run.root()}).out, HasSubstr("The copy is all that is left of model-10"));
    EXPECT_TRUE(has("_ckptscope/pins"));
}

TEST_F(Deleting, APathMustNameASave) {
    EXPECT_THAT(refusal({"rm", run.root()}), HasSubstr("this is a run, and not one of its saves"));
    EXPECT_THAT(refusal({"rm", run / "checkpoint"}), HasSubstr("this is a run"));
    EXPECT_THAT(refusal({"rm", run / "model-10", run / "model-1"}), HasSubstr("no such file"));
    out.write("loose/w.w0", parameter_file(counting(2)));
    fs::copy(fixture("saved_model/export"), out / "export", fs::copy_options::recursive);
    EXPECT_THAT(refusal({"rm", out / "loose", "--force"}), HasSubstr("not one of a run's saves"));
    EXPECT_THAT(refusal({"rm", out / "export", "--force"}), HasSubstr("not one of a run's saves"));
}

TEST_F(Deleting, NothingGoesThroughALinkOrAPathInTheStateFile) {
    write_tensorflow_run(out);
    out.write("pass/w", parameter_file(counting(2)));
    out.write("pass/done", "");
    out.write("passes/pass-00001/done", "");
    fs::create_directory_symlink(out / "pass", out / "passes/pass-00000");
    run.remove("model-10.index");
    fs::create_symlink(out / "model-10.index", run / "model-10.index");
    write_state(run, {"model-10", "model-20", "model-30"}, out / "");
    Tree elsewhere = tree_of(out.root());
    change({"rm", run / "model-10", run / "model-30", out / "passes/pass-00000", "--permanent", "--force"});
    EXPECT_EQ(tree_of(out.root()), elsewhere);
    EXPECT_FALSE(fs::is_symlink(out / "passes/pass-00000"));
    EXPECT_EQ(state(), "model_checkpoint_path: \"model-20\"\nall_model_checkpoint_paths: \"model-20\"\n");
}

TEST_F(Deleting, ALedgerThatIsALinkIsRefused) {
    fs::create_directory_symlink(out.root(), run / "_ckptscope");
    EXPECT_THAT(refusal({"rm", run / "model-10"}), HasSubstr("_ckptscope: this is a link"));
    EXPECT_EQ(saves().size(), 3U);
}

TEST_F(Deleting, ASaveThatAnotherLinksToStays) {
    for (const char* ending : {".index", ".data-00000-of-00002", ".data-00001-of-00002"}) {
        fs::create_symlink(std::string("model-10") + ending, run / (std::string("best") + ending));
    }
    EXPECT_THAT(refusal({"rm", run / "model-10"}), HasSubstr("best links to its files"));
    EXPECT_THAT(kept({"--keep-last", "1"}),
                ElementsAre(testing::Pair("best", HasSubstr("no step")),
                            testing::Pair("model-10", HasSubstr("links")), testing::Key("model-30")));
}

TEST_F(Deleting, EveryLinkerCountsAndSoDoesEachLinkOfAChain) {
    const auto link = [this](const std::string& pass, const std::string& to) {
        out.remove(pass + "/b");
        fs::create_symlink(to, out / (pass + "/b"));
    };
    write_paddle_run(out);
    link("pass-00001", "../pass-00000/b");
    link("pass-00002", out / "pass-00001/b");
    fs::create_directory_symlink("pass-00000", out / "best");
    EXPECT_THAT(refusal({"rm", out / "pass-00000"}), HasSubstr("pass-00001 links to its files"));
    EXPECT_THAT(refusal({"rm", out / "pass-00001"}), HasSubstr("pass-00002 links to its files"));
    EXPECT_THAT(refusal({"rm", out / "pass-00000", out / "pass-00001"}),
                HasSubstr("pass-00002 links to its files"));
    fs::create_symlink("loop", out / "loop");
    change({"prune", out.root(), "--keep-last", "1", "--permanent"});
    EXPECT_THAT(values(out / "pass-00002", "b"), ElementsAre(0));
}

TEST_F(Deleting, EachSeriesKeepsItsLastAndItsLastCleanSave) {
    for (const int step : {9, 19, 29}) {
        Bundle bundle(1);
        bundle.add("d", {1}, packed<float>({step == 29 ? NAN : 1}), 0);
        bundle.write(run, fmt::format("critic-{}", step));
    }
    age(run.root());
    EXPECT_EQ(kept({"--keep-last", "1"}),
              (std::map<std::string, std::string>{
                  {"critic-19", "the last clean save"},
                  {"critic-29", "the newest of its series"},
                  {"model-30", "the newest of its series; training resumes from it"}}));
    change({"save", run.root(), "--into", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("critic-19", "critic-29", "model-31"));
    EXPECT_FALSE(has("critic-9.index"));
}

TEST_F(Deleting, DamageInAValueThatIsNoNumberCountsToo) {
    constexpr int kVariant = 21;
    Bundle bundle(2);
    bundle.add("iterator", {}, "no variant", 0).set_dtype(kVariant);
    bundle.add("w", {1}, packed<float>({1}), 1);
    bundle.write(run, "model-40");
    write_state(run, {"model-30", "model-40"});
    age(run.root());
    ASSERT_EQ(cli({"verify", run / "model-40"}).status, 1);
    EXPECT_TRUE(kept({"--keep-last", "1"}).contains("model-30"));
    EXPECT_THAT(refusal({"resume-from", run / "model-40"}),
                AllOf(HasSubstr("iterator"), HasSubstr("would fail to load")));
}

TEST_F(Deleting, ASaveThatIsEncryptedCanGo) {
    for (const char* name : {"net-1_1.ckpt", "net-1_2.ckpt"}) {
        out.write(name, "\xD9\x5E\x3A\x7F secret");
    }
    age(out.root());
    change({"rm", out / "net-1_1.ckpt"});
    EXPECT_THAT(tree_of(out.root()), ElementsAre(testing::Key("net-1_2.ckpt")));
}

TEST_F(Deleting, NeverAPinnedSaveOrOneThatIsBeingWritten) {
    EXPECT_THAT(change({"pin", run / "model-10"}), HasSubstr("binds only ckptscope"));
    run.write("model-5.data-00000-of-00001", "half");
    EXPECT_THAT(refusal({"rm", run / "model-10", "--force", "--permanent"}), HasSubstr("it is pinned"));
    EXPECT_THAT(refusal({"save", run / "model-10", "--in-place", "--force"}), HasSubstr("it is pinned"));
    EXPECT_THAT(refusal({"rm", run / "model-5", "--force"}), HasSubstr("in the last ten minutes"));
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("model-5", "model-10", "model-30"));
    age(run / "model-5.data-00000-of-00001", 11min);
    change({"unpin", run / "model-10"});
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("model-30"));
}

TEST_F(Deleting, APinnedCopyOutlastsTheTrainersRotation) {
    change({"pin", run / "model-10", "--copy"});
    EXPECT_EQ(fs::hard_link_count(run / "model-10.index"), 1U);
    write_save(run, 10, 99);
    change({"trash", run.root(), "--empty"});
    const nlohmann::json history = cli({"history", run.root(), "--json"}).parsed();
    EXPECT_EQ(history["checkpoints"][0]["pinned"], true);
    EXPECT_THAT(values(history["shelved"][0]["path"], "w"), ElementsAre(10, 1));
    EXPECT_THAT(refusal({"rm", history["shelved"][0]["path"]}), HasSubstr("pinned"));
}

TEST_F(Deleting, PruningSparesWhatTrainingNeeds) {
    write_save(run, 40, NAN);
    write_save(run, 50, NAN);
    write_save(run, 60, 1);
    run.remove("model-60.index");
    write_state(run, {"model-10"});
    age(run.root());
    EXPECT_EQ(kept({"--keep-every", "7"}),
              (std::map<std::string, std::string>{{"model-10", "training resumes from it"},
                                                  {"model-30", "the last clean save"},
                                                  {"model-50", "the newest complete save"}}));
    EXPECT_THAT(kept({"--keep-last", "2"}), testing::Contains(testing::Pair("model-40", "among the last 2")));
    EXPECT_THAT(refusal({"prune", run.root()}), HasSubstr("no rule"));
    EXPECT_THAT(refusal({"prune", run.root(), "--keep-last", "0"}), HasSubstr("1 or more"));
}

TEST_F(Deleting, HoursGoByTheNewestSave) {
    for (const auto& [name, bytes] : tree_of(run.root())) {
        age(run / name, name.starts_with("model-10") ? 9h : 5h);
    }
    EXPECT_THAT(kept({"--keep-hours", "3.5"}),
                ElementsAre(testing::Key("model-20"), testing::Key("model-30")));
    EXPECT_EQ(kept({"--keep-hours", "4.5"}).size(), 3U);
}

TEST_F(Deleting, TheBestGoByTheLogAndAnUnknownMetricSpares) {
    for (const char* pass : {"pass-00000", "pass-00001", "pass-00002", "pass-00003", "pass-00004"}) {
        write_pass(out, pass);
    }
    out.write("train.log",
              "I0305 17:15:00.668989 1 T.cpp:1]  Pass=0 Batch=9 samples=9 AvgCost=3\n"
              "I0305 17:15:00.668989 1 T.cpp:1]  Pass=1 Batch=9 samples=9 AvgCost=1\n"
              "I0305 17:15:00.668989 1 T.cpp:1]  Pass=3 Batch=9 samples=9 AvgCost=nan\n"
              "I0305 17:15:00.668989 1 T.cpp:1]  Pass=4 Batch=9 samples=9 AvgCost=2\n");
    const std::string error =
        refusal({"prune", out.root(), "--keep-best", "1", "--metric", "x", "--mode", "min"});
    ASSERT_THAT(error, HasSubstr("There are train cost"));
    using testing::Pair;
    EXPECT_THAT(kept({"--keep-best", "1", "--metric", "train cost", "--mode", "min"}, out.root()),
                ElementsAre(Pair("pass-00001", "the best by train cost (1)"),
                            Pair("pass-00002", "its train cost is unknown"), testing::Key("pass-00004")));
    EXPECT_TRUE(kept({"--keep-best", "1", "--metric", "train cost", "--mode", "max"}, out.root())
                    .contains("pass-00000"));
}

TEST_F(Deleting, RollingBackSetsLaterSavesAsideBeyondTheTrash) {
    const Tree before = tree_of(run.root());
    change({"resume-from", run / "model-10"});
    change({"trash", run.root(), "--empty"});
    EXPECT_THAT(saves(), ElementsAre("model-10"));
    EXPECT_THAT(cli({"history", run.root()}).out, testing::ContainsRegex("model-30 +set aside"));
    change({"rm", list_run(run.root()).shelved.at(0).path});
    change({"undo", run.root()});
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(Deleting, ResumingRepairsAMovedRunOrABrokenStateFile) {
    const std::string sound = state();
    write_state(run, {"gone-1", "model-10", "model-20", "model-30"}, "/no/such/folder/");
    age(run.root());
    change({"resume-from", run.root()});
    EXPECT_EQ(state(), sound);
    run.write("checkpoint", "\xEF\xBB\xBF" + sound);
    age(run.root());
    change({"resume-from", run / "checkpoint"});
    EXPECT_EQ(state(), sound);
    EXPECT_THAT(change({"resume-from", run.root()}), HasSubstr("nothing to change"));
    run.flip_byte("model-20.data-00001-of-00002", 0);
    age(run.root());
    EXPECT_THAT(refusal({"resume-from", run / "model-20"}), HasSubstr("would fail to load"));
}

TEST_F(Deleting, ATrainerThatHoldsItsLogOpenIsAlive) {
    const std::string log = run.write("events.out.tfevents.1.host", "");
    age(run.root());
    const int held = ::open(log.c_str(), O_WRONLY);
    const pid_t trainer = ::fork();
    if (trainer == 0) {
        ::pause();
    }
    ::close(held);
    EXPECT_THAT(refusal({"resume-from", run / "model-10"}),
                AllOf(HasSubstr("has events.out.tfevents.1.host open for writing"), HasSubstr("--out")));
    EXPECT_THAT(refusal({"save", run.root(), "--in-place"}), HasSubstr("--force"));
    EXPECT_THAT(change({"save", run.root(), "--into", run.root(), "--force"}),
                HasSubstr("A trainer is at work"));
    ::kill(trainer, SIGKILL);
    ::waitpid(trainer, nullptr, 0);
}

TEST_F(Deleting, SoIsOneWhoseFilesChangeAndARecentWriteIsAWarning) {
    run.write("events.out.tfevents.1.host", "");
    {
        const std::jthread trainer([this](const std::stop_token& stop) {
            for (std::string log; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
                run.write("events.out.tfevents.1.host", log += "x");
            }
        });
        EXPECT_THAT(cli({"save", run.root(), "--into", run.root()}).err,
                    HasSubstr("events.out.tfevents.1.host is being written"));
    }
    age(run / "events.out.tfevents.1.host", 5min);
    EXPECT_THAT(change({"save", run.root(), "--into", run.root()}),
                HasSubstr("was written in the last ten minutes"));
    age(run / "events.out.tfevents.1.host");
    EXPECT_THAT(change({"save", run.root(), "--into", run.root()}), Not(HasSubstr("warning")));
}

/// Needs a tmpfs of its own, and so user namespaces.
TEST_F(Deleting, SpaceIsFreedOnADiskWithNoFreeByteOrInode) {
    // NOLINTNEXTLINE(bugprone-command-processor)
    if (std::system("unshare --user --map-root-user --mount true 2>/dev/null") != 0) {
        GTEST_SKIP() << "user namespaces are not permitted here";
    }
    write_save(run, 40, 40);
    write_state(run, {"model-10", "model-20", "model-30", "model-40"});
    age(run.root());
    const std::string script = out.write("script", R"(set -eu
        cli=$1 disk=$3/disk
        mkdir $disk && mount -t tmpfs -o size=256k,nr_inodes=64 tmpfs $disk && cp -a $2 $disk/run && cd $disk/run
        fill() { cat /dev/zero >> ../filler || true; while mktemp -p ..; do :; done; } >/dev/null 2>&1
        $cli rm model-10 --yes
        fill
        if $cli rm model-20 --yes; then exit 1; fi
        if $cli save . --into .; then exit 1; fi
        $cli rm model-40 --yes --permanent
        cat checkpoint
        fill
        $cli trash . --empty --yes
        fill
        $cli prune . --keep-last 1 --yes --permanent
        ls . _ckptscope)");
    const std::string command = fmt::format("unshare --user --map-root-user --mount sh {} {} {} {} >{} 2>&1",
                                            script, cli_program(), run.root(), out.root(), out / "log");
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    const std::string log = read_file(out / "log");
    EXPECT_EQ(status, 0) << log;
    EXPECT_THAT(log, AllOf(HasSubstr("Deleting for good, or emptying the trash, needs no free space"),
                           HasSubstr("and only 0 B is free"),
                           HasSubstr("model_checkpoint_path: \"model-30\"\nall_model_checkpoint_paths: "
                                     "\"model-20\"\nall_model_checkpoint_paths: \"model-30\"\nEmpty"),
                           testing::EndsWith("checkpoint\nmodel-30.data-00000-of-00002\nmodel-30.data-00001-"
                                             "of-00002\nmodel-30.index\n\n_ckptscope:\njournal\n")));
}

}  // namespace
}  // namespace ckptscope::test
