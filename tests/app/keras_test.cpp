#include <gmock/gmock.h>

#include "tests/app/change_fixture.h"
#include "tests/support/builders.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class KerasFiles : public ChangeTest {
protected:
    static std::string written_by_keras(const std::string& name) { return fixture("keras_files/" + name); }
    void copy(const std::string& name, const std::string& as) const {
        run.write(as, read_file(written_by_keras(name)));
        age(run.root());
    }
};

TEST_F(KerasFiles, EveryContainerHasTheLayersNamesAndSlots) {
    for (const std::string name :
         {"model.keras", "model.weights.h5", "shards.weights.json", "shards_00001.weights.h5", "legacy.h5"}) {
        SCOPED_TRACE(name);
        const Checkpoint model = open(written_by_keras(name));
        EXPECT_EQ(model.parameter_count(), 17);
        ASSERT_EQ(model.groups.size(), 4);
        const Group& last = *std::ranges::find_if(model.groups, [&](const Group& group) {
            return model.variables[group.head].friendly_name.ends_with("out/kernel");
        });
        EXPECT_THAT(numbers(model.variables[last.head]), ElementsAre(0, 1, 2, 3, 4, 5));
        EXPECT_THAT(last.members, ElementsAre(testing::Field(&Group::Member::label, "momentum"),
                                              testing::Field(&Group::Member::label, "velocity")));
        EXPECT_THAT(numbers(model.variables[model.step_counter.value()]), ElementsAre(2));
        EXPECT_EQ(cli({"verify", written_by_keras(name)}).status, 0);
    }
}

TEST_F(KerasFiles, TablesShowTheLayersNames) {
    copy("model.keras", "e1.keras");
    copy("model.weights.h5", "w1.weights.h5");
    copy("model.weights.h5", "w2.weights.h5");
    const std::string changed = run / "w2.weights.h5";
    run.flip_byte("w2.weights.h5", read_file(changed).find(packed<float>({3, 4, 5})));
    for (const std::string& text : {cli({"stats", changed}).out, cli({"diff", run / "e1.keras", changed}).out,
                                    cli({"diff", run / "e1.keras", run / "w1.weights.h5", changed}).out,
                                    cli({"drift", run.root()}).out}) {
        EXPECT_THAT(text, AllOf(HasSubstr("out/kernel"), Not(HasSubstr("/vars/"))));
    }
}

TEST_F(KerasFiles, AFlippedBitInAZipIsNeverCopied) {
    copy("model.keras", "m.keras");
    run.flip_byte("m.keras", read_file(run / "m.keras").find(packed<float>({3, 4, 5})));
    EXPECT_THAT(cli({"verify", run / "m.keras"}).out, HasSubstr("CRC-32 of model.weights.h5"));
    EXPECT_THAT(refusal({"save", run / "m.keras", "--strip-optimizer", "--out", out / "m.keras"}),
                HasSubstr("--force"));
}

TEST_F(KerasFiles, WhatIsLeftOfACutFileCanBeRestoredFrom) {
    for (const std::string name : {"model.keras", "model.weights.h5"}) {
        copy(name, "cut_" + name);
        run.truncate("cut_" + name, read_file(run / ("cut_" + name)).size() - 2000);
        EXPECT_THAT(cli({"verify", run / ("cut_" + name)}).out,
                    AllOf(HasSubstr("Damaged"), HasSubstr("cut short")));
        change({"restore", written_by_keras(name), "--from", run / ("cut_" + name), "--match", "out/kernel",
                "--slots", "keep", "--out", out / name});
    }
}

TEST_F(KerasFiles, AShardGoesWithItsIndex) {
    for (const std::string epoch : {"1", "2"}) {
        change({"save", written_by_keras("shards.weights.json"), "--out",
                run / ("e" + epoch + ".weights.json")});
    }
    age(run.root());
    EXPECT_THAT(saves(), ElementsAre("e1.weights.json", "e2.weights.json"));
    prune_to(1);
    EXPECT_THAT(entries(), testing::Each(testing::StartsWith("e2")));
    run.remove("e2_00001.weights.h5");
    EXPECT_THAT(cli({"verify", run / "e2.weights.json"}).out, HasSubstr("error: e2_00001.weights.h5"));
}

