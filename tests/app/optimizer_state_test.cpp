// Optimizer state follows its weight, or the edit is refused.
#include "tests/app/change_fixture.h"
#include "tests/support/optimizers.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class OptimizerState : public ChangeTest {
protected:
    using Names = std::vector<std::string>;

    /// The names sort otherwise than the optimizer has them.
    std::string write_save(int step) const {
        return pt::write_whole_save(run, step, pt::weights_in_training(layers, step),
                                    {pt::moments_in_training(layers, step)});
    }

    /// Two matrices and their biases, in two groups, whose values say nothing of which is whose.
    std::string write_plain(const std::string& name, float first, float rest) const {
        const pt::Weights weights = {pt::filled("0.weight", {2, 2}, first), pt::filled("0.bias", {2}, rest),
                                     pt::filled("1.weight", {2, 2}, rest), pt::filled("1.bias", {2}, rest)};
        return run.write(name,
                         pt::training_file(weights, {{weights[2], weights[0]}, {weights[3], weights[1]}}));
    }

    /// The names of the variables whose values differ.
    static Names changed(const std::string& a, const std::string& b) {
        const std::map<std::string, std::string> before = digest(open(a));
        Names names;
        for (const auto& [name, values] : digest(open(b))) {
            if (before.at(name) != values) {
                names.push_back(name);
            }
        }
        return names;
    }

    const Names layers = {"0.q", "0.k", "0.v", "1.q", "1.k", "1.v"};
};

TEST_F(OptimizerState, OneMatrixAmongManyOfItsShapeComesWithItsOwnMoments) {
    const std::string first = write_save(10);
    const std::string last = write_save(20);
    change({"restore", run.root(), "--from", first, "--match", "1.q", "--into", run.root()});
    EXPECT_THAT(changed(last, run / "checkpoint-21"), ElementsAre("1.q", "optimizer.pt:state.3.exp_avg"));
    EXPECT_EQ(values(run / "checkpoint-21/optimizer.pt", "state.3.exp_avg"),
              values(first + "/optimizer.pt", "state.3.exp_avg"));
}

TEST_F(OptimizerState, TheSaveBeforeTheSourceTellsWhereTheBaseIsAllNaN) {
    write_save(5);
    const std::string source = write_save(10);
    pt::Weights spoilt;
    std::ranges::transform(layers, std::back_inserter(spoilt),
                           [](const std::string& name) { return pt::filled(name, {16, 16}, kNaN); });
    const std::string last = pt::write_whole_save(run, 20, spoilt, {spoilt});
    EXPECT_THAT(change({"restore", last, "--from", source, "--match", "0.k", "--out", out / "one"}),
                HasSubstr("The result holds NaN"));
    EXPECT_THAT(changed(last, out / "one"), ElementsAre("0.k", "optimizer.pt:state.1.exp_avg"));

    EXPECT_THAT(change({"restore", last, "--from", source, "--match", "*", "--in-place"}),
                HasSubstr("holds no NaN"));
    EXPECT_THAT(changed(source, last), ElementsAre("rng_state.pth:cpu"));
}

TEST_F(OptimizerState, WhereTheValuesDoNotTellTheRestoreIsRefusedAndKeepingTheSlotsIsTheRemedy) {
    const Names restore = {"restore", write_plain("b.pt", 2, 2), "--from", write_plain("a.pt", 1, 1),
                           "--match", "model.0.weight",          "--out",  out / "m.pt"};
    EXPECT_THAT(refusal(restore), AllOf(HasSubstr("model.0.weight"), HasSubstr("keys its state by position"),
                                        HasSubstr("--slots keep")));
    Names keeping = restore;
    keeping.insert(keeping.end(), {"--slots", "keep"});
    change(keeping);
    EXPECT_THAT(changed(run / "b.pt", out / "m.pt"), ElementsAre("model.0.weight"));
}

TEST_F(OptimizerState, NaNInAWeightAndInOneStateTellsThoughTheOrderIsNotTheModels) {
    change({"restore", write_plain("b.pt", kNaN, 2), "--from", write_plain("a.pt", 1, 1), "--match",
            "model.0.weight", "--out", out / "m.pt"});
    EXPECT_THAT(changed(run / "b.pt", out / "m.pt"),
                ElementsAre("model.0.weight", "optimizer.state.1.exp_avg"));
}

