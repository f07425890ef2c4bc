#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>

#include "core/workspace/workspace.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

RunLog log_of(const std::string& folder) {
    JobContext job;
    return Workspace().read_log(list_run(folder), job);
}

std::string state_naming(const std::string& path) {
    return "model_checkpoint_path: \"" + path + "\"\nall_model_checkpoint_paths: \"" + path + "\"\n";
}

class SaverRun : public testing::Test {
protected:
    ckptscope::Run run() const { return list_run(folder.root()); }

    Scratch folder{fixture("saver_run")};
};

TEST_F(SaverRun, ListsSavesByStepWithExactlyTheirFiles) {
    folder.write("model.ckpt-100.index.bak", "");
    EXPECT_THAT(states(run()),
                ElementsAre("model.ckpt-10 complete", "model.ckpt-15 complete", "model.ckpt-20 complete"));
    EXPECT_THAT(run().saves[0].files,
                ElementsAre("model.ckpt-10.data-00000-of-00002", "model.ckpt-10.data-00001-of-00002",
                            "model.ckpt-10.index"));
    EXPECT_EQ(run().resume, "model.ckpt-20");
    EXPECT_EQ(run().saves[1].stored_step, 15);
    EXPECT_EQ(messages(run().findings), "");
}

TEST_F(SaverRun, TheFolderStandsForTheSaveThatTheStateFileNames) {
    folder.write("checkpoint", state_naming("model.ckpt-15"));
    EXPECT_EQ(open(folder.root()).name, "model.ckpt-15");
    EXPECT_EQ(open(folder / "checkpoint").name, "model.ckpt-15");
    EXPECT_EQ(run().newest_complete()->name, "model.ckpt-20");
}

TEST_F(SaverRun, TellsHalfWrittenMissingAndDamagedSavesApart) {
    folder.write("checkpoint",
                 "all_model_checkpoint_paths: \"model.ckpt-5\"\n" + state_naming("model.ckpt-20"));
    folder.truncate("model.ckpt-10.data-00001-of-00002", 8);
    folder.remove("model.ckpt-20.data-00001-of-00002");
    folder.write("model.ckpt-25_temp/part-00000-of-00002.data-00000-of-00001.tempstate123", "half");
    EXPECT_THAT(states(run()),
                ElementsAre("model.ckpt-5 missing", "model.ckpt-10 damaged", "model.ckpt-15 complete",
                            "model.ckpt-20 incomplete", "model.ckpt-25 incomplete"));
    EXPECT_THAT(messages(run().findings), HasSubstr("would pick that save and then fail"));
    EXPECT_EQ(open(folder.root()).name, "model.ckpt-15");
}

TEST_F(SaverRun, AMovedRunOpensAndSaysThatTensorFlowWouldNotResume) {
    folder.write("checkpoint", state_naming(folder / "gone/model.ckpt-20"));
    EXPECT_EQ(run().resume, std::nullopt);
    EXPECT_THAT(messages(run().findings), HasSubstr("moved"));
    EXPECT_EQ(open(folder.root()).path, folder / "model.ckpt-20");
}

TEST_F(SaverRun, ACopiedRunOpensItsOwnFilesAndWarnsOfTheOriginalsFate) {
    folder.write("checkpoint", state_naming(folder / "model.ckpt-20"));
    EXPECT_EQ(messages(run().findings), "");
    const Scratch copy(folder.root());
    EXPECT_THAT(messages(list_run(copy.root()).findings), HasSubstr("would delete that folder's saves"));
    EXPECT_EQ(open(copy.root()).path, copy / "model.ckpt-20");
}

TEST_F(SaverRun, AStateFileThatTensorFlowRejectsIsAWarning) {
    for (const std::string& text : {std::string(), std::string("model_checkpoint_path: \"model.ck"),
                                    "\xEF\xBB\xBF" + state_naming("model.ckpt-15")}) {
        folder.write("checkpoint", text);
        EXPECT_EQ(run().resume, std::nullopt);
        EXPECT_THAT(messages(run().findings), StartsWith("warning: checkpoint: TensorFlow cannot use"));
        EXPECT_THAT(run().saves, SizeIs(3));
    }
    folder.write("checkpoint", "# by hand\r\n model_checkpoint_path : 'model.ckpt-15' \r\n");
    EXPECT_EQ(run().resume, "model.ckpt-15");
}

