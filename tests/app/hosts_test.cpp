// Paths on hosts, with servers in this process. tests/cluster has the real ssh.
#include <gmock/gmock.h>
#include <re2/re2.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "tests/app/change_fixture.h"
#include "tests/support/builders.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class OnHosts : public ChangeTest {
protected:
    OnHosts() { write_tensorflow_run(run); }

    Answer remotely(std::vector<std::string> arguments) const {
        return cli(std::move(arguments), {}, hosts.backend());
    }

    /// A `w` of 2 MiB that starts with `value`, beside a variable of 8 MiB.
    static std::string write_large(const Scratch& folder, const std::string& name, float value) {
        std::vector<float> values(limits::kMiB / 2, 1);
        values[0] = value;
        Bundle bundle;
        bundle.add("other", {2 * limits::kMiB}, std::string(8 * limits::kMiB, '\0'));
        bundle.add("w", {values.size() / 4, 4}, packed(values));
        return bundle.write(folder, name);
    }

    LoopbackHosts hosts;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): googletest adds a parameter this way
class CommandOnAHost : public OnHosts, public testing::WithParamInterface<std::vector<std::string>> {};

TEST_P(CommandOnAHost, PrintsWhatItDoesLocallyWithTheHostInEveryPath) {
    const auto under = [](const std::string& root) {
        std::vector<std::string> words = GetParam();
        for (std::string& word : words) {
            word.insert(0, word.starts_with('/') ? root + source_path("resources/samples") : "");
        }
        words.emplace_back("--json");
        return words;
    };
    const Answer here = cli(under(""));
    Answer there = remotely(under("box:"));
    EXPECT_EQ(there.status, here.status) << there.err;
    EXPECT_THAT(there.out, Not(HasSubstr("\"/")));
    RE2::GlobalReplace(&there.out, "ssh://box", "");
    EXPECT_EQ(there.out, here.out);
    EXPECT_LT(here.status, 2) << here.err;
    EXPECT_EQ(hosts.logins(), 1U);
    EXPECT_EQ(hosts.backend()->downloaded(), 0U);
}

INSTANTIATE_TEST_SUITE_P(Samples, CommandOnAHost,
                         testing::ValuesIn(std::vector<std::vector<std::string>>{
                             {"ls", "/language-model"},
                             {"shards", "/click-model", "--pieces"},
                             {"verify", "/language-model"},
                             {"history", "/review-model"},
                             {"runs", "/"},
                             {"check", "/click-model"},
                             {"stats", "/feed-model", "--histogram"},
                             {"drift", "/review-model"},
                             {"diff", "/language-model/checkpoint-100", "/language-model/checkpoint-200",
                              "--rows", "2"},
                             {"drift", "/click-model", "--against", "/click-model"},
                             {"embeddings", "/feed-model"},
                             {"dump", "/click-model", "global_step"}}));

TEST_F(OnHosts, ARestoreIsMadeThereAndUndoneThere) {
    const Tree before = tree_of(run.root());
    const Answer answer = remotely({"restore", "box:" + run.root(), "--from", "box:" + run / "model-10",
                                    "--match", "w", "--into", "box:" + run.root(), "--json"});
    ASSERT_EQ(answer.status, 0) << answer.err;
    EXPECT_EQ(answer.parsed()["plans"][0]["written"], "ssh://box" + run / "model-31");
    EXPECT_EQ(answer.parsed()["plans"][0]["bytes_streamed"], 0);
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(10, 1));
    EXPECT_THAT(state(), Not(HasSubstr("ssh")));
    EXPECT_EQ(remotely({"undo", "box:" + run.root(), "--yes"}).status, 0);
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(OnHosts, AnErrorNamesTheHostAndThePath) {
    EXPECT_THAT(remotely({"ls", "ssh://me@box:22" + run / "nothing"}).err,
                HasSubstr("ssh://me@box:22" + run / "nothing: "));
}

struct Machines {
    std::string source;
    std::string destination;
};

std::ostream& operator<<(std::ostream& stream, const Machines& machines) {
    return stream << '"' << machines.source << "\" to \"" << machines.destination << '"';
}

// NOLINTNEXTLINE(misc-multiple-inheritance): googletest adds a parameter this way
class BetweenMachines : public OnHosts, public testing::WithParamInterface<Machines> {
protected:
    static std::string source(const std::string& path) { return GetParam().source + path; }
    static std::string destination(const std::string& path) { return GetParam().destination + path; }

    Scratch other;
};

