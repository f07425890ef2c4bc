#include <cmath>

#include "tests/ui/compare_fixture.h"
#include "ui/compare/compare_view.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class CompareByLayer : public ComparedModels {
protected:
    static std::vector<std::string> column_titles(const std::vector<std::string>& modules) {
        std::vector<std::string> titles;
        for (const ui::ModuleColumn& column : ui::module_columns(modules)) {
            titles.push_back((ui::scope_title(column.scope) + "/" + column.title).toStdString());
        }
        return titles;
    }
};

TEST_F(CompareByLayer, ItOpensOnTheCellThatChangedMostAndTotalsOverAllValues) {
    const Model a = transformer(4);
    compare(a, with(with(with(a, "1.mlp", 1.5F), "2.mlp", 1.5F), "2.mlp.up", 1.625F));
    // The squares are 3 × 16 × 0.25 + 16 × 0.625², of 352 values.
    EXPECT_EQ(headline(), "The weights changed by 22.8%. Most in the MLP of layers 1–2");
    EXPECT_EQ(shown(), "model.layers.2.mlp.up_proj");
    EXPECT_THAT(tooltip("model.layers.1"),
                AllOf(HasSubstr("Relative change: 33.3%"), HasSubstr("Values changed: 44.4%")));
    EXPECT_THAT(tooltip("model.layers.*.mlp.down_proj"), HasSubstr("Relative change: 35.4%"));
    EXPECT_THAT(tooltip("model.layers.0, norms"), HasSubstr("(2 variables)"));
    EXPECT_THAT(tooltip("lm_head"), HasSubstr("Relative change: 0%"));
    EXPECT_THROW(find("Not in the grid"), std::runtime_error);

    right_click(grid());
    pick("Export table as CSV…");
    choose_file(folder / "grid.csv");
    EXPECT_THAT(read_file(folder / "grid.csv"), HasSubstr("\nmodel.layers.1.mlp.up_proj,1,0.5,2,0.5,1,0\n"));
}

TEST_F(CompareByLayer, TheFigureDecidesWhatChangedMost) {
    const Model a = with(transformer(2), "0.mlp.up", 100);
    compare(a, with(with(a, "0.mlp.up", 110), "1.self_attn.q", 2));
    EXPECT_EQ(shown(), "model.layers.1.self_attn.q_proj");
    next_choice("Figure");
    EXPECT_EQ(shown(), "model.layers.0.mlp.up_proj");
}

TEST_F(CompareByLayer, TheGridSaysWhenAToleranceApplies) {
    const Model a = transformer(2);
    compare(a, with(a, "mlp", 1.25F));
    press("Variables");
    fill("Absolute tolerance", "0.5");
    key(Qt::Key_Return);
    press("By layer");
    EXPECT_EQ(headline(), "The weights are the same. Within the tolerance");
    EXPECT_EQ(label("Tolerance in use"), "atol 0.5, rtol 0");
}

TEST_F(CompareByLayer, APictureIsWholeAndNamesWhatItShows) {
    const Model a = transformer(60);
    compare(a, with(a, "layers.50.mlp.up", 2));
    EXPECT_EQ(grid().picture_title().back(), "A: checkpoint-1, B: checkpoint-2");
    EXPECT_GT(grid().picture().height(), 60 * 17);
    EXPECT_THAT(find<ui::Plot>("Singular values of B − A").picture_title().back().toStdString(),
                testing::EndsWith("model.layers.50.mlp.up_proj.weight"));
}

TEST_F(CompareByLayer, KeysAndSearchReachEveryLayerOfADeepModel) {
    const Model a = transformer(120);
    compare(a, with(a, "layers.110.mlp.up", 2));
    EXPECT_TRUE(grid().rect().contains(grid().point_of("model.layers.110.mlp.up_proj").value()));
    click_cell("model.layers.109.self_attn.q_proj");
    key(Qt::Key_Right);
    key(Qt::Key_Up);
    EXPECT_EQ(selected(), "model.layers.108.self_attn.o_proj.weight");
    key(Qt::Key_Home);
    EXPECT_THAT(tooltip("model.layers.0.self_attn.o_proj"), StartsWith("model.layers.0.self_attn.o_proj\n"));
    key(Qt::Key_End);
    EXPECT_THAT(selected(), testing::AnyOf("lm_head.weight", "model.embed_tokens.weight"));

    key(Qt::Key_F, Qt::ControlModifier);
    type("layers.57. down");
    ASSERT_TRUE(QTest::qWaitFor([this] { return shown() == "model.layers.57.mlp.down_proj"; }));
    EXPECT_TRUE(grid().rect().contains(grid().point_of("model.layers.57.mlp.down_proj").value()));
}

