#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/base/path.h"
#include "tests/app/program.h"
#include "tests/support/hostile_run.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

bool is_inert(std::string_view text) {
    return valid_utf8(text) == text && text.find_first_of("\x1b\r\a\b") == std::string_view::npos &&
           text.find("\u009b") == std::string_view::npos && text.find(kRightToLeft) == std::string_view::npos;
}

class HostileNames : public testing::Test {
protected:
    struct Command {
        Words words;
        int status = 0;
        /// The hostile text, made harmless, or whatever else shows that the job was done.
        std::string_view shows = "<b>";
    };

    std::vector<Command> commands() const {
        return {{{"ls", last}},
                {{"shards", last, "--pieces"}},
                {{"verify", run}},
                {{"history", run}},
                {{"stats", last, "--histogram"}},
                {{"diff", first, last, "--rows", "2"}, 1},
                {{"drift", run}},
                {{"dump", last, hostile_names().back()}, 0, "title"},
                {{"dump", last, "\x1b[2Jnone"}, 2, "[2Jnone"},
                {{"embeddings", last}},
                {{"graph", last}, 1},
                {{"restore", last, "--from", first, "--match", "*", "--into", run, "--dry-run"}},
                {{"save", last, "--out", run + "/\x1b[2J", "--rename", "=\x1b", "--dry-run"}},
                {{"rm", last, "--dry-run"}},
                {{"prune", run, "--keep-last", "1", "--dry-run"}},
                {{"resume-from", first, "--dry-run"}},
                {{"pack", run, "--out", folder / "a.ckptz", "--dry-run"}, 0, "a.ckptz"},
                {{"pin", first}},
                {{"undo", run, "--yes"}},
                {{"trash", run}},
                {{"request-save", run}, 2}};
    }

    /// An error has no hostile text to print, so each command must end as it would with plain names.
    static Answer inert_answer(const Command& command) {
        Answer answer = cli(command.words);
        const std::string all = answer.out + answer.err;
        EXPECT_EQ(answer.status, command.status) << all;
        EXPECT_THAT(all, HasSubstr(command.shows));
        EXPECT_TRUE(is_inert(all)) << all;
        return answer;
    }

    Scratch folder;
    const std::string run = write_hostile_run(folder);
    const std::string first = run + "/" + std::string(kHostileStem) + "-1";
    const std::string last = run + "/" + std::string(kHostileStem) + "-2";
};

TEST_F(HostileNames, StayTextInTheTerminal) {
    for (const Command& command : commands()) {
        SCOPED_TRACE(command.words[0]);
        const Answer answer = inert_answer(command);
        EXPECT_THAT(answer.out + answer.err, AllOf(Not(HasSubstr("--help")), Not(HasSubstr("\nforged"))));
    }
}

TEST_F(HostileNames, StayTextInJson) {
    for (Command command : commands()) {
        SCOPED_TRACE(command.words[0]);
        command.words.emplace_back("--json");
        const Answer answer = inert_answer(command);
        EXPECT_TRUE(command.status == 2 ? answer.out.empty() : nlohmann::json::accept(answer.out))
            << answer.out;
    }
}

TEST_F(HostileNames, AreNoFormulasInCsv) {
    for (Words words :
         {Words{"stats", last}, {"diff", first, last}, {"drift", run}, {"dump", last, "text"}}) {
        words.insert(words.end(), {"--csv", "-"});
        const std::string csv = cli(words).out;
        EXPECT_THAT(csv, HasSubstr("cmd|")) << words[0];
        EXPECT_TRUE(is_inert(csv)) << csv;
        EXPECT_THAT(csv, Not(testing::ContainsRegex("(^|[,\n])\"?[-=+@][a-zA-Z]"))) << words[0];
    }
}

TEST_F(HostileNames, SteerNoPathInAnyFormat) {
    const Tree before = tree_of(parent_path(parent_path(folder.root())));
    int written = 0;
    for (const std::string format : {"tf-v2", "tf-v1", "paddle-pass", "paddle-tar", "paddle-pickle",
                                     "mindspore", "safetensors", "torch", "torch-dcp", "npz"}) {
        for (const std::string& name : hostile_names()) {
            const Scratch out;
            const Answer answer =
                cli({"save", last, "--match", name, "--format", format, "--out", out / "m"});
            EXPECT_THAT(answer.err, AllOf(Not(HasSubstr("--help")), Not(HasSubstr("no format")))) << format;
            for (const auto& [file, bytes] : tree_of(parent_path(parent_path(out.root())))) {
                EXPECT_THAT(file, testing::StartsWith("job/run/m")) << format << " " << name;
            }
            if (answer.status == 0) {
                EXPECT_THAT(names(open(out / "m")), testing::ElementsAre(name)) << format;
                ++written;
            }
        }
    }
    EXPECT_GT(written, 40);
    EXPECT_FALSE(fs::exists("/tmp/ckptscope-stray"));
    EXPECT_EQ(tree_of(parent_path(parent_path(folder.root()))), before);
}