TEST_P(BetweenMachines, AComparisonSaysHowMuchItStreamsAndGivesTheLocalFigures) {
    const std::string a = write_large(other, "a", 2);
    const std::string b = write_large(out, "b", 5);
    const Answer answer = remotely({"diff", source(a), destination(b), "--match", "w", "--json"});
    EXPECT_THAT(answer.err, HasSubstr("streaming up to 2.0"));
    EXPECT_EQ(answer.parsed()["variables"],
              cli({"diff", a, b, "--match", "w", "--json"}).parsed()["variables"]);
    EXPECT_LT(hosts.backend()->downloaded(), 5 * limits::kMiB);
}

TEST_P(BetweenMachines, AComparisonKeepsTheWarningsAboutARunAndRepeatsNone) {
    std::filesystem::remove(run / "model-30.index");
    run.truncate("model-20.data-00000-of-00002", 1);
    const nlohmann::json expected =
        cli({"diff", run.root(), run / "model-20", "--json"}).parsed()["findings"];
    EXPECT_THAT(expected.dump(), HasSubstr("model-30"));
    const Answer answer = remotely({"diff", source(run.root()), destination(run / "model-20"), "--json"});
    EXPECT_THAT(answer.out, HasSubstr("model-30"));
    EXPECT_EQ(answer.parsed()["findings"].size(), expected.size()) << answer.out;
}

TEST_P(BetweenMachines, ARestoreStreamsOnlyItsVariableAndOnlyWhenCommitted) {
    std::vector<std::string> command = {"restore",  destination(write_large(other, "base", 2)),
                                        "--from",   source(write_large(out, "source", 5)),
                                        "--match",  "w",
                                        "--out",    destination(other / "new"),
                                        "--dry-run"};
    EXPECT_THAT(remotely(command).out, HasSubstr("Streams about 2.0"));
    EXPECT_LT(hosts.backend()->downloaded(), limits::kMiB / 2);
    command.pop_back();
    const Answer answer = remotely(command);
    ASSERT_EQ(answer.status, 0) << answer.err;
    EXPECT_EQ(values(other / "new", "w").at(0), 5);
    EXPECT_LT(hosts.backend()->downloaded(), 3 * limits::kMiB);
}

TEST_P(BetweenMachines, ARunMeansTheSaveThatItResumesFromEvenByAnAbsolutePath) {
    write_state(run, {"model-10", "model-20"}, run.root() + "/");
    const Answer answer = remotely({"save", source(run.root()), "--out", destination(out / "copy")});
    ASSERT_EQ(answer.status, 0) << answer.err;
    EXPECT_EQ(digest(open(out / "copy")), digest(open(run / "model-20")));
}

TEST_P(BetweenMachines, AWholeSaveIsCopiedWithAllItsFiles) {
    const std::string save = source_path("resources/samples/language-model/checkpoint-100");
    change({"save", save, "--out", other / "copy"});
    const Answer answer = remotely({"save", source(save), "--out", destination(out / "copy")});
    ASSERT_EQ(answer.status, 0) << answer.err;
    EXPECT_EQ(tree_of(out / "copy"), tree_of(other / "copy"));
}

TEST_P(BetweenMachines, AResultIsPrivateUnlessEveryUserMayReadItsSources) {
    namespace fs = std::filesystem;
    fs::copy(source_path("resources/samples/language-model/checkpoint-100"), other / "save");
    for (fs::path folder = other / "save"; folder != fs::temp_directory_path();
         folder = folder.parent_path()) {
        fs::permissions(folder, fs::perms(0755));
    }
    const auto is_shared = [this](const std::string& name, const std::string& file) {
        const Answer answer = remotely({"save", source(other / "save"), "--out", destination(out / name)});
        EXPECT_EQ(answer.status, 0) << answer.err;
        return (fs::status(out / name + "/" + file).permissions() & fs::perms(044)) != fs::perms::none;
    };
    EXPECT_TRUE(is_shared("all", "model.safetensors"));
    fs::permissions(other / "save/config.json", fs::perms(0640));
    EXPECT_FALSE(is_shared("one-private", "config.json"));
    fs::permissions(other.root(), fs::perms(0750));
    EXPECT_FALSE(is_shared("none", "model.safetensors"));
}

TEST_P(BetweenMachines, AListOfRowsMayLieOnTheOtherMachine) {
    const Answer answer =
        remotely({"restore", destination(write_large(out, "base", 2)), "--from",
                  destination(write_large(out, "source", 5)), "--match", "w", "--rows",
                  "@" + source(other.write("rows.txt", "0\n")), "--out", destination(out / "new")});
    ASSERT_EQ(answer.status, 0) << answer.err;
    EXPECT_EQ(values(out / "new", "w").at(0), 5);
}

