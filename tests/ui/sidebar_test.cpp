#include "tests/ui/sidebar_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

using Sidebar = SidebarTest;

TEST_F(Sidebar, AFolderListsItsRunsInNaturalOrderAndAnOpenRunOnce) {
    open(run.root());
    open_in_folder("run-10");
    EXPECT_THAT(rows("Runs"), ElementsAre("run", "Step", "10", "20", "30", folder.root(), "run-2", "run-10",
                                          "Step", "10", "20", "30", "sick"));
    EXPECT_THAT(spoken(), testing::IsSupersetOf({folder.root() + ", 3 runs, expanded"}));
    EXPECT_THAT(spoken(), Contains(AllOf(StartsWith("run-2, Not checked yet, "), HasSubstr("collapsed"))));
    EXPECT_THAT(highlighted(), ElementsAre("30"));
}

TEST_F(Sidebar, ASaveOfARunThatIsNotOpenOpensByClickAndByKeys) {
    open_in_folder("sick");
    expand("run-2");
    EXPECT_EQ(session.items().size(), 1);
    click_on(row_of("run-2", "30"));
    EXPECT_EQ(session.save()->path, folder / "run-2/checkpoint-30");
    key(Qt::Key_Down);
    EXPECT_THAT(highlighted(), ElementsAre("run-10"));
    EXPECT_EQ(session.item()->path, folder / "run-2");
    key(Qt::Key_Right);
    key(Qt::Key_Down);
    EXPECT_EQ(session.save()->path, folder / "run-10/checkpoint-10");
    key(Qt::Key_Left);
    key(Qt::Key_Left);
    key(Qt::Key_Down);
    key(Qt::Key_Return);
    EXPECT_EQ(session.save()->path, folder / "sick/checkpoint-30");
}

TEST_F(Sidebar, ADoubleClickOpensARunAndAClickShowsItsFolder) {
    open_in_folder("sick");
    QTest::mouseDClick(list().viewport(), Qt::LeftButton, {}, point_of(row_of("run-2")));
    settle();
    EXPECT_EQ(session.item()->path, folder / "run-2");
    click_on(row_of(folder.root().c_str()));
    EXPECT_NE(session.folder(), nullptr);
    EXPECT_THAT(highlighted(), IsEmpty());
}

TEST_F(Sidebar, ASaveHasItsStepItsMetricAndItsMarks) {
    SteadyRun{.steps = {1000, 2000, 3000}}.write(out);
    out.write("checkpoint-3000/trainer_state.json",
              R"({"global_step": 3000, "log_history": [{"eval_f1": 0.874, "step": 1000},
                  {"eval_f1": 0.9312, "step": 2000}, {"eval_f1": 0.9, "step": 3000}]})");
    open(out.root());
    EXPECT_THAT(spoken(), ElementsAre(StartsWith("run, "), "Step, F1, 3 saves", "step 1,000, F1 0.874",
                                      "step 2,000, F1 0.931, best", "step 3,000, F1 0.900, resumes"));
}

TEST_F(Sidebar, TooltipsSayWhereTrainingResumes) {
    const auto tooltip = [](const QModelIndex& row) {
        return row.data(Qt::ToolTipRole).toString().toStdString();
    };
    open(folder / "sick");
    EXPECT_THAT(tooltip(row_of("sick", "30")),
                HasSubstr("Training resumes from step 30, which is not healthy (NaN)."));
    run.remove("model-30.index");
    open(run.root());
    EXPECT_THAT(tooltip(row_of("run")), testing::AnyOf(HasSubstr("Resuming from step 30 would fail."),
                                                       HasSubstr("No save resumes automatically.")));
}

TEST_F(Sidebar, TheFilterTakesNamesStepsAndStates) {
    add_run("long", {.steps = {1000, 12000}});
    open_in_folder("sick");
    const std::string root = folder.root();
    fill("Filter runs and saves", "RUN-1");
    EXPECT_THAT(rows("Runs"), ElementsAre(root, "run-10"));
    fill("Filter runs and saves", "12,000");
    EXPECT_THAT(rows("Runs"), ElementsAre(root, "long", "Step", "12,000"));
    fill("Filter runs and saves", "nan");
    EXPECT_THAT(rows("Runs"), ElementsAre(root, "sick", "Step", "30 NaN"));
    fill("Filter runs and saves", "nothing");
    EXPECT_THAT(rows("Runs"), ElementsAre(root, "Nothing matches the filter"));
    fill("Filter runs and saves", "run-2 checkpoint-10");
    key(Qt::Key_Return);
    EXPECT_EQ(session.save()->path, folder / "run-2/checkpoint-10");
    EXPECT_THAT(rows("Runs"), ElementsAre(root, "run-2", "Step", "10"));
    open(run.root());
    EXPECT_THAT(highlighted(), ElementsAre("30"));
}

TEST_F(Sidebar, ALongRunGetsItsMetricInTheBackground) {
    constexpr int kSaves = 320;
    std::vector<std::string> log;
    for (int step = 1; step <= kSaves; ++step) {
        log.push_back(fmt::format(R"({{"eval_loss": {}, "step": {}}})", step, step));
        out.write(fmt::format("checkpoint-{}/model.safetensors", step),
                  pt::safetensors({{.name = "w", .shape = {1}, .values = {1}}}));
        out.write(fmt::format("checkpoint-{}/trainer_state.json", step),
                  fmt::format(R"({{"global_step": {}, "log_history": [{}]}})", step,
                              step == kSaves ? fmt::to_string(fmt::join(log, ", ")) : ""));
    }
    open(out.root());
    EXPECT_EQ(spoken().at(2), "step 1, eval loss 1.000, best");
}

TEST_F(Sidebar, HeadersStickAndThePlaceSurvivesNewRuns) {
    SteadyRun steady{.steps = {}, .layers = 1};
    for (int step = 100; step < 180; ++step) {
        steady.steps.push_back(step);
    }
    add_run("long", steady);
    open_in_folder("long");
    click_on(row_of("long", "130"));
    key(Qt::Key_Down, Qt::ShiftModifier);
    const auto top_rows = [this] {
        const int height = list().visualRect(row_of("long")).height();
        std::vector<std::string> texts(4);
        for (int place = 0; std::string& text : texts) {
            text = list().indexAt({50, (place++ * height) + 2}).data().toString().toStdString();
        }
        return texts;
    };
    EXPECT_THAT(top_rows(), ElementsAre(folder.root(), "long", "Step", "130"));

    add_run("a-first", {});
    session.folders().front()->reload();
    wait_for_folder();
    ASSERT_THAT(rows("Runs"), Contains("a-first"));
    EXPECT_THAT(top_rows(), ElementsAre(folder.root(), "long", "Step", "130"));
    key(Qt::Key_Down, Qt::ShiftModifier);
    EXPECT_THAT(highlighted(), ElementsAre("130", "131", "132"));
}

TEST_F(Sidebar, ClosingAFolderKeepsItsOpenRun) {
    open_in_folder("run-2");
    right_click(*list().viewport());
    pick("Close folder");
    EXPECT_THAT(rows("Runs"), ElementsAre("run-2", "Step", "10", "20", "30"));
    EXPECT_THAT(highlighted(), ElementsAre("30"));
}

}  // namespace
}  // namespace ckptscope::test