TEST_F(OptimizerState, AllWeightsOfAShapeNeedNoMatch) {
    change({"restore", write_plain("b.pt", 2, 2), "--from", write_plain("a.pt", 1, 1), "--match",
            "model.*.bias", "--out", out / "m.pt"});
    EXPECT_THAT(changed(run / "b.pt", out / "m.pt"),
                ElementsAre("model.0.bias", "model.1.bias", "optimizer.state.2.exp_avg",
                            "optimizer.state.3.exp_avg"));
    change({"restore", run / "b.pt", "--from", run / "a.pt", "--match", "model.*", "--slots", "zero", "--out",
            out / "z.pt"});
    EXPECT_THAT(values(out / "z.pt", "optimizer.state.1.exp_avg"), Each(0));
    change({"restore", run / "b.pt", "--from", run / "a.pt", "--match", "*", "--slots", "keep", "--out",
            out / "k.pt"});
    EXPECT_THAT(changed(run / "b.pt", out / "k.pt"), Each(testing::StartsWith("model.")));
}

TEST_F(OptimizerState, TheValuesOverruleTheOrderOfAStateDict) {
    const Names swapped = {"0.q", "0.v", "0.k", "1.q", "1.k", "1.v"};
    for (const int step : {1, 2}) {
        run.write(fmt::format("step_{}.pt", step),
                  pt::training_file(pt::weights_in_training(layers, step),
                                    {pt::moments_in_training(swapped, step)}));
    }
    change({"restore", run / "step_2.pt", "--from", run / "step_1.pt", "--match", "model.0.k", "--out",
            out / "m.pt"});
    EXPECT_THAT(changed(run / "step_2.pt", out / "m.pt"),
                ElementsAre("model.0.k", "optimizer.state.2.exp_avg"));
}

TEST_F(OptimizerState, ShortVectorsAreMatchedByAllLayersTogether) {
    Names norms;
    for (int layer = 0; layer < 24; ++layer) {
        norms.insert(norms.end(), {fmt::format("{}.pre", layer), fmt::format("{}.post", layer)});
    }
    for (const int step : {10, 20}) {
        pt::write_whole_save(run, step, pt::weights_in_training(norms, step, 3),
                             {pt::moments_in_training(norms, step, 3)});
    }
    change({"restore", run.root(), "--from", run / "checkpoint-10", "--match", "7.post", "--out", out / "m"});
    EXPECT_THAT(changed(run / "checkpoint-20", out / "m"),
                ElementsAre("7.post", "optimizer.pt:state.15.exp_avg"));
}

TEST_F(OptimizerState, ASourceWithoutStateIsRefusedUnlessOnlyTheWeightsAreWritten) {
    const std::string last = write_save(20);
    const std::string source =
        out.write("m.safetensors", pt::safetensors(pt::weights_in_training(layers, 1)));
    EXPECT_THAT(refusal({"restore", last, "--from", source, "--match", "*", "--into", run.root()}),
                HasSubstr("--slots keep"));
    EXPECT_THAT(change({"restore", last, "--from", source, "--match", "0.q", "--out", out / "w.safetensors"}),
                HasSubstr("Only the weights are written, without optimizer.pt"));
}

TEST_F(OptimizerState, AnExcludedWeightTakesItsStateAlongOrIsRefused) {
    const std::string last = write_save(20);
    EXPECT_THAT(refusal({"save", last, "--exclude", "0.k", "--out", out / "m"}),
                HasSubstr("--strip-optimizer"));
    write_save(10);
    change({"save", last, "--exclude", "0.k", "--out", out / "m"});
    EXPECT_THAT(names(open(out / "m")), AllOf(Not(testing::Contains(HasSubstr("state.1."))),
                                              testing::Contains(HasSubstr("state.2."))));
    change({"save", last, "--match", "0.*", "--out", out / "part"});
    EXPECT_THAT(names(open(out / "part")), ElementsAre("0.k", "0.q", "0.v", "rng_state.pth:cpu"));
}

