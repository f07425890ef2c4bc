// Verdicts cover every part of a save, and say nothing of what was not read.
#include "tests/app/change_fixture.h"
#include "tests/support/optimizers.h"
#include "tests/support/tables.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class WholeSaves : public ChangeTest {
protected:
    std::string write_save(int step, float moment = 1) const {
        return pt::write_whole_save(run, step, {pt::filled("w", {2, 2}, static_cast<float>(step))},
                                    {{pt::filled("w", {2, 2}, moment)}});
    }

    static nlohmann::json answer(std::vector<std::string> arguments) {
        arguments.emplace_back("--json");
        return cli(std::move(arguments)).parsed();
    }

    /// Of `drift`: the first save with NaN or Inf, and the last clean one.
    std::string turning_point() const {
        const nlohmann::json drift = answer({"drift", run.root()});
        return drift["first_nonfinite"].dump() + " " + drift["last_clean"].dump();
    }

    static std::string quantized(const std::string& type, float scale) {
        return pt::safetensors(
            fmt::format(R"({{"fc.weight": {{"dtype": "{}", "shape": [2, 2], "data_offsets": [0, 4]}},)"
                        R"("fc.weight_scale": {{"dtype": "F32", "shape": [], "data_offsets": [4, 8]}},)"
                        R"("fc.bias": {{"dtype": "F32", "shape": [1], "data_offsets": [8, 12]}}}})",
                        type),
            std::string(4, static_cast<char>(scale)) + packed<float>({scale, scale}));
    }
};

TEST_F(WholeSaves, TheOtherPartsAreListedBesideTheVariables) {
    const std::string first = write_save(10);
    const std::string last = write_save(20, 2);
    for (const nlohmann::json& listing :
         {answer({"ls", last}), answer({"stats", last}), answer({"diff", first, last})}) {
        ASSERT_EQ(listing["variables"].size(), 1);
        ASSERT_EQ(listing["parts"].size(), 4);
        EXPECT_EQ(listing["parts"][0]["file"], "optimizer.pt");
        EXPECT_EQ(listing["parts"][0]["role"], "optimizer");
        EXPECT_EQ(listing["parts"][0]["variables"][0]["name"], "state.0.exp_avg");
    }
    EXPECT_EQ(answer({"ls", last})["parts"][0]["variables"][0]["slot_of"], "w");
    EXPECT_THAT(cli({"ls", last}).out,
                AllOf(HasSubstr("4 parameters"), HasSubstr("optimizer.pt:state.0.exp_avg")));
}

TEST_F(WholeSaves, TwoSavesDifferByTheirOptimizersAndALoneModelIsComparedByTheWeights) {
    const std::string save = write_save(10);
    change({"save", save, "--out", out / "checkpoint-10"});
    EXPECT_EQ(cli({"diff", save, out / "checkpoint-10"}).status, 0);
    write_save(10, 2);
    EXPECT_EQ(cli({"diff", save, out / "checkpoint-10"}).status, 1);
    change({"save", save, "--out", out / "w.safetensors"});
    const Answer lone = cli({"diff", save, out / "w.safetensors"});
    EXPECT_EQ(lone.status, 0);
    EXPECT_THAT(lone.out, HasSubstr("only its weights are compared"));
}

TEST_F(WholeSaves, StateIsListedByTheUsualOrderOfEachFamily) {
    for (const std::vector<std::string>& names :
         {std::vector<std::string>{"model.q_proj.weight", "model.k_proj.weight"},
          {"gpt_neox.query_key_value.weight", "gpt_neox.dense.weight"},
          {"encoder.q.weight", "encoder.k.weight"}}) {
        const std::string save = pt::write_whole_save(run, 1, pt::weights_in_training(names, 1),
                                                      {pt::moments_in_training(names, 1)});
        run.write("checkpoint-1/config.json", "{}");
        EXPECT_EQ(answer({"ls", save})["parts"][0]["variables"][0]["slot_of"], names[0]);
    }
}

TEST_F(WholeSaves, ATrainersSaveNeedsItsSchedule) {
    const std::string save = write_save(10);
    change({"save", save, "--out", out / "checkpoint-10"});
    run.remove("checkpoint-10/scheduler.pt");
    const Answer verified = cli({"verify", save});
    EXPECT_EQ(verified.status, 1);
    EXPECT_THAT(verified.out, HasSubstr("would ignore optimizer.pt"));
}

