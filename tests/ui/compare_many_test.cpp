#include <QHeaderView>

#include <cmath>

#include "tests/ui/compare_fixture.h"
#include "ui/compare/compare_view.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class CompareMany : public ComparedModels {
protected:
    static constexpr const char* kTable = "Changes from the baseline";

    CompareMany() {
        write(1, base);
        write(2, with(base, "1.mlp.up", 1.5F));
        write(3, with(base, "1.mlp.up", 2));
        write(4, with(with(base, "1.mlp.up", 2), "0.mlp.down", 4));
    }

    void tick_three() {
        open(folder / "run");
        go_to_tab("Compare");
        const QPoint controls = find("Figure").mapTo(&window, QPoint());
        press("Many saves");
        EXPECT_EQ(find("Figure").mapTo(&window, QPoint()), controls);
        EXPECT_THAT(find(kTable).accessibleDescription().toStdString(), StartsWith("Tick the saves"));
        for (const char* save : {"checkpoint-2", "checkpoint-3", "checkpoint-4"}) {
            tick("Saves to compare", save);
        }
    }

    const Model base = transformer(2);
};

TEST_F(CompareMany, TickedSavesBecomeColumnsThatSortAndExport) {
    tick_three();
    EXPECT_EQ(side("Baseline"), "checkpoint-1");
    EXPECT_THAT(rows(kTable, 4), Contains("Layer 1 | 23.6% | 47.1% | 47.1%"));
    press("Modules");
    EXPECT_THAT(rows(kTable, 4), Contains("mlp.up_proj | 35.4% | 70.7% | 70.7%"));
    press("Each variable");
    QHeaderView& header = *find<QTreeView>(kTable).header();
    click(*header.viewport(), QPoint(header.sectionViewportPosition(3) + 30, 10));
    const std::vector<std::string> sorted = rows(kTable, 4);
    EXPECT_THAT(
        std::span(sorted).first(3),
        ElementsAre(StartsWith("All weights | 13.9%"), "model.layers.0.mlp.down_proj.weight | 0% | 0% | 300%",
                    "model.layers.1.mlp.up_proj.weight | 50.0% | 100% | 100%"));
    next_choice("Figure");
    right_click(*find<QTreeView>(kTable).viewport());
    pick("Export table as CSV…");
    choose_file(folder / "saves.csv");
    EXPECT_THAT(read_file(folder / "saves.csv"), HasSubstr("\nmodel.layers.1.mlp.up_proj.weight,2,4,4\n"));
    choose_save("Baseline", "checkpoint-2");
    EXPECT_THAT(rows(kTable, 3), Contains("model.layers.1.mlp.up_proj.weight | 2 | 2"));
}

TEST_F(CompareMany, ACellOpensItsPairByMouseOrByKeyboard) {
    tick_three();
    auto& table = find<QTreeView>(kTable);
    ASSERT_EQ(rows(kTable).at(3), "Layer 1");
    click(*table.viewport(), table.visualRect(table.model()->index(3, 2)).center());
    EXPECT_EQ(side("Save A"), "checkpoint-1");
    EXPECT_EQ(side("Save B"), "checkpoint-3");
    EXPECT_EQ(shown(), "model.layers.1.mlp.up_proj");

    press("Many saves");
    click_row(kTable, "Layer 0");
    for (const Qt::Key each : {Qt::Key_Right, Qt::Key_Right, Qt::Key_Right, Qt::Key_Return}) {
        key(each);
    }
    EXPECT_EQ(side("Save B"), "checkpoint-4");
    EXPECT_EQ(shown(), "model.layers.0.mlp.down_proj");
}

TEST_F(CompareMany, SavesOfOtherRunsShowWhatCannotBeComparedAndCountAsSources) {
    Model grown = with(base, "lm_head", NAN);
    grown.push_back(ones("adapter", {2}));
    const std::string other = write(7, grown, "other");
    write(8, base, "other");
    open(folder / "other");
    const std::vector<Save> others = session.run()->saves;
    open(folder / "run");
    go_to_tab("Compare");
    folder.truncate("other/checkpoint-8/model.safetensors", 4);
    for (QWidget* widget : window.findChildren<QWidget*>()) {
        if (auto* view = dynamic_cast<ui::CompareView*>(widget)) {
            view->compare_many(session.run()->saves[0].path,
                               {others[0].path, others[1].path, session.run()->saves[1].path});
            break;
        }
    }
    settle();
    EXPECT_THAT(rows(kTable, 4), Contains("lm_head | NaN | unreadable | 0%"));
    EXPECT_THAT(rows(kTable, 2), Contains("Variables not compared | 1"));
    EXPECT_THAT(label("About the table"), HasSubstr("model.safetensors"));
    EXPECT_THAT(session.shown_sources(), Contains(other));
}

}  // namespace
}  // namespace ckptscope::test