TEST_F(CompareByLayer, ExpertsShareACellAndCanBeChosenAndRestored) {
    Model a = transformer(2);
    for (const int layer : {0, 1}) {
        for (const int expert : {0, 1, 2, 3}) {
            a.push_back(ones(fmt::format("model.layers.{}.moe.experts.{}.w1.weight", layer, expert), {2, 2}));
        }
    }
    compare(a, with(a, "1.moe.experts.2", 2));
    EXPECT_THAT(tooltip("model.layers.1.moe.experts.*.w1"),
                AllOf(HasSubstr("(4 variables)"), HasSubstr("Relative change: 50.0%")));
    EXPECT_EQ(member(), "2.w1.weight  (100%)");
    next_choice("Variable in the cell");
    EXPECT_EQ(selected(), "model.layers.1.moe.experts.3.w1.weight");
    press("Restore 4 from A…");
    EXPECT_EQ(rows("What will be restored").size(), 4U);
}

TEST_F(CompareByLayer, TheHeadlineNamesWholeLayersIfAllTheirModulesChanged) {
    const Model a = transformer(4);
    compare(a, with(with(a, "layers.2.", 2), "layers.3.", 2));
    EXPECT_THAT(headline(), testing::EndsWith(". Most in layers 2–3"));
}

TEST_F(CompareByLayer, EachStackHasItsOwnColumns) {
    Model a;
    for (const int layer : {0, 1, 2}) {
        for (const char* name :
             {"encoder.block.{}.attn.q.weight", "decoder.block.{}.attn.q.weight",
              "decoder.block.{}.cross_attn.q.weight", "dense_{}/kernel", "dense_{}/bias"}) {
            const bool is_bias = std::string_view(name).ends_with("bias");
            a.push_back(ones(fmt::format(fmt::runtime(name), layer), is_bias ? Shape{2} : Shape{2, 2}));
        }
    }
    compare(a, with(a, "decoder.block.1.cross", 2));
    EXPECT_THAT(headline(), HasSubstr("Most in cross_attn.q of layer decoder.block.1"));
    EXPECT_LT(grid().point_of("encoder.block.2").value().y(), grid().point_of("decoder.block.0").value().y());
    EXPECT_FALSE(grid().point_of("encoder.block.0.cross_attn.q"));
    click_cell("dense_1, biases");
    EXPECT_EQ(selected(), "dense_1/bias");
}

TEST_F(CompareByLayer, ColumnsHaveShortTitlesInTheOrderOfTheLayer) {
    EXPECT_THAT(column_titles({"mlp.down_proj", "mlp.gate_proj", "self_attn.k_proj", "self_attn.q_proj"}),
                ElementsAre("Attention/q", "Attention/k", "MLP/gate", "MLP/down"));
    EXPECT_THAT(column_titles({"attention.output.dense", "attention.self.query", "intermediate.dense"}),
                ElementsAre("Attention/query", "Attention/output", "/intermediate"));
    EXPECT_THAT(column_titles({"downsample.0", "conv2", "conv1"}),
                ElementsAre("/conv1", "/conv2", "/downsample"));
    EXPECT_THAT(column_titles({"a.x", "a.x_proj"}), ElementsAre("a/a.x", "a/a.x_proj"));
}

TEST_F(CompareByLayer, NaNComesFirstAndWhatIsInNoCellIsCounted) {
    Model a = transformer(3);
    Model b = with(a, "0.mlp", 9);
    values_in(b, "model.layers.2.self_attn.o_proj.weight")[5] = NAN;
    a.push_back(ones("gone", {2}));
    a.push_back(ones("grown", {2}));
    b.push_back(ones("grown", {3}));
    b.push_back(ones("added", {2}));
    compare(a, b);
    EXPECT_EQ(headline(), "B has NaN or Inf in 1 weight. In layer 2");
    EXPECT_EQ(shown(), "model.layers.2.self_attn.o_proj");
    EXPECT_THAT(tooltip("model.layers.2.self_attn.o_proj"), HasSubstr("NaN or Inf in B: 1 value"));
    EXPECT_THAT(label("Not in the grid"), HasSubstr("1 added, 1 removed and 1 reshaped"));
    press("List them");
    EXPECT_THAT(rows("Differences", 3), Contains("gone | 2 | Removed"));
    EXPECT_EQ(label("Why there is no summary"), "This variable is only in B.");
}

TEST_F(CompareByLayer, AChosenPairSelectsItsVariableInEitherMode) {
    Model a = transformer(2);
    const Model b = with(a, "mlp", 2);
    a.push_back(ones("gone", {2}));
    compare(a, b);
    ui::CompareView* view = nullptr;
    for (QWidget* widget = &grid(); view == nullptr; widget = widget->parentWidget()) {
        view = dynamic_cast<ui::CompareView*>(widget);
    }
    const auto choose = [&](const std::string& variable) {
        session.show(*session.item(), "checkpoint-2");
        view->choose_pair(session.run()->saves[0].path, "checkpoint-2", variable);
        settle();
    };
    choose("model.layers.1.input_layernorm.weight");
    EXPECT_THAT(member(), StartsWith("input_layernorm"));
    choose("gone");
    EXPECT_EQ(find<QTreeView>("Differences").currentIndex().data(), "gone");
    press("By layer");
    press("Variables");
    choose("lm_head.weight");
    EXPECT_EQ(find<QTreeView>("Differences").currentIndex().data(), "lm_head.weight");
}

}  // namespace
}  // namespace ckptscope::test