TEST_F(OptimizerState, AnExcludedWeightTakesItsAverageAlongAndAnAverageCanBeExportedAlone) {
    const std::string path = run.write("m.pt", pt::torch_dict({{"model.user", {1}, {1}},
                                                               {"model.head", {1}, {2}},
                                                               {"ema.user", {1}, {3}},
                                                               {"ema.head", {1}, {4}}}));
    EXPECT_EQ(open(path).parameter_count(), 2);
    change({"save", path, "--exclude", "model.user", "--out", out / "a.pt"});
    EXPECT_THAT(names(open(out / "a.pt")), ElementsAre("ema.head", "model.head"));
    change({"save", path, "--match", "ema.*", "--out", out / "b.pt"});
    EXPECT_THAT(names(open(out / "b.pt")), ElementsAre("ema.head", "ema.user"));
}

TEST_F(OptimizerState, LightningsTrainedCopyAndAListOfAveragesFollowTheirWeights) {
    const auto write = [this](const std::string& name, float value) {
        const pt::Weights weights = {pt::filled("b", {2}, value), pt::filled("a", {2}, value)};
        pt::Storages storages;
        const std::string model = pt::pickled_weights(weights, storages);
        const std::string trained = pt::pickled_weights(weights, storages);
        const std::string averages =
            pt::pickled_weights({pt::filled("0", {2}, value), pt::filled("1", {2}, value)}, storages);
        return run.write(name, pt::torch_zip(pickled_dict({{"state_dict", model},
                                                           {"current_model_state", trained},
                                                           {"shadow_params", averages}}),
                                             storages));
    };
    const std::string base = write("b.ckpt", 2);
    change(
        {"restore", base, "--from", write("a.ckpt", 1), "--match", "state_dict.a", "--out", out / "n.ckpt"});
    EXPECT_THAT(changed(base, out / "n.ckpt"),
                ElementsAre("current_model_state.a", "shadow_params.1", "state_dict.a"));
}

TEST_F(OptimizerState, PaddlesMomentsAndMastersAreRestoredInTheirOwnFile) {
    for (const int step : {1, 2}) {
        const auto array = [step](float value) {
            return pickled_array({1}, {value * static_cast<float>(step)});
        };
        run.write(fmt::format("epoch_{}.pdparams", step),
                  pickle_of(pickled_dict({{"fc.weight", array(1)},
                                          {"fc.bias", array(1)},
                                          {"StructuredToParameterName@@",
                                           pickled_dict({{"fc.weight", pickled_text("linear_0.w_0")},
                                                         {"fc.bias", pickled_text("linear_0.b_0")}})}})));
        run.write(fmt::format("epoch_{}.pdopt", step),
                  pickle_of(pickled_dict({{"linear_0.w_0_moment1_0", array(10)},
                                          {"linear_0.b_0_moment1_0", array(10)},
                                          {"master_weights", pickled_dict({{"linear_0.w_0", array(1)}})}})));
    }
    age(run.root());
    change({"restore", run.root(), "--from", run / "epoch_1.pdparams", "--match", "fc.weight", "--into",
            run.root()});
    EXPECT_THAT(changed(run / "epoch_2.pdopt", run / "epoch_3.pdopt"),
                ElementsAre("linear_0.w_0_moment1_0", "master_weights.linear_0.w_0"));
    change({"restore", run / "epoch_2.pdparams", "--from", run / "epoch_1.pdparams", "--match", "fc.weight",
            "--slots", "keep", "--in-place"});
    EXPECT_THAT(values(run / "epoch_2.pdopt", "master_weights.linear_0.w_0"), ElementsAre(1));
    EXPECT_THAT(values(run / "epoch_2.pdopt", "linear_0.w_0_moment1_0"), ElementsAre(20));
}