TEST_F(WholeSaves, AcceleratesSaveNeedsEachOfItsModelsAndOptimizers) {
    const std::vector<std::string> names = {"model.safetensors", "model_1.safetensors", "optimizer.bin",
                                            "optimizer_1.bin"};
    const auto write = [this](const std::string& path) {
        run.write(path, path.ends_with(".safetensors") ? pt::safetensors(pt::weights_at(1))
                                                       : pt::adam_file({pt::weights_at(1)}));
    };
    for (const std::string save : {"checkpoint_1/", "checkpoint_2/"}) {
        std::ranges::for_each(names, [&](const std::string& name) { write(save + name); });
        run.write(save + "random_states_0.pkl", pt::torch_dict({pt::filled("seed", {1}, 1)}));
    }
    EXPECT_EQ(cli({"verify", run.root()}).status, 0);
    for (const std::string& name : names) {
        run.remove("checkpoint_2/" + name);
        const Answer verified = cli({"verify", run / "checkpoint_2"});
        EXPECT_EQ(verified.status, 1) << name;
        EXPECT_THAT(verified.out, HasSubstr(name));
        write("checkpoint_2/" + name);
    }
}

TEST_F(WholeSaves, EqualVariablesDoNotHideOtherPlainValues) {
    const std::string save = write_save(10);
    change({"save", save, "--out", out / "checkpoint-10"});
    EXPECT_THAT(cli({"diff", save, out / "checkpoint-10"}).out, Not(HasSubstr("differ")));
    run.write("checkpoint-10/scheduler.pt", pt::torch_zip(pickled_dict({{"last_epoch", pt::number(0)}})));
    EXPECT_THAT(cli({"diff", save, out / "checkpoint-10"}).out, HasSubstr("differ: scheduler.pt:last_epoch"));
}

TEST_F(WholeSaves, AnExportLeavesAStrayCheckpointInATrainersSave) {
    const std::string save = write_save(10);
    run.write("checkpoint-10/batch.pt", pt::torch_dict(pt::weights_at(1)));
    run.write("checkpoint-10/ema.pt", pt::torch_dict({pt::filled("w", {2, 2}, 1)}));
    EXPECT_THAT(change({"save", save, "--cast", "bfloat16", "--out", out / "m"}),
                HasSubstr("not copied: batch.pt"));
    EXPECT_FALSE(std::filesystem::exists(out / "m/batch.pt"));
    EXPECT_TRUE(std::filesystem::exists(out / "m/ema.pt"));
}

TEST_F(WholeSaves, AScriptsSaveIsExportedToAFolderOfAnyName) {
    run.write("step_1/model.pt", pt::torch_dict(pt::weights_at(1)));
    run.write("step_1/optim.pt", pt::adam_file({pt::weights_at(1)}));
    change({"save", run / "step_1", "--out", out / "m"});
    EXPECT_EQ(digest(open(out / "m/model.pt")),
              digest(open(run.write("same.pt", pt::torch_dict(pt::weights_at(1))))));
    EXPECT_EQ(read_file(out / "m/optim.pt"), read_file(run / "step_1/optim.pt"));
}

TEST_F(WholeSaves, DamageInAnyPartIsDamageOfTheSave) {
    const std::string save = write_save(10, 1234);
    run.write("checkpoint-10/model_1.safetensors", pt::safetensors(pt::weights_at(1)));
    EXPECT_EQ(cli({"verify", save}).status, 0);
    const Tree whole = tree_of(run.root());
    const std::string& optimizer = whole.at("checkpoint-10/optimizer.pt");
    std::string flipped = optimizer;
    flipped.at(flipped.find(packed<float>({1234}))) ^= 1;
    for (const auto& [name, bytes] :
         {std::pair<std::string, std::string>("optimizer.pt", flipped),
          {"optimizer.pt", std::string(64, '\0') + optimizer.substr(64)},
          {"model_1.safetensors", whole.at("checkpoint-10/model_1.safetensors").substr(0, 40)},
          {"trainer_state.json", "{"}}) {
        run.write("checkpoint-10/" + name, bytes);
        const Answer verified = cli({"verify", save});
        EXPECT_EQ(verified.status, 1) << name;
        EXPECT_THAT(verified.out, HasSubstr(name));
        run.write("checkpoint-10/" + name, whole.at("checkpoint-10/" + name));
    }
}