TEST_F(KerasFiles, TheLogCountsEpochsFromZero) {
    for (const std::string name : {"weights.01-0.50.hdf5", "weights.02-0.25.hdf5", "weights.03-0.75.hdf5"}) {
        change({"save", written_by_keras("legacy.h5"), "--strip-optimizer", "--out", run / name});
    }
    run.write("history.csv",
              "epoch|loss|val_loss|per_class\r\n0|0.5|NA|\"[1, 2]\"\r\n1|0.25|NA|\"[1, "
              "2]\"\r\n2|0.75|1|\"[1, 2]\"\r\n");
    age(run.root());
    change(
        {"prune", run.root(), "--keep-best", "1", "--metric", "loss", "--mode", "min", "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("weights.02-0.25.hdf5", "weights.03-0.75.hdf5"));
}

TEST_F(KerasFiles, ALogMayHaveItsEpochInAnyColumn) {
    for (const std::string name : {"e1.keras", "e2.keras", "e3.keras"}) {
        copy("model.keras", name);
    }
    run.write("history.csv", " loss , epoch\n0.25, 0\n0.5, 1\n0.75, 2\n");
    run.write("output.log", "Epoch 1/3\n");
    age(run.root());
    change(
        {"prune", run.root(), "--keep-best", "1", "--metric", "loss", "--mode", "min", "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("e1.keras", "e3.keras"));
}

TEST_F(KerasFiles, ACopyIsNamedAfterItsOwnMetric) {
    for (const std::string name : {"e01-0.50.keras", "e02-0.40.keras", "e03-0.25.keras", "e04-nan.keras"}) {
        copy("model.keras", name);
    }
    change({"save", run / "e02-0.40.keras", "--into", run.root()});
    EXPECT_EQ(saves().back(), "e05-0.40.keras");
}

TEST_F(KerasFiles, NewWeightsAreNeverNamedAsTheBest) {
    for (const auto& [folder, first, second, third, expected] :
         {std::tuple("a/", "0.50", "0.70", "0.30", "0.50"),
          {"b/", "1.32", "9.00", "56.50", "28.91"},
          {"c/", "loss=1.0e-03", "loss=3.0e-03", "loss=nan", "loss=2.0e-03"},
          {"d/", "acc=-1.50", "acc=-2.50", "acc=0.30", "acc=-1.10"}}) {
        const auto name = [folder](int epoch, const char* metric) {
            return fmt::format("{}e0{}-{}.keras", folder, epoch, metric);
        };
        copy("model.keras", name(1, first));
        copy("model.keras", name(2, second));
        copy("model.keras", name(3, third));
        EXPECT_THAT(change({"restore", run / name(3, third), "--from", run / name(1, first), "--match",
                            "out/*", "--into", run / folder}),
                    HasSubstr("was not measured"));
        EXPECT_TRUE(std::filesystem::exists(run / name(4, expected))) << name(4, expected);
    }
}

TEST_F(KerasFiles, ASaveIsJudgedOnlyWithItsOwnTraining) {
    for (const std::string name :
         {"student", "teacher", "fold0_epoch1", "fold0_epoch2", "fold1_epoch1", "fold1_epoch2"}) {
        copy("model.keras", name + ".keras");
    }
    EXPECT_THAT(cli({"check", run / "teacher.keras"}).out, HasSubstr("Keras · 1 save"));
    EXPECT_THAT(cli({"check", run / "fold1_epoch2.keras"}).out, HasSubstr("with 1 earlier save"));
}

TEST_F(KerasFiles, LeavingOutAWeightSaysHowTheResultLoads) {
    EXPECT_THAT(change({"save", written_by_keras("model.keras"), "--exclude", "layers/dense_1/*", "--out",
                        out / "m.keras"}),
                HasSubstr("skip_mismatch"));
    copy("model.keras", "e1.keras");
    copy("model.keras", "e2.keras");
    EXPECT_THAT(refusal({"save", run / "e2.keras", "--exclude", "layers/dense_1/*", "--into", run.root()}),
                HasSubstr("skip_mismatch"));
    EXPECT_THAT(refusal({"save", run / "e2.keras", "--exclude", "layers/dense_1/*", "--in-place"}),
                HasSubstr("skip_mismatch"));
}

TEST_F(KerasFiles, OtherHdf5FilesAreNoSaves) {
    std::string data = read_file(written_by_keras("model.weights.h5"));
    data.replace(data.find("layers"), 6, "images");
    run.write("train_1.h5", data);
    run.write("train_2.h5", data);
    EXPECT_THAT(refusal({"prune", run.root(), "--keep-last", "1"}),
                HasSubstr("without the weights of a Keras model"));
}

TEST_F(KerasFiles, ABackupFallsBackAsKerasDoes) {
    copy("model.weights.h5", "latest.weights.h5");
    copy("model.weights.h5", "latest.weights.h5.bkp");
    run.write("training_metadata.json", R"({"epoch": 3, "batch": 0})");
    run.write("training_metadata.json.bkp", R"({"epoch": 2, "batch": 0})");
    EXPECT_EQ(list_run(run.root()).resume, "latest.weights.h5");
    run.truncate("latest.weights.h5", 900);
    EXPECT_EQ(list_run(run.root()).resume, "latest.weights.h5.bkp");
    run.remove("latest.weights.h5");
    EXPECT_EQ(list_run(run.root()).resume, std::nullopt);
}

TEST_F(KerasFiles, ConvertsToOtherFormatsButNotFromThem) {
    change({"save", written_by_keras("model.keras"), "--format", "npz", "--strip-optimizer", "--out",
            run / "m.npz"});
    EXPECT_THAT(values(run / "m.npz", "layers/dense_1/vars/0"), ElementsAre(0, 1, 2, 3, 4, 5));
    EXPECT_THAT(refusal({"save", run / "m.npz", "--format", "keras", "--out", out / "m.keras"}),
                HasSubstr("Restore its variables into"));
    EXPECT_THAT(
        refusal({"save", written_by_keras("model.keras"), "--rename", "layers=l", "--out", out / "m.keras"}),
        HasSubstr("cannot be renamed"));
}

}  // namespace
}  // namespace ckptscope::test