class HostileFolders : public testing::Test {
protected:
    HostileFolders() {
        write_tensorflow_run(run);
        fs::permissions(parent_path(parent_path(run.root())), fs::perms::others_exec, fs::perm_options::add);
    }
    ~HostileFolders() override { fs::permissions(run.root(), fs::perms::owner_all); }

    static Answer as_stranger(Words words) { return run_program(std::move(words), Output::Kept, true); }

    Scratch run;
};

TEST_F(HostileFolders, AReadOnlyOneIsReadAndNotChanged) {
    fs::permissions(run.root(), static_cast<fs::perms>(0555));
    const Tree before = tree_of(run.root());
    for (const char* command : {"ls", "verify", "stats", "history", "drift", "trash"}) {
        const Answer answer = as_stranger({command, run.root()});
        EXPECT_EQ(answer.status, 0) << command << answer.err;
    }
    for (const char* command : {"rm", "resume-from", "pin"}) {
        const Answer answer = as_stranger({command, run / "model-10", "--yes"});
        EXPECT_EQ(answer.status, 2) << command;
        EXPECT_THAT(answer.err, AllOf(HasSubstr(run.root()), HasSubstr("permission"))) << command;
    }
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(HostileFolders, WhatCannotBeReadIsNamedAndTheRestIsRead) {
    for (const char* name : {"model-10.index", "model-20.data-00000-of-00002", "checkpoint"}) {
        fs::permissions(run / name, fs::perms::none);
    }
    EXPECT_THAT(as_stranger({"ls", run / "model-10"}).err,
                AllOf(HasSubstr("model-10.index"), HasSubstr("permission")));
    const Answer verified = as_stranger({"verify", run / "model-20"});
    EXPECT_EQ(verified.status, 1);
    EXPECT_THAT(verified.out, AllOf(HasSubstr("data-00000-of-00002"), HasSubstr("permission")));
    EXPECT_THAT(as_stranger({"history", run.root()}).out,
                AllOf(HasSubstr("model-30"), HasSubstr("permission")));
    fs::permissions(run.root(), fs::perms::none);
    EXPECT_THAT(as_stranger({"ls", run.root()}).err, AllOf(HasSubstr(run.root()), HasSubstr("permission")));
}

TEST_F(HostileFolders, LinksThatLeadInCirclesAreNotFollowed) {
    for (const char* name : {"model-40.index", "events.out.tfevents.1", "m.safetensors", "pass-00001"}) {
        fs::create_symlink(name, run / name);
    }
    fs::create_directory_symlink(".", run / "logs");
    fs::create_directory_symlink("..", run / "up");
    for (const char* command : {"history", "drift", "verify"}) {
        EXPECT_THAT(cli({command, run.root()}).out, HasSubstr("30")) << command;
    }
    EXPECT_THAT(cli({"ls", run / "m.safetensors"}).err, AllOf(HasSubstr("m.safetensors"), HasSubstr("link")));
    const Scratch out;
    EXPECT_EQ(cli({"pack", run.root(), "--out", out / "a.ckptz"}).status, 0);
    EXPECT_EQ(cli({"unpack", out / "a.ckptz", "--out", out / "back"}).status, 0);
    EXPECT_EQ(fs::read_symlink(out / "back/logs"), ".");
}

TEST_F(HostileFolders, AClosedPipeEndsTheProgramQuietlyAndAFullDiskIsNamed) {
    const Answer piped = run_program({"ls", run.root()}, Output::ClosedPipe);
    EXPECT_EQ(piped.status, -SIGPIPE);
    EXPECT_EQ(piped.err, "");
    const Answer full = run_program({"ls", run.root()}, Output::FullDisk);
    EXPECT_EQ(full.status, 2);
    EXPECT_THAT(full.err, HasSubstr("standard output: cannot be written: no space"));
}

TEST_F(HostileFolders, AClosedPipeLeavesNoChangeHalfMade) {
    for (const bool as_json : {false, true}) {
        const std::string save = as_json ? "model-10" : "model-20";
        Words words = {"rm", run / save, "--yes", "--json"};
        words.resize(as_json ? 4 : 3);
        run_program(words, Output::ClosedPipe);
        const ckptscope::Run after = list_run(run.root());
        EXPECT_FALSE(after.is_interrupted);
        EXPECT_TRUE(after.find(save) == nullptr || after.find(save)->state == SaveState::Complete);
    }
}

}  // namespace
}  // namespace ckptscope::test