TEST_F(WholeSaves, APartThatCannotBeReadLeavesTheVerdictUnknown) {
    write_save(10);
    const std::string last = write_save(20);
    run.remove("checkpoint-20/optimizer.pt");
    run.write("checkpoint-20/optimizer.msgpack", "\x81\xa1s\x01");
    const Answer verified = cli({"verify", last, "--json"});
    EXPECT_EQ(verified.status, 2);
    EXPECT_THAT(verified.err, HasSubstr("optimizer.msgpack"));
    EXPECT_EQ(verified.parsed()["verdict"], "unknown");
    EXPECT_EQ(verified.parsed()["ok"], false);
    EXPECT_EQ(turning_point(), R"(null "checkpoint-10")");
    EXPECT_EQ(answer({"history", run.root()})["checkpoints"][1]["damaged"], false);
    EXPECT_THAT(
        refusal({"restore", last, "--from", run / "checkpoint-10", "--match", "w", "--out", out / "m"}),
        HasSubstr("cannot be read"));
}

TEST_F(WholeSaves, ARunIsJudgedByTheSaveThatTrainingWouldResumeFrom) {
    write_save(10);
    run.write("checkpoint-20/model.safetensors", "");
    const Answer verified = cli({"verify", run.root()});
    EXPECT_EQ(verified.status, 1);
    EXPECT_THAT(verified.out, HasSubstr("checkpoint-20: training would resume from this save"));
}

TEST_F(WholeSaves, NaNInTheOptimizerAloneIsFoundAndPruningSparesTheSaveBefore) {
    write_save(10);
    write_save(20);
    write_save(30, kNaN);
    EXPECT_EQ(turning_point(), R"("checkpoint-30" "checkpoint-20")");
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("checkpoint-20", "checkpoint-30"));
}

TEST_F(WholeSaves, TheIncrementThatResumingAppliesIsVerifiedAndSearchedForNaN) {
    write_deeprec_run(run);
    EXPECT_EQ(turning_point(), R"(null "model-20")");
    write_table_save(run, ".incremental_checkpoint/incremental-25", rows_of({2, 25}, kNaN), 25, true);
    EXPECT_THAT(turning_point(), AllOf(HasSubstr("incremental-25\" "), testing::EndsWith(R"("model-20")")));
    EXPECT_EQ(cli({"verify", run.root()}).status, 0);
    run.flip_byte(".incremental_checkpoint/incremental-25.data-00000-of-00001", 0);
    EXPECT_EQ(cli({"verify", run.root()}).status, 1);
}

TEST_F(WholeSaves, InfinitiesThatStayInTheirPlacesAreNoFault) {
    const auto write = [this](int step, const std::vector<float>& bias) {
        run.write(fmt::format("step_{}.pt", step), pt::torch_dict({{"w", {1}, {static_cast<float>(step)}},
                                                                   {"bias", {2}, bias},
                                                                   {"mask", {2}, {0, -INFINITY}},
                                                                   {"unset", {1}, {kNaN}}}));
    };
    write(1, {1, -INFINITY});
    write(2, {2, -INFINITY});
    EXPECT_EQ(turning_point(), R"(null "step_2.pt")");
    write(3, {-INFINITY, 3});
    EXPECT_EQ(turning_point(), R"("step_3.pt" "step_2.pt")");
}

TEST_F(WholeSaves, ARunThatIsNaNFromItsFirstSaveHasNoCleanOne) {
    for (const int step : {1, 2}) {
        run.write(fmt::format("step_{}.pt", step),
                  pt::torch_dict({{"w", {1}, {kNaN}}, {"frozen", {1}, {1}}}));
    }
    EXPECT_EQ(turning_point(), R"("step_1.pt" null)");
}

TEST_F(WholeSaves, ValuesThatCannotBeDecodedAreNeverCalledFreeOfNaN) {
    for (const int step : {1, 2}) {
        run.write(fmt::format("step_{}.safetensors", step),
                  pt::safetensors(R"({"w": {"dtype": "F4", "shape": [2], "data_offsets": [0, 1]}})",
                                  std::to_string(step)));
    }
    EXPECT_EQ(turning_point(), "null null");
    EXPECT_THAT(cli({"drift", run.root()}).out,
                AllOf(Not(HasSubstr("No NaN")), HasSubstr("cannot decode w")));
    EXPECT_TRUE(answer({"drift", run.root()})["variables"][0]["nonfinite"][1].is_null());
}

TEST_F(WholeSaves, AModelWithoutWeightsOrBesideOthersGetsAFinding) {
    run.write("adapter/adapter_model.safetensors", pt::safetensors("{}", ""));
    EXPECT_THAT(cli({"verify", run / "adapter"}).out, HasSubstr("holds no tensor"));
    run.write("zero/pytorch_model.bin", pt::torch_dict({{"fc.weight", {0}, {}}, {"fc.bias", {1}, {1}}}));
    EXPECT_THAT(cli({"verify", run / "zero"}).out, HasSubstr("weights are empty: fc.weight"));
    run.write("both/model.safetensors", pt::safetensors(pt::weights_at(2)));
    run.write("both/model-00001-of-00001.safetensors", pt::safetensors(pt::weights_at(1)));
    EXPECT_THAT(cli({"verify", run / "both"}).out,
                HasSubstr("were not read: model-00001-of-00001.safetensors"));
}