TEST_F(SaverRun, DataSetShardsAreNoSaves) {
    folder.write("train-00000-of-00002", "records");
    folder.write("notes.index", "words");
    EXPECT_THAT(run().saves, SizeIs(3));
}

TEST_F(SaverRun, ReadsTheLoggedLossUpToAnyDamage) {
    const RunLog log = log_of(folder.root());
    ASSERT_THAT(log.series, ElementsAre(AllOf(Field(&ScalarSeries::name, "loss"),
                                              Field(&ScalarSeries::points, SizeIs(20)))));
    EXPECT_EQ(log.series[0].points[3].position, 4);
    EXPECT_EQ(log.series[0].points[3].value, 0.25);

    std::string name;
    for (const auto& entry : std::filesystem::directory_iterator(folder.root())) {
        name = entry.path().string().find("tfevents") != std::string::npos ? entry.path().filename().string()
                                                                           : name;
    }
    const std::size_t size = read_file(folder / name).size();
    folder.truncate(name, size - 3);
    EXPECT_THAT(log_of(folder.root()).series.at(0).points, SizeIs(19));
    EXPECT_EQ(messages(log_of(folder.root()).findings), "");
    folder.flip_byte(name, size / 2);
    EXPECT_THAT(messages(log_of(folder.root()).findings), HasSubstr("checksum"));
}

TEST_F(SaverRun, ASaveInASubfolderIsNoSignOfACopy) {
    folder.write("best/model.ckpt-5.index", read_file(folder / "model.ckpt-10.index"));
    folder.write("checkpoint",
                 "all_model_checkpoint_paths: 'best/model.ckpt-5'\n" + state_naming("model.ckpt-20"));
    EXPECT_EQ(messages(run().findings), "");
    EXPECT_THAT(run().saves.at(0).remark, HasSubstr("lists it as best/model.ckpt-5"));
}

TEST_F(SaverRun, APathThatTensorFlowTakesForAPatternIsAWarning) {
    std::filesystem::copy(fixture("saver_run"), folder / "lr [0.1]");
    EXPECT_THAT(messages(list_run(folder / "lr [0.1]").findings), HasSubstr("for a pattern"));
}

std::vector<std::optional<double>> positions_of(
    const std::vector<std::pair<std::string, std::int64_t>>& saves) {
    const Scratch folder;
    std::string state = "model_checkpoint_path: '" + saves.back().first + "'\n";
    for (const auto& [name, step] : saves) {
        Bundle bundle;
        bundle.add("global_step", {}, packed<std::int64_t>({step})).set_dtype(9);
        bundle.write(folder, name);
        state += "all_model_checkpoint_paths: '" + name + "'\n";
    }
    folder.write("checkpoint", state);
    std::vector<std::optional<double>> positions;
    std::ranges::transform(list_run(folder.root()).saves, std::back_inserter(positions), &Save::position);
    return positions;
}

TEST(StoredSteps, PlaceRepeatedRolledBackAndUnnumberedSaves) {
    EXPECT_THAT(positions_of({{"c-1", 250}, {"c-2", 500}, {"c-3", 500}}), ElementsAre(250, 500, 500));
    EXPECT_THAT(positions_of({{"c-1", 250}, {"c-2", 500}, {"c-3", 300}}), ElementsAre(250, 500, 300));
    EXPECT_THAT(positions_of({{"m-10", 10}, {"m-20", 20}, {"m", 25}}), ElementsAre(10, 20, 25));
    EXPECT_THAT(positions_of({{"m-10", 0}, {"m-20", 0}}), ElementsAre(10, 20));
}

TEST(ManagerRun, SavesNamedByCountArePlacedByTheirStoredStep) {
    const ckptscope::Run run = list_run(fixture("manager_run"));
    EXPECT_EQ(run.saves.at(2).step, 3);
    EXPECT_EQ(run.saves.at(2).position, 300);
    const RunLog log = log_of(run.folder);
    ASSERT_THAT(log.series, ElementsAre(Field(&ScalarSeries::name, "train/loss")));
    EXPECT_EQ(log.series[0].points.at(1).value, 0.25);
    EXPECT_TRUE(std::isnan(log.series[0].points.at(2).value));
}

}  // namespace
}  // namespace ckptscope::test
