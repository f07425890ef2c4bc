// Fails every operation of every kind of commit in turn, and checks what is left each time.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/path.h"
#include "tests/core/edit/scenarios.h"
#include "tests/support/faulty_storage.h"
#include "tests/support/reading.h"
#include "tests/support/resuming.h"
#include "tests/support/tables.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;

struct RunState {
    Tree tree;
    Tree resumed;
    std::set<std::string> pins;

    bool operator==(const RunState&) const = default;
};

/// Records hold times and inodes, so the ledger's files count by their sizes.
Tree tree_with_ledger(const Scratch& run) {
    Tree tree = tree_of(run.root());
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(run.root())) {
        tree.try_emplace(entry.path().string().substr(run.root().size() + 1),
                         entry.is_regular_file() ? std::to_string(entry.file_size()) : "");
    }
    return tree;
}

/// Making a hard link changes a file's identity, even if it is removed again. A plan is then out of date.
std::vector<std::string> identities_in(const Scratch& run) {
    std::vector<std::string> identities;
    for (const auto& [name, bytes] : tree_of(run.root())) {
        identities.push_back(LocalStorage().file(run / name)->identity());
    }
    return identities;
}

/// The saves that ckptscope lists as complete, each with its files.
std::map<std::string, Tree> complete_saves(const Scratch& run, const Tree& tree) {
    static const Workspace workspace;
    Run listed;
    // A folder without any save is no run.
    std::ignore = error_of([&] { listed = workspace.list_run(run.root(), unwatched); });
    // Where two names cannot be swapped, a Trainer's new save arrives with a zero before its step.
    const auto plain = [](const std::string& name) {
        return name.starts_with("checkpoint-0") ? "checkpoint-" + name.substr(name.find('0') + 1) : name;
    };
    std::map<std::string, Tree> saves;
    for (const Save* save : listed.with_increments()) {
        for (const std::string& entry : save->state == SaveState::Complete ? save->files : Save().files) {
            for (const auto& [name, bytes] : tree) {
                if (is_within(name, entry)) {
                    saves[save->name][plain(name)] = bytes;
                }
            }
        }
    }
    return saves;
}

class Faults : public testing::TestWithParam<Scenario> {
protected:
    /// The faults lie above the file system, so the quickest one will do.
    static void SetUpTestSuite() {
        if (::access("/dev/shm", W_OK) == 0) {
            ::setenv("TMPDIR", "/dev/shm", 0);
        }
    }

    /// One run, with its plan made and not yet committed.
    struct Trial {
        explicit Trial(const Scenario& scenario) {
            storage->can_exchange = scenario.can_exchange;
            storage->can_link = scenario.can_link;
            scenario.framework.write_run(run);
            if (scenario.earlier) {
                editor.commit(scenario.earlier(editor, run), unwatched);
            }
            plan = scenario.plan(editor, run);
        }

        bool commits() {
            return error_of([this] { editor.commit(plan, unwatched); }) == "no error";
        }

        Scratch run;
        std::shared_ptr<FaultyStorage> storage = std::make_shared<FaultyStorage>();
        Editor editor{Workspace(Registry::built_in(), storage)};
        Plan plan;
    };

    static RunState state_of(const Scratch& run) {
        return {tree_of(run.root()), GetParam().framework.resumes(run),
                Ledger(Folder(LocalStorage(), run.root())).pins()};
    }

    void note_whole_saves(const Scratch& run) {
        for (const auto& save : complete_saves(run, tree_of(run.root()))) {
            whole_saves.insert(save.second);
        }
        for (const Save& save :
             GetParam().framework.resumes(run).empty() ? std::vector<Save>() : list_run(run.root()).saves) {
            EXPECT_EQ(messages(verified(open(save.path))), "") << save.name;
        }
    }

    void SetUp() override {
        Trial trial(GetParam());
        before = state_of(trial.run);
        note_whole_saves(trial.run);
        // Otherwise the checks of the resume point and of half saves could not fail.
        ASSERT_FALSE(before.resumed.empty());
        ASSERT_FALSE(whole_saves.empty());
        ASSERT_TRUE(trial.commits());
        after = state_of(trial.run);
        note_whole_saves(trial.run);
        kept = contents_below(trial.run.root());
    }

    /// At any instant: the old or the new save to resume from, no half save that looks whole, and no byte
    /// lost.
    void expect_invariants(const Trial& trial) const {
        const Tree resumed = GetParam().framework.resumes(trial.run);
        const auto saves = complete_saves(trial.run, tree_of(trial.run.root()));
        EXPECT_THAT(resumed, testing::AnyOf(before.resumed, after.resumed));
        if (GetParam().framework.write_run == write_deeprec_run) {  // No increment on another's base.
            using testing::Pair;
            EXPECT_THAT(deeprec_resumes(trial.run),
                        testing::AnyOf(Pair(10, testing::Lt(20)), Pair(20, testing::_)));
        }
        EXPECT_TRUE(resumed.empty() || !saves.empty());
        for (const auto& save : saves) {
            EXPECT_TRUE(whole_saves.contains(save.second)) << save.first << " looks whole, and is not";
        }
        const std::set<std::string> contents = contents_below(trial.run.root());
        for (const auto& [name, bytes] : before.tree) {
            EXPECT_TRUE(name.ends_with("checkpoint") || name.starts_with("latest_") ||
                        !kept.contains(bytes) || contents.contains(bytes))
                << name << " is lost";
        }
    }

