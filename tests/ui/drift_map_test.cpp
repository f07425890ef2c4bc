#include <gmock/gmock.h>

#include "tests/ui/history_fixture.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class GroupedMap : public HistoryTest {
protected:
    GroupedMap() { window.resize(1280, 720); }

    QRect cell(int layer, int step) {
        return map().rect_of(SteadyRun::weight(layer), fmt::format("checkpoint-{}", step));
    }
    int lightness(int layer, int step) {
        return map().grab().toImage().pixelColor(cell(layer, step).topLeft() + QPoint(4, 4)).lightness();
    }
    bool is_in_view(const std::string& variable) {
        const QRect place = map().rect_of(variable, "checkpoint-700");
        return place.top() >= 0 && place.bottom() < map().height() - 28;
    }
};

TEST_F(GroupedMap, ADivergenceOpensAtItsCellWithItsLayersMarked) {
    open_history(sample("language-model"));
    EXPECT_THAT(map_rows(), testing::IsSupersetOf({"Layer 0", "Layer 4"}));
    for (const char* layer : {"5", "6", "7"}) {
        EXPECT_THAT(map_rows(),
                    Contains(testing::MatchesRegex(fmt::format("Layer {} . [0-9.]+× usual", layer))));
    }
    EXPECT_THAT(label("Cell"), testing::MatchesRegex("Layer [567], steps 600 to 700"));
    EXPECT_THAT(label("Change in the cell"), testing::MatchesRegex("Changed by .*%, usually by .*%"));
    EXPECT_EQ(rows("Tensors of the cell").size(), 9);
    press("Compare");
    EXPECT_EQ(find<QComboBox>("Save A").currentText(), "Step 600");
    EXPECT_EQ(label("Open save"), "checkpoint-700");
}

TEST_F(GroupedMap, TheBannerBringsTheFaultBackIntoViewEvenDuringASearch) {
    open_history(sample("language-model"));
    const std::string culprit = map().grid()->diagnosis()->faults.front().variables.front();
    press("Variables");
    map().setFocus();
    key(Qt::Key_Home);
    EXPECT_FALSE(is_in_view(culprit));
    press("Saves");
    press("Show them");
    EXPECT_TRUE(is_in_view(culprit));
    EXPECT_EQ(label("Cell"), culprit);
    EXPECT_THAT(label("Change in the cell"), StartsWith("Steps 600 to 700\n"));

    key(Qt::Key_F, Qt::ControlModifier);
    type("lm_head");
    EXPECT_THAT(map_rows(), ElementsAre("lm_head.weight"));
    press("Show them");
    EXPECT_EQ(label("Cell"), culprit);
}

TEST_F(GroupedMap, ACellRestoresItsLayerFromTheSaveBefore) {
    SteadyRun().write(out);
    open_history(out.root());
    click(map(), cell(2, 20).center());
    EXPECT_EQ(label("Cell"), "Layer 2, steps 10 to 20");
    EXPECT_EQ(label("Change in the cell"), "Changed by 0.3%");
    press("Restore from 10…");
    EXPECT_THAT(rows("What will be restored"), ElementsAre(SteadyRun::weight(2)));
}

TEST_F(GroupedMap, GroupsExpandAndCollapseByMouseAndByKeys) {
    SteadyRun().write(out);
    open_history(out.root());
    const std::vector<std::string> collapsed = map_rows();
    click(map(), QPoint(20, cell(1, 20).center().y()));
    EXPECT_THAT(map_rows(), ElementsAre("Layer 0", "Layer 1", "mlp.weight", "Layer 2", "Other weights"));
    key(Qt::Key_Down);
    EXPECT_EQ(selected(), SteadyRun::weight(1));
    key(Qt::Key_Left);
    key(Qt::Key_Left);
    EXPECT_EQ(map_rows(), collapsed);
    key(Qt::Key_Right);
    EXPECT_THAT(map_rows(), Contains("mlp.weight"));
    key(Qt::Key_Right);
    key(Qt::Key_Right);
    EXPECT_EQ(label("Cell"), "Layer 1, steps 10 to 20");
    key(Qt::Key_Space);
    EXPECT_EQ(map_rows(), collapsed);

    press("By module");
    EXPECT_EQ(map_rows().front(), "mlp");
    EXPECT_THAT(rows("Tensors of the cell"),
                ElementsAre("model.layers.2.mlp", "model.layers.1.mlp", "model.layers.0.mlp"));
}

TEST_F(GroupedMap, RowsAreSorted) {
    open_history(sample("language-model"));
    choose("Sort", "Name");
    EXPECT_THAT(std::span(map().rows()).last(3).front()->title, "lm_head");
    choose("Sort", "Largest change");
    EXPECT_THAT(map_rows().front(), StartsWith("Layer 5"));
    choose("Sort", "Most unusual");
    EXPECT_THAT(map_rows().at(2), HasSubstr("× usual"));
    click(map(), map().point_of("model.layers.5.mlp.up_proj.weight", "checkpoint-200"));
    choose("Sort", "Chosen save");
    EXPECT_EQ(find<QComboBox>("Sort").currentText(), "Save 200");
    EXPECT_EQ(map_rows().front(), "lm_head");
}

