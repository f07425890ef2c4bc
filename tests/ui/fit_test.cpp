#include <fmt/format.h>

#include <QComboBox>
#include <QScrollArea>
#include <QScrollBar>
#include <QTextDocument>

#include <algorithm>
#include <cmath>

#include "tests/support/torch_files.h"
#include "tests/ui/change_fixture.h"
#include "ui/history/drift_map.h"
#include "ui/style/names.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr int kLayers = 4;

/// The window at its smallest, on names that differ only in their middles.
class SmallWindow : public ChangeWindowTest {
protected:
    SmallWindow() { window.resize(1280, 720); }

    static std::string name_of_layer(int layer, std::string_view part = "q_proj") {
        return fmt::format(
            "base_model.model.model.vision_tower.vision_model.encoder.layers.{}.self_attn.{}."
            "lora_magnitude_vector.default_adapter_with_a_long_name.weight",
            layer, part);
    }

    /// The first layer holds `first`.
    std::string write_save(const std::string& place, float value, float first) const {
        std::vector<Floats> tensors;
        tensors.reserve(kLayers);
        for (int layer = 0; layer < kLayers; ++layer) {
            tensors.push_back(
                {.name = name_of_layer(layer), .shape = {2}, .values = {layer == 0 ? first : value, 1}});
        }
        return out.write(place + "/model.safetensors", pt::safetensors(tensors));
    }

    void open_a_run_that_turns_nan() {
        write_save("checkpoint-100000", 1, 1);
        write_save("checkpoint-200000", 2, 2);
        write_save("checkpoint-300000", 3, NAN);
        open(out.root());
    }

    /// Of two rows that are not selected.
    void expect_names_to_look_different(const QString& name) {
        auto& table = find<QTreeView>(name);
        const auto picture = [&table](int row) {
            return table.viewport()->grab(table.visualRect(table.model()->index(row, 0))).toImage();
        };
        EXPECT_FALSE(picture(1) == picture(2)) << name.toStdString();
    }
};

TEST_F(SmallWindow, LongNamesKeepWhatTellsThemApart) {
    const auto name_at = [](int row) {
        return QString::fromStdString(name_of_layer(row / 2, row % 2 == 0 ? "q_proj" : "v_proj"));
    };
    const QFont font = ui::font_of(ui::Type::Name);
    for (const int width : {110, 200, 400}) {
        const QString fitted = ui::fitted_name(name_at, 23, 24, font, width);
        EXPECT_THAT(fitted.toStdString(), AllOf(HasSubstr("11"), HasSubstr("v_proj"), HasSubstr("…")));
        EXPECT_LT(QFontMetrics(font).horizontalAdvance(fitted), width);
    }
    EXPECT_EQ(ui::fitted_name(name_at, 23, 24, font, 5000), name_at(23));
    EXPECT_THAT(ui::fitted_name("llama-3.1-70b-lr2e-5-2026-12-01-final-retry", font, 140).toStdString(),
                AllOf(StartsWith("llama"), testing::EndsWith("retry")));
    EXPECT_EQ(ui::fitted_name("../..", font, 1), "../..");

    open_a_run_that_turns_nan();
    go_to_tab("Compare");
    expect_names_to_look_different("Differences");
    go_to_tab("Shards");
    expect_names_to_look_different("Pieces");
    go_to_tab("History");
    press("Variables");
    auto& map = find<ui::DriftMap>("Drift map");
    const auto picture = [&map](int layer) {
        return map.grab({0, map.point_of(name_of_layer(layer), "checkpoint-200000").y() - 8, 200, 16})
            .toImage();
    };
    EXPECT_FALSE(picture(1) == picture(2));
}

TEST_F(SmallWindow, ALongNoticeIsWholeAfterAClickAndWrapsInsideItsNames) {
    write_save("checkpoint-100000", 1, 1);
    write_save("checkpoint-200000", NAN, NAN);
    open(out.root());
    click(find("Notice"), QPoint(60, 20));
    QString whole;
    for (const QLabel* words : find("All notices").findChildren<QLabel*>()) {
        QTextDocument text(words->text());
        QTextOption between_words;
        between_words.setWrapMode(QTextOption::WordWrap);
        text.setDefaultTextOption(between_words);
        text.setDefaultFont(words->font());
        text.setTextWidth(words->width());
        EXPECT_TRUE(!words->wordWrap() || text.idealWidth() <= words->width());
        whole += words->text().remove(QChar(0x200B));
    }
    EXPECT_THAT(whole.toStdString(),
                AllOf(HasSubstr("first appears in checkpoint-200000"), HasSubstr(name_of_layer(1))));
}

TEST_F(SmallWindow, PruningGivesALongReasonTwoLines) {
    const Scratch copy(sample("click-model"));
    open(copy.root());
    pick("Run", "Prune…");
    press("Advanced");
    fill("Keep every", "10000");
    const auto& table = find<QTreeView>("Verdicts");
    const auto height = [&table](int row) { return table.visualRect(table.model()->index(row, 2)).height(); };
    EXPECT_TRUE(QTest::qWaitFor([&] { return height(9) > height(0); })) << rows("Verdicts", 3).at(9);
}

