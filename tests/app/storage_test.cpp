// Runs that lie in caches, backups and copies, or that another program is at work on.
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Surroundings = ChangeTest;

TEST_F(Surroundings, AHubCacheOpensItsModelAndIsNeverChanged) {
    const std::string cache = run / "models--org--net";
    run.write("models--org--net/blobs/0a1b", pt::safetensors(pt::weights_at(5)));
    run.write("models--org--net/refs/main", "c0ffee");
    fs::create_directories(cache + "/snapshots/c0ffee");
    fs::create_symlink("../../blobs/0a1b", cache + "/snapshots/c0ffee/model.safetensors");
    EXPECT_THAT(values(cache, "b"), ElementsAre(5, 7));
    for (const char* name : {"/snapshots/c0ffee/model.safetensors", "/blobs/0a1b"}) {
        EXPECT_THAT(refusal({"save", cache + name, "--cast", "float16", "--in-place"}),
                    AllOf(HasSubstr("Hugging Face cache"), HasSubstr("--out")));
    }
}

TEST_F(Surroundings, AFileWithAnotherHardLinkFreesNothing) {
    write_torch_saves({"step_1.pt", "step_2.pt"});
    const auto freed = [this] {
        return cli({"rm", run / "step_1.pt", "--permanent", "--dry-run", "--json"})
            .parsed()["plans"][0]["bytes_freed"];
    };
    EXPECT_EQ(freed(), fs::file_size(run / "step_1.pt"));
    fs::create_hard_link(run / "step_1.pt", out / "backup.pt");
    EXPECT_EQ(freed(), 0);
}

TEST_F(Surroundings, ATildeThatTheShellLeftAloneIsTheHomeFolder) {
    write_torch_saves({"model.pt"});
    const char* const own = std::getenv("HOME");
    const std::string home = own != nullptr ? own : "";
    ::setenv("HOME", out.root().c_str(), 1);
    change({"save", run / "model.pt", "--out=~/export.pt"});
    ::setenv("HOME", home.c_str(), 1);
    EXPECT_THAT(values(out / "export.pt", "b"), ElementsAre(1, 7));
}

TEST_F(Surroundings, AnExportNeverReplacesItsOwnSource) {
    const std::string bytes =
        pt::npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }", packed<float>({1, 2}));
    const std::string path = run.write("w.npy", bytes);
    const Answer answer = cli({"dump", path, names(open(path)).at(0), "--slice", "0:1", "--npy", path});
    EXPECT_EQ(answer.status, 2);
    EXPECT_THAT(answer.err, Not(HasSubstr("--help")));
    EXPECT_EQ(read_file(path), bytes);
}

TEST_F(Surroundings, ATrainerIsNoticedByItsLogInASubfolder) {
    pt::write_trainer_run(run);
    const std::string log = run.write("runs/Dec31_host/events.out.tfevents.1.host", "");
    const pid_t child = ::fork();
    if (child == 0) {
        const std::ofstream held(log, std::ios::app);
        std::_Exit(std::raise(SIGSTOP));
    }
    ::waitpid(child, nullptr, WUNTRACED);
    EXPECT_THAT(refusal({"resume-from", run / "checkpoint-2"}), HasSubstr("open for writing"));
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    change({"resume-from", run / "checkpoint-2"});
    EXPECT_FALSE(has("checkpoint-3"));
}

TEST_F(Surroundings, AChangeThatAnotherMachineHasClaimedIsNotTakenForInterrupted) {
    write_tensorflow_run(run);
    const std::string claim = run.write("_ckptscope/staging/000001/claim", "elsewhere 7");
    EXPECT_THAT(refusal({"rm", run / "model-10"}), HasSubstr("another ckptscope"));
    EXPECT_TRUE(fs::exists(claim));
    age(claim, std::chrono::minutes(3));
    change({"rm", run / "model-10"});
    EXPECT_THAT(saves(), ElementsAre("model-20", "model-30"));
}

TEST_F(Surroundings, FoldersThatAreNestedDeeperThanOurLimitAreNoFaultOfTheSave) {
    pt::write_trainer_run(run);
    for (const auto& [save, depth] : {std::pair(2, 20), std::pair(3, 70)}) {
        std::string name = fmt::format("checkpoint-{}/", save);
        for (int level = 0; level < depth; ++level) {
            name += "d/";
        }
        run.write(name + "sample.txt", "text");
    }
    EXPECT_EQ(list_run(run.root()).saves.at(1).state, SaveState::Complete);
    const Answer answer = cli({"history", run.root()});
    EXPECT_THAT(answer.out, AllOf(HasSubstr("64"), Not(HasSubstr("damaged")), Not(HasSubstr("and fail"))));
}

}  // namespace
}  // namespace ckptscope::test