TEST_F(GroupedMap, OtherFiguresAreShownOrSaidToBeMissing) {
    SteadyRun().write(out);
    open_history(out.root());
    choose("Figure", "Weight norm");
    EXPECT_THAT(map().describe(cell(1, 10).center()).toStdString(), testing::EndsWith("Weight norm 1"));
    choose("Figure", "Update size");
    // It moves by 0.002 in 10 steps, and has two values.
    EXPECT_THAT(map().describe(cell(1, 20).center()).toStdString(), testing::EndsWith("Update size 1.41e-4"));
    choose("Figure", "Adam second moment");
    EXPECT_THAT(map().accessibleDescription().toStdString(), StartsWith("No Adam second moment"));
    open_history(sample("click-model"));
    EXPECT_THAT(label("Change in the cell"), HasSubstr("\nAdam second moment "));
}

TEST_F(GroupedMap, ANaNInABufferOrASlotShowsWhenGrouped) {
    SteadyRun{.nan_from = 30}.write(out);
    open_history(out.root());
    EXPECT_THAT(map_rows(), Contains(testing::EndsWith("| NaN")));
    EXPECT_THAT(rows("Tensors of the cell", 3), ElementsAre("model.layers.1.norm.running_var |  | NaN"));
    open_history(sample("click-model"));
    EXPECT_THAT(map_rows(), Contains("Slots and counters | NaN"));
}

TEST_F(GroupedMap, AModelWithoutLayersListsItsVariablesAndItsSlotsOnRequest) {
    open_history(run.root());
    EXPECT_EQ(map().grouping(), ui::Grouping::Variables);
    EXPECT_THAT(map_rows(), ElementsAre("b", "w"));
    press("Slots");
    EXPECT_THAT(map_rows(), Contains("w/Adam"));
}

TEST_F(GroupedMap, AfterPruningNoColumnIsASliverAndNoGapLooksLikeAFault) {
    const SteadyRun pruned{.steps = {10, 20, 500, 990, 1000}};
    pruned.write(out);
    open_history(out.root());
    for (std::size_t save = 0; const int step : pruned.steps) {
        EXPECT_GE(cell(1, step).width(), 44) << step;
        EXPECT_NEAR(cell(1, step).right(), timeline().point_of(save).x(), 1);
        EXPECT_THAT(describe(0, save++),
                    testing::EndsWith("at step " + grouped(static_cast<std::uint64_t>(step))));
    }
    EXPECT_NEAR(lightness(1, 500), lightness(1, 20), 3);
    EXPECT_GT(lightness(2, 1000), lightness(0, 1000) + 20);
    EXPECT_THAT(map_rows(), testing::Each(testing::Not(HasSubstr("usual"))));
}

TEST_F(GroupedMap, AnExportHasEveryRowAndATitle) {
    SteadyRun{.layers = 90}.write(out);
    open_history(out.root());
    map().setFocus();
    key(Qt::Key_End);
    const QRect last = cell(89, 30);
    const QRgb colour = map().grab().toImage().pixel(last.topLeft() + QPoint(4, 4));
    const QSize size = map().size();
    right_click(map());
    pick("Export as PNG…");
    choose_file(run / "map.png");

    // Every third layer has the same colour.
    const QImage exported(QString::fromStdString(run / "map.png"));
    int alike = 0;
    for (int y = 1; y < exported.height() - 28; ++y) {
        const auto is_alike = [&](int at) { return exported.pixel(last.left() + 4, at) == colour; };
        alike += is_alike(y) && !is_alike(y - 1) ? 1 : 0;
    }
    EXPECT_EQ(alike, 30);
    EXPECT_EQ(map().picture_title().join('\n').toStdString(),
              "Drift map\n" + session.item()->title + "  ·  Change");
    EXPECT_EQ(map().size(), size);
    EXPECT_EQ(cell(89, 30), last);

    go_to_tab("Variables");
    EXPECT_THAT(find<ui::Plot>("Heat map").picture_title().back().toStdString(),
                testing::EndsWith(" / checkpoint-30  ·  " + selected()));
}

TEST_F(GroupedMap, TheViewFitsTheSmallestWindow) {
    open_history(sample("language-model"));
    EXPECT_EQ(window.size(), QSize(1280, 720));
    EXPECT_THAT(tabs(), Contains("Details"));
    EXPECT_EQ(map().width(), timeline().width());
    for (const char* name : {"Figure", "Sort"}) {
        EXPECT_EQ(find(name).visibleRegion().boundingRect(), find(name).rect()) << name;
    }
}

}  // namespace
}  // namespace ckptscope::test
