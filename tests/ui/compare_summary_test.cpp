#include <cmath>

#include "tests/ui/compare_fixture.h"
#include "ui/plots/matrix_plots.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class CompareSummary : public ComparedModels {
protected:
    /// Rows 2, 5 and 6 of the embeddings move by 8, 1 and 1, and row 7 of the head by 2.
    void compare_embeddings() {
        const Model a = with(transformer(2), "mlp", 0.5F);
        Model b = with(a, "mlp", 4);
        for (const auto& [index, value] : {std::pair(8U, 9.0F), {20U, 2.0F}, {24U, 2.0F}}) {
            values_in(b, "model.embed_tokens.weight")[index] = value;
        }
        values_in(b, "lm_head.weight")[28] = 3;
        values_in(b, "lm_head.weight")[0] = NAN;
        compare(a, b);
    }

    static constexpr const char* kWords = "zero\none\n<b>two\nthree\nfour\nĠfive\nsix\nseven\n";
};

TEST_F(CompareSummary, AMatrixShowsItsSpectrumAndItsOutlyingRows) {
    const Model a = {ones("w", {40, 30})};
    Model b = a;
    // The change is diagonal, so its entries are its singular values.
    for (std::size_t row = 0; row < 30; ++row) {
        b[0].values[(row * 30) + row] += row == 7 ? 20 : 1;
    }
    compare(a, b);
    EXPECT_EQ(label("Effective rank"), "1 of 30");
    EXPECT_EQ(label("Largest change"), "20");
    const std::vector<double> values =
        find<ui::SpectrumPlot>("Singular values of B − A").spectrum().singular_values;
    EXPECT_THAT(std::span(values).first(2), ElementsAre(DoubleNear(20, 0.1), DoubleNear(1, 0.01)));
    EXPECT_EQ(label("Outlying columns"), "1 outlier");
    EXPECT_THAT(label("Special rows"), StartsWith("10 rows"));
    auto& norms = find<ui::NormsPlot>("Row norms of B − A");
    const QPointF outlier = norms.point_of(0).value();
    EXPECT_EQ(norms.describe(outlier.toPoint()), "row 7\nL2 20, 20 times the median");
    click(norms, outlier);
    EXPECT_THAT(rows("Rows that moved most", 3).front(), "7 |  | 20");
    press("Values");
    EXPECT_NO_THROW(find("Histograms of the pair"));
}

TEST_F(CompareSummary, AVectorListsItsValuesAndAnEqualVariableSaysSo) {
    const Model a = {ones("bias", {3}), ones("w", {2, 2})};
    Model b = a;
    b[0].values = {1, 4, 2};
    compare(a, b);
    EXPECT_THAT(rows("Values that moved most", 3), ElementsAre("1 |  | 3", "2 |  | 1"));
    EXPECT_EQ(label("Values changed"), "2");
    press("Same 1");
    EXPECT_THAT(label("Why there is no summary"), HasSubstr("same values"));
}

TEST_F(CompareSummary, AHiddenSummaryReadsNothing) {
    const Model a = transformer(2);
    compare(a, with(a, "mlp", 2));
    auto& spectrum = find<ui::SpectrumPlot>("Singular values of B − A");
    press("Values");
    QStringList jobs;
    const QObject listener;
    QObject::connect(&session.jobs(), &ui::Jobs::changed, &listener, [&] {
        jobs << (session.jobs().newest() != nullptr ? session.jobs().newest()->title.text : QString());
    });
    click_cell("model.layers.1.mlp.down_proj");
    EXPECT_FALSE(jobs.contains("Computing singular values"));
    press("Summary");
    EXPECT_TRUE(jobs.contains("Computing singular values"));
    EXPECT_EQ(spectrum.rank_text(), "1");
}

TEST_F(CompareSummary, TheSpectrumOfAHugeMatrixWaitsToBeAsked) {
    constexpr std::uint64_t kBytes = ui::MatrixPlots::kMostValuesUnasked + 1024;
    for (const char first : {'\1', '\2'}) {
        const std::string name = fmt::format("run/checkpoint-{}/model.safetensors", int{first});
        const std::string start =
            pt::safetensors(fmt::format(R"({{"w":{{"dtype":"U8","shape":[{},1024],"data_offsets":[0,{}]}}}})",
                                        kBytes / 1024, kBytes),
                            {first});
        folder.write(name, start);
        folder.truncate(name, start.size() - 1 + kBytes);
    }
    open(folder / "run");
    go_to_tab("Compare");
    auto& spectrum = find<ui::SpectrumPlot>("Singular values of B − A");
    EXPECT_THAT(spectrum.accessibleDescription().toStdString(), HasSubstr("reads about 1.25 GiB"));
    for (QPushButton* button : window.findChildren<QPushButton*>()) {
        if (button->isVisible() && button->text() == "Compute") {
            button->click();
        }
    }
    EXPECT_EQ(spectrum.accessibleDescription(), "Computing…");
    session.jobs().cancel_all();
    settle();
    EXPECT_THAT(spectrum.accessibleDescription().toLower().toStdString(), HasSubstr("cancel"));
}

TEST_F(CompareSummary, TheVocabularyBesideTheModelNamesTheRows) {
    folder.write("run/checkpoint-2/vocab.txt", kWords);
    compare_embeddings();
    EXPECT_THAT(rows("Tokens that moved most", 3), ElementsAre("zero | 0 | NaN, Inf", "seven | 7 | 2"));
    press("Embeddings");
    EXPECT_THAT(rows("Tokens that moved most", 5),
                ElementsAre("<b>two | 2 | 8 |  | 8.0×", "␣five | 5 | 1 |  | 1.0×", "six | 6 | 1 |  | 1.0×"));
    EXPECT_THAT(find<QTreeView>("Tokens that moved most")
                    .model()
                    ->index(0, 0)
                    .data(Qt::ToolTipRole)
                    .toString()
                    .toStdString(),
                HasSubstr("&lt;b&gt;two"));
    EXPECT_THAT(session.shown_sources(), testing::Contains(folder / "run/checkpoint-2/vocab.txt"));
    press("Heat map");
    EXPECT_THAT(rows("Rows that moved most", 3), ElementsAre("0   zero |  | NaN, Inf", "7   seven |  | 2"));
}

TEST_F(CompareSummary, AnAttachedVocabularyGoesToTheEmbeddingsWhateverIsSelected) {
    compare_embeddings();
    click_cell("model.layers.0.mlp.up_proj");
    EXPECT_THROW(find("Tokens that moved most"), std::runtime_error);
    press("Attach a vocabulary…");
    choose_file(folder.write("words.txt", kWords));
    EXPECT_THAT(rows("Tokens that moved most"), AllOf(testing::SizeIs(3), testing::Contains("<b>two")));
    press("Heat map");
    EXPECT_THAT(rows("Rows that moved most"), ElementsAre("0", "1", "2", "3"));
}

}  // namespace
}  // namespace ckptscope::test
