#include <cmath>

#include "tests/support/tables.h"
#include "tests/ui/change_fixture.h"
#include "ui/history/timeline.h"
#include "ui/plots/bar_plot.h"
#include "ui/plots/heat_map.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

class Embeddings : public ChangeWindowTest {
protected:
    Embeddings() { write_deeprec_run(keyed); }

    std::vector<std::uint64_t> bars(const QString& plot) {
        std::vector<std::uint64_t> counts;
        std::ranges::transform(dynamic_cast<ui::BarPlot&>(find(plot)).bars(), std::back_inserter(counts),
                               &ui::BarPlot::Bar::solid);
        return counts;
    }

    Scratch keyed;
};

TEST_F(Embeddings, TheViewIsThereOnlyForKeyedTablesAndShowsPartsFrequenciesAndAKey) {
    open(run.root());
    EXPECT_THAT(tabs(), Not(Contains("Embeddings")));
    write_table_save(keyed, "model-20", rows_of({1, 2, 4, 6}, 7), 20);
    open(keyed.root());
    go_to_tab("Embeddings");
    EXPECT_THAT(rows("Keyed tables", 2), ElementsAre("emb | 4", HasSubstr("Adagrad")));
    EXPECT_THAT(bars("Keys by part"), ElementsAre(3, 1));
    EXPECT_EQ(label("Skew"), "the fullest has 1.50× the mean");
    EXPECT_THAT(bars("Keys by frequency"), ElementsAre(1, 1, 2));
    EXPECT_EQ(bars("Keys by age").back(), 4);
    EXPECT_THAT(rows("The key", 6),
                ElementsAre("Weights | Admitted | 0 | 6 | 5 | 6   7", StartsWith("Adagrad | Admitted")));

    fill("Key", "4");
    key(Qt::Key_Return);
    EXPECT_THAT(rows("The key", 6).at(0), HasSubstr("| 4   7"));
    click_row("Runs", "increment 16");
    EXPECT_THAT(rows("The key", 2), ElementsAre("Weights | Absent", "Adagrad | Absent"));
}

TEST_F(Embeddings, AKeyHasNeighboursAndAHistory) {
    write_table_save(keyed, "model-20", rows_of({1, 2, 40, 50}, 20), 20);
    open(keyed.root());
    go_to_tab("Embeddings");
    fill("Key", "40");
    key(Qt::Key_Return);
    press("Nearest keys");
    EXPECT_THAT(rows("Nearest rows"), ElementsAre("50", "2", "1"));
    press("Over the run");
    EXPECT_THAT(rows("The row over the run", 2), ElementsAre("model-10 | absent", "model-20 | 44.72"));

    go_to_tab("Variables");
    auto& map = find<ui::HeatMap>("Heat map");
    click(map, map.point_of(1.5, 0.5));
    press("Rows");
    EXPECT_EQ(label("Chosen row"), "Key 40");
    EXPECT_THAT(rows("Nearest rows"), ElementsAre("50", "2", "1"));
}

TEST_F(Embeddings, TheNaNBannerNamesTheTableAndItsWildKeyComesFirst) {
    Rows hit = rows_of({1, 2, 3});
    hit[1].values[0] = NAN;
    write_table_save(keyed, "model-20", hit, 20);
    age(keyed.root());
    open(keyed.root());
    EXPECT_THAT(banners(), HasSubstr("first appears in model-20, in emb and emb/Adagrad"));
    press("Show the rows");
    go_to_tab("Embeddings");
    EXPECT_THAT(rows("Notable keys", 2).at(0), "1 | NaN or huge");
    press("Restore from 10…");
    press("Restore as step 25");
    EXPECT_EQ(stored_rows(test::open(keyed / "model-25"), "emb", 2), rows_of({1, 2}, 10));
}

TEST_F(Embeddings, VariablesFoldEntriesUnderTheirTableWhichIsEditedWhole) {
    open(keyed.root());
    EXPECT_THAT(rows("Variables"), ElementsAre("emb", "global_step"));
    click_row("Variables", "emb");
    key(Qt::Key_Right);
    EXPECT_EQ(rows("Variables").size(), 2 + 18 + 1);
    click_row("Variables", "part_1-freqs");
    EXPECT_EQ(selected(), "emb/part_1-freqs");
    right_click(*find<QTreeView>("Variables").viewport());
    pick("Partition…");
    key(Qt::Key_Up);
    key(Qt::Key_Return);
    press("Save as…");
    press("Advanced");
    fill("Least frequency", "2");
    fill("Path", out / "new");
    press("Write new");
    EXPECT_THAT(stored_rows(test::open(out / "new"), "emb", 3, "/Adagrad"), ElementsAre(Key(2)));
}

TEST_F(Embeddings, CompareGoesByKeyAndRestoresATickedTable) {
    write_table_save(keyed, "model-20", rows_of({2, 3, 5}, 20), 20);
    age(keyed.root());
    open(keyed.root());
    go_to_tab("Compare");
    EXPECT_EQ(label("Key changes"), "2 keys admitted, 1 evicted and 1 changed");
    EXPECT_THAT(bars("What became of the keys"), ElementsAre(1, 0, 1, 2));
    EXPECT_THAT(rows("The key in both", 6), ElementsAre(HasSubstr("| 2   10"), HasSubstr("| 2   20")));
    tick("Differences", "emb");
    press("Restore 1 from A…");
    EXPECT_THAT(rows("What will be restored", 4).at(0), HasSubstr("2 keys in place of 4"));
}

TEST_F(Embeddings, AnIncrementOpensReplayedFromTheHistoryAndCanBeResumedFromAndSaved) {
    open(keyed.root());
    go_to_tab("History");
    press("Saves");
    EXPECT_THAT(rows("Saves"),
                ElementsAre("model-10", HasSubstr("incremental-13"), HasSubstr("incremental-16"), "model-20",
                            HasSubstr("incremental-25")));
    auto& timeline = find<ui::Timeline>("Timeline");
    click(timeline, timeline.point_of(session.run()->increments[1]));
    EXPECT_EQ(label("Open save"), "incremental-16");
    EXPECT_THAT(label("Summary"), StartsWith("Replayed on model-10"));
    go_to_tab("Compare");
    EXPECT_EQ(label("Key changes"), "1 key admitted, 0 evicted and 1 changed");

    press("Save as…");
    fill("Path", out / "full");
    press("Write full");
    EXPECT_THAT(stored_rows(test::open(out / "full"), "emb", 2), ElementsAre(Key(1), Key(2), Key(16)));
    pick("Run", "Roll back to this save…");
    press("Roll back");
    EXPECT_THAT(deeprec_resumes(keyed), Pair(10, 16));
}

}  // namespace
}  // namespace ckptscope::test