TEST_F(OptimizerState, ACopyOfTheWeightsFollowsThemWhateverBecomesOfTheSlots) {
    for (const int step : {10, 20}) {
        run.write(fmt::format("checkpoint-{}/pytorch_model_fsdp.bin", step),
                  pt::torch_dict(pt::weights_in_training(layers, step)));
        write_save(step);
    }
    change({"restore", run.root(), "--from", run / "checkpoint-10", "--match", "0.v", "--slots", "keep",
            "--into", run.root()});
    EXPECT_THAT(changed(run / "checkpoint-20", run / "checkpoint-21"),
                ElementsAre("0.v", "pytorch_model_fsdp.bin:0.v"));
}

TEST_F(OptimizerState, ARestoreThatWouldMissAFloat32MasterIsRefused) {
    for (const int step : {10, 20}) {
        const std::string ranks = fmt::format("checkpoint-{0}/global_step{0}/", step);
        run.write(ranks + "mp_rank_00_model_states.pt", pt::torch_dict({{"module.w", {1}, {1}}}));
        run.write(ranks + "zero_pp_rank_0_mp_rank_00_optim_states.pt",
                  pt::torch_dict({{"single_partition_of_fp32_groups.0", {1}, {1}}}));
        write_save(step);
        run.write(fmt::format("iter_{}.pt", step),
                  pt::torch_dict({{"model.w", {1}, {1}}, {"optimizer.fp32_from_fp16_params.0.0", {1}, {1}}}));
    }
    const std::string states = "/mp_rank_00_model_states.pt";
    for (const auto& [base, source, name] :
         {std::array<std::string, 3>{"checkpoint-20/model.safetensors", "checkpoint-10/model.safetensors",
                                     "0.q"},
          {"checkpoint-20/global_step20" + states, "checkpoint-10/global_step10" + states, "module.w"},
          {"iter_20.pt", "iter_10.pt", "model.w"}}) {
        EXPECT_THAT(refusal({"restore", run / base, "--from", run / source, "--match", name, "--slots",
                             "keep", "--in-place"}),
                    HasSubstr("float32 master"))
            << base;
    }
    change({"save", run / "checkpoint-20/model.safetensors", "--strip-optimizer", "--out", out / "m"});
    EXPECT_FALSE(std::filesystem::exists(out / "m/global_step20"));
}

TEST_F(OptimizerState, ACastLeavesSecondMomentsInADtypeThatHoldsThem) {
    const pt::Weights weights = {pt::filled("w", {2}, 1)};
    change({"save", run.write("a.pt", pt::training_file(weights, {weights}, 1e-8F)), "--cast", "float16",
            "--out", out / "half.pt"});
    EXPECT_EQ(variable(open(out / "half.pt"), "model.w").dtype, DType::Float16);
    EXPECT_THAT(values(out / "half.pt", "optimizer.state.0.exp_avg_sq"), Each(1e-8F));
}

TEST_F(OptimizerState, AMeanCoversTheOptimizersFile) {
    for (const int step : {10, 20}) {
        const pt::Weights weights = {pt::filled("w", {2}, static_cast<float>(step))};
        pt::write_whole_save(run, step, weights, {weights});
    }
    change({"save", run / "checkpoint-20", "--average-with", run / "checkpoint-10", "--out", out / "mean"});
    EXPECT_THAT(values(out / "mean/optimizer.pt", "state.0.exp_avg"), Each(15));
    EXPECT_THAT(values(out / "mean/rng_state.pth", "cpu"), Each(20));
}

TEST_F(OptimizerState, AModelInAFolderOfAnyNameIsChangedInPlaceWithItsOptimizer) {
    const std::string first = write_save(10);
    change({"save", write_save(20), "--out", out / "mine"});
    out.write("mine/notes.txt", "mine");
    age(out.root());
    change({"restore", out / "mine", "--from", first, "--match", "1.v", "--in-place"});
    EXPECT_THAT(changed(run / "checkpoint-20", out / "mine"),
                ElementsAre("1.v", "optimizer.pt:state.5.exp_avg"));
    EXPECT_EQ(read_file(out / "mine/notes.txt"), "mine");
    change({"undo", out / "mine"});
    EXPECT_THAT(changed(run / "checkpoint-20", out / "mine"), ElementsAre());
}

}  // namespace
}  // namespace ckptscope::test
