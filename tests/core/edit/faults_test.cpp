// Fails every operation of every kind of commit in turn, and checks what is left each time.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <filesystem>

#include "core/base/path.h"
#include "core/workspace/editor.h"
#include "tests/support/builders.h"
#include "tests/support/faulty_storage.h"
#include "tests/support/mindspore.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"
#include "tests/support/tables.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using Kind = Destination::Kind;
using Planning = std::function<Plan(const Editor&, const Scratch&)>;

Progress unwatched;

struct Scenario {
    std::string name;
    void (*write_run)(const Scratch&);
    Planning plan;
    /// What is committed beforehand.
    Planning earlier;
    bool can_exchange = true;

    friend void PrintTo(const Scenario& scenario, std::ostream* out) {
        *out << scenario.name;
    }  // NOLINT(readability-identifier-naming)
};

CheckpointPtr shared(const std::string& path) {
    return std::make_shared<const Checkpoint>(open(path));
}

/// Restores `w` of the newest save from the oldest.
Planning restoring(const Destination& destination, const std::string& format = {}) {
    return [=](const Editor& editor, const Scratch& run) {
        const Run listed = list_run(run.root());
        Destination there = destination;
        there.path = there.path.empty() ? run.root() : run / there.path;
        Proposal proposal =
            editor.propose({.base = shared(run.root()),
                            .restorations = {{.source = shared(listed.saves[0].path), .targets = {"w"}}},
                            .format = format},
                           there, unwatched);
        return proposal.plan ? *proposal.plan : throw Error(*proposal.refusal);
    };
}

Plan restoring_an_optimizer(const Editor& editor, const Scratch& run) {
    const Draft draft{.base = shared(run / "checkpoint-3/optimizer.pt"),
                      .restorations = {{.source = shared(run / "checkpoint-1/optimizer.pt"),
                                        .targets = {"state.0.exp_avg"}}}};
    return editor.propose(draft, {.kind = Kind::InPlace}, unwatched).plan.value();
}

Planning removing(const std::vector<std::string>& names, bool is_permanent = false) {
    return [=](const Editor& editor, const Scratch& run) {
        std::vector<std::string> paths;
        std::ranges::transform(names, std::back_inserter(paths),
                               [&run](const std::string& name) { return run / name; });
        return editor.plan_removal(paths, {.is_permanent = is_permanent, .force = true}, unwatched).at(0);
    };
}

Planning resuming(const std::string& name) {
    return [=](const Editor& editor, const Scratch& run) {
        return editor.plan_resume(run / name, false, unwatched);
    };
}

Plan undoing(const Editor& editor, const Scratch& run) {
    return editor.plan_undo(run.root(), {}, unwatched);
}

Plan emptying(const Editor& editor, const Scratch& run) {
    return editor.plan_emptying(run.root(), unwatched);
}

Plan pinning(const Editor& editor, const Scratch& run) {
    return editor.plan_pin(run.root(), true, unwatched);
}

Plan unpinning(const Editor& editor, const Scratch& run) {
    return editor.plan_unpin(run.root(), unwatched);
}

Plan pruning(const Editor& editor, const Scratch& run) {
    return editor.plan_pruning(run.root(), {.rules = {.last = 1}}, unwatched);
}

void write_ranks(const Scratch& run) {
    ms::write_ranks(run, 5);
    ms::write_ranks(run, 10);
    age(run.root());
}