    /// The next change then leaves the run wholly old or wholly new, with nothing left over.
    void expect_recovery(const Trial& trial, bool has_committed) const {
        const Editor healthy(Workspace(Registry::built_in(), std::make_shared<FaultyStorage>()));
        const LocalStorage disk;
        const RunState left = state_of(trial.run);
        const bool is_a_finding = interruption_in(Folder(disk, trial.plan.folder)).has_value();
        const bool may_be_unjournalled = trial.plan.is_permanent();
        EXPECT_TRUE(left == before || left == after || is_a_finding || may_be_unjournalled);
        EXPECT_TRUE(!has_committed || left == after);

        if (!healthy.recover(trial.plan.folder, unwatched).empty()) {
            expect_invariants(trial);
        }
        const RunState settled = state_of(trial.run);
        EXPECT_FALSE(interruption_in(Folder(disk, trial.plan.folder)));
        EXPECT_TRUE(settled == after || (!has_committed && (settled == before || may_be_unjournalled)));
        if (settled == after && trial.plan.kind == Plan::Kind::Recorded && !trial.plan.is_permanent()) {
            healthy.commit(
                healthy.plan_undo(trial.run.root(), {.change = trial.plan.number, .force = true}, unwatched),
                unwatched);
            EXPECT_EQ(state_of(trial.run), before);
        }
    }

    /// Most faults leave what an earlier one has left, and that is checked once. Returns whether it was new.
    bool check_once(const Trial& trial, const Tree& left, bool has_committed) {
        const bool is_new = checked.emplace(left, has_committed).second;
        if (is_new) {
            expect_invariants(trial);
            expect_recovery(trial, has_committed);
        }
        return is_new;
    }

    void strike_everywhere(Fault fault, Survivors survivors = Survivors::All) {
        std::size_t operation = 0;
        std::optional<Trial> trial(GetParam());
        const Tree untouched = tree_with_ledger(trial->run);
        for (bool has_struck = true; has_struck && !HasFailure(); ++operation) {
            SCOPED_TRACE(operation);
            const std::vector<std::string> identities = identities_in(trial->run);
            trial->storage->arm(fault, operation);
            const bool has_committed = trial->commits();
            has_struck = trial->storage->has_struck();
            EXPECT_TRUE(has_committed || has_struck);
            if (fault == Fault::PowerCut) {
                trial->storage->lose_unsynced(survivors);
            }
            const Tree left = tree_with_ledger(trial->run);
            if (check_once(*trial, left, has_committed) || left != untouched ||
                identities_in(trial->run) != identities) {
                trial.emplace(GetParam());
            }
        }
        EXPECT_GT(operation, 4U);
        RecordProperty("operations", static_cast<int>(operation));
    }

    RunState before;
    RunState after;
    /// Each save as it is before the change, and as it is after.
    std::set<Tree> whole_saves;
    /// The contents that a commit without faults keeps somewhere.
    std::set<std::string> kept;
    std::set<std::pair<Tree, bool>> checked;
};

TEST_P(Faults, AnError) {
    strike_everywhere(Fault::Error);
}

TEST_P(Faults, AFullDisk) {
    strike_everywhere(Fault::FullDisk);
}

TEST_P(Faults, APowerCut) {
    using enum Survivors;
    for (const Survivors survivors : {None, OnlyTheLast, AllButTheFirst}) {
        strike_everywhere(Fault::PowerCut, survivors);
    }
}

TEST_P(Faults, ARealKill) {
    for (std::size_t operation = 0; !HasFailure(); ++operation) {
        SCOPED_TRACE(operation);
        Trial trial(GetParam());
        const pid_t child = ::fork();
        if (child == 0) {
            trial.storage->arm(Fault::Kill, operation);
            std::_Exit(trial.commits() ? 0 : 1);
        }
        int status = 0;
        ASSERT_EQ(::waitpid(child, &status, 0), child);
        ASSERT_TRUE(status == 0 || status == SIGKILL) << status;
        check_once(trial, tree_with_ledger(trial.run), status == 0);
        if (status == 0) {
            break;
        }
    }
}

TEST(Recovery, AFolderThatKeepsAUsersFileKeepsItsTime) {
    for (std::size_t operation = 0; !testing::Test::HasFailure(); ++operation) {
        const Scratch run;
        pt::write_trainer_run(run);
        const Save oldest = list_run(run.root()).saves.at(0);
        run.write(oldest.name + "/notes.md", "mine");
        age(run.root());
        const auto time = std::filesystem::last_write_time(oldest.path);
        const auto storage = std::make_shared<FaultyStorage>();
        const Editor editor{Workspace(Registry::built_in(), storage)};
        const Plan plan = editor.plan_removal({oldest.path}, {.force = true}, unwatched).at(0);
        storage->arm(Fault::PowerCut, operation);
        std::ignore = error_of([&] { editor.commit(plan, unwatched); });
        Editor(Workspace(Registry::built_in(), std::make_shared<LocalStorage>()))
            .recover(run.root(), unwatched);
        EXPECT_TRUE(std::filesystem::last_write_time(oldest.path) == time) << operation;
        if (!storage->has_struck()) {
            break;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Commit, Faults, testing::ValuesIn(scenarios()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace ckptscope::test
