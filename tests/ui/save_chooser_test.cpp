#include "ui/widgets/save_chooser.h"

#include <QApplication>

#include "tests/ui/history_fixture.h"

namespace ckptscope::test {
namespace {

class ChoosingASave : public HistoryTest {
protected:
    std::string side_a() { return find<ui::SaveChooser>("Save A").current().path; }
};

TEST_F(ChoosingASave, SavesAreGroupedByRunMarkedAndSearched) {
    SteadyRun{.nan_from = 30}.write(out);
    open(run.root());
    open(out.root());
    go_to_tab("Compare");
    click(find("Save A"), QPoint(10, 10));
    EXPECT_THAT(rows("Saves to choose from", 2),
                testing::ElementsAre(session.item()->title + " | ", "Step 10 | ", "Step 20 | last good",
                                     "Step 30 | NaN", session.items().front()->title + " | ", "Step 10 | ",
                                     "Step 20 | ", "Step 30 | ", "Another checkpoint… | "));
    click_row("Saves to choose from", "Step 10");
    EXPECT_EQ(side_a(), out / "checkpoint-10");
    choose_save("Save A", "model-20");
    EXPECT_EQ(side_a(), run / "model-20");
    EXPECT_THAT(find<QComboBox>("Save A").currentText().toStdString(), testing::EndsWith(", step 20"));
    choose_save("Save B", "good");
    EXPECT_EQ(label("Open save"), "checkpoint-20");
}

TEST_F(ChoosingASave, TheKeysPassOverHeadingsToACheckpointThatIsNotOpen) {
    write_tensorflow_run(out);
    open(run.root());
    go_to_tab("Compare");
    find("Save A").setFocus();
    key(Qt::Key_Down);
    for (const Qt::Key each : {Qt::Key_PageUp, Qt::Key_Down, Qt::Key_Down, Qt::Key_Down, Qt::Key_Return}) {
        QTest::keyClick(QApplication::activePopupWidget()->focusWidget(), each);
    }
    choose_file(out / "model-10.index");
    EXPECT_EQ(side_a(), out / "model-10.index");
    EXPECT_THAT(rows("Differences"), testing::Contains("w"));
}

}  // namespace
}  // namespace ckptscope::test