std::vector<Scenario> scenarios() {
    const auto tf = write_tensorflow_run;
    const auto paddle = write_paddle_run;
    const Planning in_place = restoring({.kind = Kind::InPlace});
    return {
        {"Out", tf, restoring({.path = "new/model"})},
        {"Into", tf, restoring({.kind = Kind::Into, .keep_last = 3})},
        {"IntoAsV1", tf, restoring({.kind = Kind::Into}, "tf-v1")},
        {"InPlace", tf, in_place},
        {"Remove", tf, removing({"model-10", "model-30"})},
        {"RemoveAll", tf, removing({"model-10", "model-20", "model-30"})},
        {"RemoveForGood", tf, removing({"model-10", "model-30"}, true)},
        {"Prune", tf, pruning},
        {"Resume", tf, resuming("model-10")},
        {"Pin", tf, pinning},
        {"Unpin", tf, unpinning, pinning},
        {"UndoInto", tf, undoing, restoring({.kind = Kind::Into, .keep_last = 3})},
        {"UndoInPlace", tf, undoing, in_place},
        {"UndoResume", tf, undoing, resuming("model-20")},
        {"EmptyTrash", tf, emptying, removing({"model-10"})},
        {"DeepRecRemove", write_deeprec_run, removing({"model-20"})},
        {"DeepRecRemoveForGood", write_deeprec_run, removing({"model-20"}, true)},
        {"DeepRecResume", write_deeprec_run, resuming(".incremental_checkpoint/incremental-13")},
        {"DeepRecUndoResume", write_deeprec_run, undoing, resuming("model-10")},
        {"PaddleOut", paddle, restoring({.path = "elsewhere"})},
        {"PaddleInto", paddle, restoring({.kind = Kind::Into, .options = {{"save-only-one", 1}}})},
        {"PaddleInPlace", paddle, in_place},
        {"PaddleInPlaceWithoutExchange", paddle, in_place, {}, false},
        {"PaddleRemoveForGood", paddle, removing({"pass-00000", "pass-00002"}, true)},
        {"PaddleResume", paddle, resuming("pass-00000")},
        {"PaddleUndoInPlace", paddle, undoing, in_place},
        {"RanksRemove", write_ranks, removing({"net-1_10.ckpt"})},
        {"RanksUndoResume", write_ranks, undoing, resuming("net-1_5.ckpt")},
        {"TrainerInto", pt::write_trainer_run, restoring({.kind = Kind::Into, .keep_last = 2})},
        {"TrainerInPlace", pt::write_trainer_run, in_place},
        {"TrainerOptimizerInPlace", pt::write_trainer_run, restoring_an_optimizer},
        {"TrainerRemoveForGood", pt::write_trainer_run, removing({"checkpoint-3"}, true)},
        {"TrainerUndoResume", pt::write_trainer_run, undoing, resuming("checkpoint-1")},
        {"DcpInPlace", pt::write_dcp_run, in_place},
        {"LightningInPlace", pt::write_lightning_run, in_place},
        {"EpochsInto", pt::write_epochs, restoring({.kind = Kind::Into, .keep_last = 2})},
    };
}

using Digest = std::map<std::string, std::string>;

/// What the framework would load, found as it would find it: by the state file's path, by the highest
/// `done` or `.metadata`, by the highest `checkpoint-N` whatever it holds, or as `last.ckpt`.
std::optional<Digest> resumed_from(const Scratch& run) {
    std::string path;
    if (fs::exists(run / "checkpoint")) {
        path = run / split(read_file(run / "checkpoint"), '"').at(1);
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(run.root())) {
        const std::string name = entry.path().filename();
        if ((name.starts_with("pass-") && fs::exists(entry.path() / "done")) ||
            fs::exists(entry.path() / ".metadata") || name.starts_with("checkpoint-") ||
            name == "last.ckpt") {
            path = std::max(path, entry.path().string());
        }
    }
    return path.empty() ? std::nullopt : std::optional(digest(open(path)));
}

struct State {
    Tree tree;
    std::optional<Digest> resumed;
    std::set<std::string> pins;

    static State of(const Scratch& run) {
        return {tree_of(run.root()), resumed_from(run), Ledger(Folder(LocalStorage(), run.root())).pins()};
    }
    bool operator==(const State&) const = default;
};