TEST_P(BetweenMachines, AnArchiveIsExtractedAcrossButNotWrittenAcross) {
    change({"pack", run.root(), "--out", other / "a.ckptz"});
    const Answer answer = remotely({"unpack", source(other / "a.ckptz"), "--out", destination(out / "run")});
    ASSERT_EQ(answer.status, 0) << answer.err;
    EXPECT_EQ(tree_of(out / "run"), tree_of(run.root()));
    EXPECT_THAT(
        remotely({"rm", source(run / "model-10"), "--archive", destination(out / "b.ckptz"), "--yes"}).err,
        HasSubstr("not name the same host"));
    EXPECT_TRUE(has("model-10.index"));
}

TEST_P(BetweenMachines, ASourceThatChangesAfterThePlanIsRefused) {
    const Backend& backend = *hosts.backend();
    const request::Write write{.draft = {{}, {source(write_large(other, "a", 2))}},
                               .destination = {.path = destination(out / "new")}};
    const Preview preview = backend.plan(backend.begin_planning(), write, unwatched);
    ASSERT_FALSE(preview.refusal) << preview.refusal->what();
    write_large(other, "a", 3);
    EXPECT_THAT(error_of([&] { backend.commit(preview.id, unwatched); }), HasSubstr("changed"));
    EXPECT_THAT(tree_of(out.root()), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(AnyTwo, BetweenMachines,
                         testing::Values(Machines{"box:", ""}, Machines{"", "box:"},
                                         Machines{"one:", "two:"}));

TEST_F(OnHosts, ALostConnectionIsNotMadeAgainUnasked) {
    const Backend& backend = *hosts.backend();
    const CheckpointPtr earlier = backend.open("box:" + run.root(), Opening::Plain, unwatched);
    hosts.cut();
    EXPECT_THAT(remotely({"ls", "box:" + run.root()}).err, HasSubstr("ssh://box: the connection was lost"));
    EXPECT_THAT(backend.lost_hosts(), ElementsAre("ssh://box"));
    backend.connect("box:", Installing::No, unwatched);
    EXPECT_EQ(remotely({"ls", "box:" + run.root()}).status, 0);
    EXPECT_THROW(backend.verify(earlier, unwatched), Aborted);
    EXPECT_EQ(hosts.logins(), 2U);
}

TEST_F(OnHosts, TheOutcomeOfACommitIsToldFromTheFiles) {
    const Backend& backend = *hosts.backend();
    const std::string there = "box:" + run.root();
    const std::vector<ChangeRequest> requests = {
        request::Pin{there + "/model-20"},
        request::Remove{{there + "/model-10"}, {}, "box:" + out / "a.ckptz"}, request::EmptyTrash{there},
        request::Write{.draft = {{}, {there}}, .destination = {.path = "box:" + out / "copy"}},
        request::Write{.draft = {{.dropped = {"b"}}, {there + "/model-30"}},
                       .destination = {.kind = Destination::Kind::InPlace}}};
    for (const ChangeRequest& request : requests) {
        const Preview preview = backend.plan(backend.begin_planning(), request, unwatched);
        ASSERT_FALSE(preview.refusal) << preview.refusal->what();
        const PlanSummary& plan = preview.plans.at(0);
        EXPECT_THAT(backend.outcome_of(plan, unwatched).text(plan),
                    AllOf(HasSubstr(plan.title), HasSubstr("was not made")));
        backend.commit(preview.id, unwatched);
        EXPECT_THAT(backend.outcome_of(plan, unwatched).text(plan), HasSubstr("was finished"));
    }
}

TEST_F(OnHosts, NothingIsInstalledUnasked) {
    hosts.uninstall();
    EXPECT_THAT(remotely({"ls", "box:" + run.root()}).err, HasSubstr("`install` copies"));
    EXPECT_EQ(remotely({"install", "box"}).status, 0);
    EXPECT_EQ(remotely({"ls", "box:" + run.root()}).status, 0);
}

TEST_F(OnHosts, AnExportToAHostAndAnotherUsersHomeAreRefusedByName) {
    EXPECT_THAT(remotely({"stats", run.root(), "--csv", "box:a.csv"}).err,
                HasSubstr("exports are written on this one"));
    EXPECT_THAT(remotely({"ls", "box:~ada/run"}).err, HasSubstr("another user's home"));
    EXPECT_EQ(hosts.logins(), 0U);
}

TEST_F(OnHosts, WhatIsExportedStaysPrivate) {
    ASSERT_EQ(remotely({"stats", "box:" + run.root(), "--csv", out / "a.csv"}).status, 0);
    EXPECT_EQ(std::filesystem::status(out / "a.csv").permissions(), std::filesystem::perms(0600));
}

}  // namespace
}  // namespace ckptscope::test