TEST_F(WholeSaves, AnExportTakesOnlyTheModelsFilesAndANewSaveTakesAll) {
    const std::string save = write_save(10);
    run.write("project/model.safetensors", pt::safetensors(pt::weights_at(1)));
    for (const char* name :
         {"config.json", "tokenizer.json", "modeling_net.py", "keys.json", "token.txt", "train.py"}) {
        run.write(std::string("project/") + name, "{}");
        run.write(std::string("checkpoint-10/") + name, "{}");
    }
    age(run.root());
    change({"save", run / "project", "--out", out / "a"});
    EXPECT_THAT(tree_of(out / "a"),
                ElementsAre(testing::Key("config.json"), testing::Key("model.safetensors"),
                            testing::Key("modeling_net.py"), testing::Key("tokenizer.json")));
    EXPECT_THAT(change({"save", save, "--out", out / "b"}),
                HasSubstr("not copied: keys.json, token.txt and train.py"));
    EXPECT_EQ(tree_of(out / "b").size(), tree_of(save).size() - 3);
    change({"save", save, "--into", run.root()});
    EXPECT_EQ(tree_of(run / "checkpoint-11").size(), tree_of(save).size());
}

TEST_F(WholeSaves, AWeightThatCannotBeDecodedIsLabelledAndNeverPartedFromItsScale) {
    const std::string base = run.write("b.safetensors", quantized("I8", 2));
    const std::string source = run.write("a.safetensors", quantized("I8", 1));
    EXPECT_EQ(answer({"ls", base, "--match", "fc.weight"})["variables"][0]["packed"], true);
    for (const std::string name : {"fc.weight", "fc.weight_scale"}) {
        change({"restore", base, "--from", source, "--match", name, "--slots", "keep", "--out",
                out / (name + ".safetensors")});
        EXPECT_EQ(cli({"diff", source, out / (name + ".safetensors"), "--exclude", "fc.bias"}).status, 0)
            << name;
    }
    EXPECT_THAT(refusal({"save", base, "--average-with", source, "--out", out / "m.safetensors"}),
                HasSubstr("quantized with a scale"));
    EXPECT_THAT(refusal({"save", base, "--exclude", "*scale", "--out", out / "m.safetensors"}),
                HasSubstr("means nothing without"));
    change({"save", run.write("int.safetensors", quantized("I8", 1)), "--cast", "bfloat16", "--out",
            out / "int.safetensors"});
    EXPECT_EQ(variable(open(out / "int.safetensors"), "fc.weight_scale").dtype, DType::Float32);
    EXPECT_EQ(variable(open(out / "int.safetensors"), "fc.bias").dtype, DType::BFloat16);
}

TEST_F(WholeSaves, ACastThatWouldHideAnInfinityIsRefused) {
    EXPECT_THAT(refusal({"save", run.write("a.pt", pt::torch_dict({{"w", {2}, {1, INFINITY}}})), "--cast",
                         "float8_e4m3fn", "--out", out / "m.pt"}),
                HasSubstr("holds Inf"));
}

TEST_F(WholeSaves, AMeanOfKeyedTablesOrWithANaNSaveIsRefused) {
    write_deeprec_run(run);
    EXPECT_THAT(refusal({"save", run / "model-20", "--average-with", run / "model-10", "--out", out / "m"}),
                HasSubstr("keyed table"));
    const std::string spoilt = out.write("b.pt", pt::torch_dict({{"w", {1}, {kNaN}}}));
    EXPECT_THAT(refusal({"save", out.write("a.pt", pt::torch_dict({{"w", {1}, {1}}})), "--average-with",
                         spoilt, "--out", out / "m.pt"}),
                HasSubstr("NaN or Inf in one of the saves"));
}

TEST_F(WholeSaves, TheParameterCountLeavesOutBuffers) {
    EXPECT_EQ(open(run.write("m.pt", pt::torch_dict({pt::filled("bn.weight", {3}, 1),
                                                     pt::filled("bn.running_var", {3}, 1)})))
                  .parameter_count(),
              3);
}

}  // namespace
}  // namespace ckptscope::test
