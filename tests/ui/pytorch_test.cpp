#include <QPlainTextEdit>

#include "tests/support/optimizers.h"
#include "tests/ui/change_fixture.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class PyTorchWindow : public ChangeWindowTest {
protected:
    std::string fact(const QString& name) { return find<ui::FactList>("Metadata").value(name).toStdString(); }

    Scratch folder;
};

TEST_F(PyTorchWindow, HyperparametersAreShownThoughAnOptimizersBulkComesFirst) {
    const std::vector<std::string> bulk(500, pickled_dict({{"step", pt::number(3)}}));
    const std::string options =
        pickled_dict({{"net", pickled_dict({{"name", pickled_text("<b>wide</b>")}})}});
    open(folder.write("m.pt", pt::torch_dict(pt::weights_at(1), {{"optimizer", pt::list(bulk)},
                                                                 {"hyper_parameters", options},
                                                                 {std::string(200, 'k'), pt::number(1)},
                                                                 {"epoch", pt::number(12)}})));
    press("Info");
    EXPECT_EQ(find<ui::FactList>("Info").value("epoch"), "12");
    go_to_tab("Details");
    EXPECT_EQ(fact("epoch"), "12");
    EXPECT_EQ(fact("net.name"), "<b>wide</b>");
    const auto& pane = find<ui::FactList>("Metadata");
    EXPECT_LE(pane.widget()->width(), pane.width()) << "a long key pushes the values out of sight";
}

TEST_F(PyTorchWindow, ATrainersSaveShowsItsMetadataAndIsRestoredAndUndone) {
    pt::write_trainer_run(folder);
    before = tree_of(folder.root());
    open(folder.root());
    go_to_tab("Details");
    EXPECT_EQ(fact("licence"), "<b>MIT</b>");
    EXPECT_EQ(fact("global_step"), "3");
    EXPECT_EQ(find<QPlainTextEdit>("Text").toPlainText(), "{}");
    go_to_tab("Variables");
    click_row("Variables", "w");
    press("Restore…");
    press("Restore as step 4");
    EXPECT_THAT(values(folder / "checkpoint-4", "w"), ElementsAre(2, 1, 2, 3));
    EXPECT_EQ(read_file(folder / "checkpoint-4/optimizer.pt"), before.at("checkpoint-3/optimizer.pt"));
    undo_from_the_banner();
    EXPECT_EQ(tree_of(folder.root()), before);
}

TEST_F(PyTorchWindow, ATrainersMomentsLieUnderTheirWeightAndTheBannerRepairsThemToo) {
    for (const int step : {10, 20}) {
        const pt::Weights weights = {pt::filled("w", {2, 2}, step == 10 ? 1 : NAN)};
        pt::write_whole_save(folder, step, weights, {weights});
    }
    open(folder.root());
    const ui::Document& document = *session.document();
    EXPECT_EQ(document.traits[document.checkpoint.index_of("optimizer.pt:state.0.exp_avg").value()].head,
              document.checkpoint.index_of("w"));
    go_to_tab("Details");
    EXPECT_EQ(fact("seed"), "42");
    press("Restore from 10…");
    EXPECT_THAT(rows("What will be restored"), ElementsAre("w"));
    press("Restore as step 21");
    EXPECT_THAT(values(folder / "checkpoint-21/optimizer.pt", "state.0.exp_avg"), testing::Each(1));
}

TEST_F(PyTorchWindow, AHoleInADistributedCheckpointIsNamed) {
    pt::write_dcp(folder, 1, true);
    open(folder / "step-1");
    click_row("Variables", "w");
    press("Info");
    EXPECT_THAT(find<ui::FactList>("Info").value("Damage").toStdString(), HasSubstr("no slice holds 2"));
}

TEST_F(PyTorchWindow, ADistributedCheckpointIsComparedWithSafetensors) {
    pt::write_dcp(folder, 1);
    open(folder / "step-1");
    open(out.write("m.safetensors", pt::safetensors(pt::weights_at(2))));
    go_to_tab("Compare");
    EXPECT_THAT(rows("Differences", 3), Contains("w | 2 × 2 | Changed"));
}

}  // namespace
}  // namespace ckptscope::test