class Faults : public testing::TestWithParam<Scenario> {
protected:
    /// One run, with its plan made and not yet committed.
    struct Trial {
        explicit Trial(const Scenario& scenario) {
            storage->can_exchange = scenario.can_exchange;
            scenario.write_run(run);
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

    void SetUp() override {
        Trial trial(GetParam());
        before = State::of(trial.run);
        ASSERT_TRUE(trial.commits());
        after = State::of(trial.run);
        kept = contents_below(trial.run.root());
    }

    /// At any instant: a complete save to resume from, no half save that looks whole, and no byte lost.
    void expect_invariants(const Trial& trial) const {
        const std::optional<Digest> resumed = resumed_from(trial.run);
        if (GetParam().write_run == write_tensorflow_run || GetParam().write_run == pt::write_lightning_run) {
            EXPECT_THAT(resumed, testing::AnyOf(before.resumed, after.resumed));
        } else if (GetParam().write_run == write_deeprec_run) {  // No increment on another's base.
            using testing::Pair;
            EXPECT_THAT(deeprec_resumes(trial.run),
                        testing::AnyOf(Pair(10, testing::Lt(20)), Pair(20, testing::_)));
        } else if (GetParam().can_exchange) {  // Paddle loads the pass that a flag names.
            const Tree now = tree_of(trial.run.root());
            const auto has_last_pass_of = [&now](const Tree& tree) {
                const std::string last = parent_path(tree.rbegin()->first);
                return std::ranges::all_of(tree, [&](const auto& file) {
                    return !lies_in(file.first, last) ||
                           (now.contains(file.first) && now.at(file.first) == file.second);
                });
            };
            EXPECT_TRUE(has_last_pass_of(before.tree) || has_last_pass_of(after.tree));
        }
        for (const Save& save : resumed ? list_run(trial.run.root()).saves : std::vector<Save>()) {
            if (save.state == SaveState::Complete) {
                EXPECT_EQ(messages(verified(open(save.path))), "") << save.name;
                EXPECT_THAT(open(save.path).variables, testing::SizeIs(testing::AnyOf(2, 3, 4, 5, 37)))
                    << save.name;
            }
        }
        const std::set<std::string> contents = contents_below(trial.run.root());
        for (const auto& [name, bytes] : before.tree) {
            EXPECT_TRUE(name.ends_with("checkpoint") || !kept.contains(bytes) || contents.contains(bytes))
                << name << " is lost";
        }
    }

    /// The next change then leaves the run wholly old or wholly new, with nothing left over.
    void expect_recovery(const Trial& trial, bool has_committed) const {
        const Editor healthy(Workspace(Registry::built_in(), std::make_shared<FaultyStorage>()));
        const LocalStorage disk;
        const State left = State::of(trial.run);
        const bool is_a_finding = interruption_in(Folder(disk, trial.plan.folder)).has_value();
        const bool may_be_unjournalled = trial.plan.is_permanent();
        EXPECT_TRUE(left == before || left == after || is_a_finding || may_be_unjournalled);
        EXPECT_TRUE(!has_committed || left == after);

        healthy.recover(trial.plan.folder, unwatched);
        expect_invariants(trial);
        const State settled = State::of(trial.run);
        EXPECT_FALSE(interruption_in(Folder(disk, trial.plan.folder)));
        EXPECT_TRUE(settled == after || (!has_committed && (settled == before || may_be_unjournalled)));
        if (settled == after && trial.plan.kind == Plan::Kind::Recorded && !trial.plan.is_permanent()) {
            healthy.commit(
                healthy.plan_undo(trial.run.root(), {.change = trial.plan.number, .force = true}, unwatched),
                unwatched);
            EXPECT_EQ(State::of(trial.run), before);
        }
    }

    void strike_everywhere(Fault fault, Survivors survivors = Survivors::All) const {
        std::size_t operation = 0;
        for (bool has_struck = true; has_struck && !HasFailure(); ++operation) {
            SCOPED_TRACE(operation);
            Trial trial(GetParam());
            trial.storage->arm(fault, operation);
            const bool has_committed = trial.commits();
            has_struck = trial.storage->has_struck();
            EXPECT_TRUE(has_committed || has_struck);
            if (fault == Fault::PowerCut) {
                trial.storage->lose_unsynced(survivors);
            }
            expect_invariants(trial);
            expect_recovery(trial, has_committed);
        }
        EXPECT_GT(operation, 4U);
        RecordProperty("operations", static_cast<int>(operation));
    }

    State before;
    State after;
    /// The contents that a commit without faults keeps somewhere.
    std::set<std::string> kept;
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
        expect_invariants(trial);
        expect_recovery(trial, status == 0);
        if (status == 0) {
            break;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Commit, Faults, testing::ValuesIn(scenarios()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace ckptscope::test