TEST_F(SmallWindow, TheTimelineDrawsNoHalfLabel) {
    open_a_run_that_turns_nan();
    go_to_tab("History");
    const QImage picture = find("Timeline").grab().toImage();
    for (int y = 0; y < 18; ++y) {
        EXPECT_EQ(picture.pixel(picture.width() - 1, y), picture.pixel(0, 0));
        EXPECT_EQ(picture.pixel(picture.width() - 2, y), picture.pixel(0, 0));
    }
}

TEST_F(SmallWindow, NamesakesAreToldApartByTheirFolders) {
    open(write_save("base", 1, 1));
    EXPECT_EQ(label("Owner"), "base");
    EXPECT_THAT(rows("Runs"), ElementsAre("base"));
    open(write_save("a/tuned", 2, 2));
    go_to_tab("Compare");
    EXPECT_EQ(find<QComboBox>("Save A").currentText(), "base");
    EXPECT_EQ(find<QComboBox>("Save B").currentText(), "tuned");
    open(write_save("b/tuned", 3, 3));
    key(Qt::Key_F5);
    EXPECT_THAT(rows("Runs"), ElementsAre("base", "a/tuned", "b/tuned"));
}

TEST_F(SmallWindow, AChooserShowsTheStepOfALongRun) {
    const std::string title = "llama-70b-instruct-sft-warmup-cosine-seed42-final-retry";
    write_save(title + "/checkpoint-1", 1, 1);
    write_save(title + "/checkpoint-2", 2, 2);
    write_save(title + "/checkpoint-3", 3, 3);
    open(run.root());
    open(out / title);
    go_to_tab("Compare");
    const QImage third = find("Save B").grab().toImage();
    key(Qt::Key_PageUp, Qt::ControlModifier);
    ASSERT_EQ(label("Open save"), "checkpoint-2");
    EXPECT_FALSE(find("Save B").grab().toImage() == third);
}

TEST_F(SmallWindow, AComparisonOpensOnItsLargestChange) {
    open(sample("click-model") + "/model.ckpt-3000");
    go_to_tab("Compare");
    EXPECT_EQ(find<QTreeView>("Differences").currentIndex().row(), 0);
    click_row("Differences", "user/embedding");
    key(Qt::Key_PageDown, Qt::ControlModifier);
    EXPECT_EQ(find<QTreeView>("Differences").currentIndex().siblingAtColumn(0).data().toString(),
              "user/embedding");
}

TEST_F(SmallWindow, TablesLeaveRoomForTheirNames) {
    open(sample("click-model"));
    EXPECT_GE(find<QTreeView>("Variables").columnWidth(0), 240);
    go_to_tab("Shards");
    EXPECT_GE(find<QTreeView>("Pieces").columnWidth(0), 280);
    go_to_tab("Compare");
    press("Heat map");
    EXPECT_GE(find<QTreeView>("Rows that moved most").columnWidth(0), 130);
}

TEST_F(SmallWindow, AFilesNameKeepsItsCaseInAnError) {
    const Scratch damaged(sample("click-model"));
    damaged.truncate("model.ckpt-5000.data-00003-of-00004", 16000);
    open(damaged / "model.ckpt-5000");
    go_to_tab("Compare");
    click_row("Differences", "user/embedding");
    press("Heat map");
    EXPECT_THAT(find("Rows that moved most").accessibleDescription().toStdString(),
                StartsWith("model.ckpt-5000.data-00003-of-00004: "));
}

TEST_F(SmallWindow, PruningTellsItsShareOfTheRunAndListsItsFiles) {
    const Scratch copy(sample("click-model"));
    open(copy.root());
    pick("Run", "Prune…");
    EXPECT_THAT(label("Outcome"), StartsWith("That is 50% of the 1.8 MiB that the saves take."));
    EXPECT_THAT(label("Outcome"), testing::EndsWith("from step 10,000, which is not healthy (NaN)."));
    press("For good");
    fill("Keep last", "3");
    EXPECT_THAT(label("Outcome"), StartsWith("That is 60% of the 1.8 MiB"));
    EXPECT_EQ(find<QScrollArea>("Plan").verticalScrollBar()->maximum(), 0);
    EXPECT_THROW(find("Files"), std::runtime_error);
    press("Advanced");
    press("Show the files");
    EXPECT_THAT(rows("Files", 2), testing::Contains(StartsWith("Delete | model.ckpt-1000")));
    EXPECT_LE(front().height(), window.height());
    fill("Keep last", "10");
    EXPECT_THAT(label("What happens"), testing::HasSubstr("Every save stays."));
}

}  // namespace
}  // namespace ckptscope::test
