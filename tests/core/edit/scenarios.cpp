#include "tests/core/edit/scenarios.h"

#include "tests/support/mindspore.h"
#include "tests/support/reading.h"
#include "tests/support/resuming.h"
#include "tests/support/tables.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

CheckpointPtr shared(const std::string& path) {
    return std::make_shared<const Checkpoint>(open(path));
}

Plan restoring_an_optimizer(const Editor& editor, const Scratch& run) {
    const OpenDraft draft{.base = shared(run / "checkpoint-3/optimizer.pt"),
                          .restorations = {{.source = shared(run / "checkpoint-1/optimizer.pt"),
                                            .targets = {"state.0.exp_avg"}}}};
    return editor.propose(draft, {.kind = Destination::Kind::InPlace}, unwatched).plan.value();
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
    for (const int step : {5, 10, 15}) {
        ms::write_ranks(run, step);
    }
    age(run.root());
}

/// Going back to the first moves three saves, and so has one that is neither the first nor the last to move.
void write_four_trainer_saves(const Scratch& run) {
    pt::write_trainer_save(run, 4);
    pt::write_trainer_run(run);
}

void write_lightning_run_with_a_copy(const Scratch& run) {
    pt::write_lightning_run(run);
    run.remove("last.ckpt");
    age(run.write("last.ckpt", read_file(run / "epoch=0-step=3.ckpt")));
}

}  // namespace

Planning restoring(const Destination& destination, const std::set<std::string>& targets,
                   const std::string& format) {
    return [=](const Editor& editor, const Scratch& run) {
        const Run listed = list_run(run.root());
        Destination there = destination;
        there.path = there.path.empty() ? run.root() : run / there.path;
        OpenDraft draft{.base = shared(run.root()),
                        .restorations = {{.source = shared(listed.saves[0].path), .targets = targets}}};
        draft.format = format;
        Proposal proposal = editor.propose(draft, there, unwatched);
        return proposal.plan ? *proposal.plan : throw Error(*proposal.refusal);
    };
}

void write_tracked_run(const Scratch& run) {
    run.write("latest_checkpointed_iteration.txt", "3");
    pt::write_dcp_run(run);
}

std::vector<Scenario> scenarios() {
    const Framework tf{write_tensorflow_run, tensorflow_resumes};
    const Framework deeprec{write_deeprec_run, tensorflow_resumes};
    const Framework paddle{write_paddle_run, paddle_resumes};
    const Framework ranks{write_ranks, mindspore_ranks_resume};
    const Framework trainer{pt::write_trainer_run, trainer_resumes};
    const Framework longer_trainer{write_four_trainer_saves, trainer_resumes};
    const Framework sharded{pt::write_sharded_trainer_run, trainer_resumes};
    const Framework dcp{pt::write_dcp_run, dcp_resumes};
    const Framework lightning{pt::write_lightning_run, lightning_resumes};
    const Framework with_a_copy{write_lightning_run_with_a_copy, lightning_resumes};
    const Framework megatron{write_tracked_run, megatron_resumes};
    const Framework epochs{pt::write_epochs, epochs_resume};
    const Planning in_place = restoring({.kind = Destination::Kind::InPlace});
    const Planning two_files = restoring({.kind = Destination::Kind::InPlace}, {"w", "b"});
    return {
        {"Out", tf, restoring({.path = "new/model"})},
        {"Into", tf, restoring({.kind = Destination::Kind::Into, .keep_last = 3})},
        {"IntoAsV1", tf, restoring({.kind = Destination::Kind::Into}, {"w"}, "tf-v1")},
        {"InPlace", tf, in_place},
        {"InPlaceWithoutExchangeOrLinks", tf, in_place, {}, false, false},
        {"TwoShardsInPlace", tf, two_files},
        {"Remove", tf, removing({"model-10", "model-30"})},
        {"RemoveAll", tf, removing({"model-10", "model-20", "model-30"})},
        {"RemoveForGood", tf, removing({"model-10", "model-30"}, true)},
        {"Prune", tf, pruning},
        {"Resume", tf, resuming("model-10")},
        {"Pin", tf, pinning},
        {"Unpin", tf, unpinning, pinning},
        {"UndoInto", tf, undoing, restoring({.kind = Destination::Kind::Into, .keep_last = 3})},
        {"UndoInPlace", tf, undoing, in_place},
        {"UndoResume", tf, undoing, resuming("model-20")},
        {"EmptyTrash", tf, emptying, removing({"model-10"})},
        {"DeepRecRemove", deeprec, removing({"model-20"})},
        {"DeepRecRemoveForGood", deeprec, removing({"model-20"}, true)},
        {"DeepRecResume", deeprec, resuming(".incremental_checkpoint/incremental-13")},
        {"DeepRecUndoResume", deeprec, undoing, resuming("model-10")},
        {"PaddleOut", paddle, restoring({.path = "elsewhere"})},
        {"PaddleInto", paddle,
         restoring({.kind = Destination::Kind::Into, .options = {{"save-only-one", 1}}})},
        {"PaddleInPlace", paddle, in_place},
        {"PaddleInPlaceWithoutExchange", paddle, in_place, {}, false},
        {"PaddleTwoFilesInPlace", paddle, two_files},
        {"PaddleRemoveForGood", paddle, removing({"pass-00000", "pass-00002"}, true)},
        {"PaddleResume", paddle, resuming("pass-00000")},
        {"PaddleUndoInPlace", paddle, undoing, in_place},
        {"RanksRemove", ranks, removing({"net-1_15.ckpt", "net-1_10.ckpt"})},
        {"RanksUndoResume", ranks, undoing, resuming("net-1_5.ckpt")},
        {"TrainerInto", trainer, restoring({.kind = Destination::Kind::Into, .keep_last = 2})},
        {"TrainerInPlace", trainer, in_place},
        {"TrainerInPlaceWithoutExchange", trainer, in_place, {}, false},
        {"TrainerOptimizerInPlace", trainer, restoring_an_optimizer},
        {"TrainerTwoShardsInPlace", sharded, two_files},
        {"TrainerTwoShardsWithoutExchange", sharded, two_files, {}, false},
        {"TrainerTwoShardsWithoutLinks", sharded, two_files, {}, true, false},
        {"TrainerUndoOneShard", sharded, undoing, in_place},
        {"TrainerUndoTwoShards", sharded, undoing, two_files},
        {"TrainerRemoveForGood", trainer, removing({"checkpoint-3", "checkpoint-2"}, true)},
        {"TrainerResume", longer_trainer, resuming("checkpoint-1")},
        {"TrainerUndoResume", longer_trainer, undoing, resuming("checkpoint-1")},
        {"DcpInPlace", dcp, in_place},
        {"DcpUndoResume", dcp, undoing, resuming("step-1")},
        {"MegatronResume", megatron, resuming("step-1")},
        {"LightningInPlace", lightning, in_place},
        {"LightningResume", lightning, resuming("epoch=0-step=1.ckpt")},
        {"LightningResumeWithoutExchange", with_a_copy, resuming("epoch=0-step=1.ckpt"), {}, false},
        {"LightningInPlaceWithoutExchangeOrLinks", with_a_copy, in_place, {}, false, false},
        {"EpochsInto", epochs, restoring({.kind = Destination::Kind::Into, .keep_last = 2})},
        {"EpochsUndoResume", epochs, undoing, resuming("epoch_1.pt")},
    };
}

}  // namespace ckptscope::test
