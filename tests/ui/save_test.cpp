#include <QComboBox>
#include <QProcess>

#include "tests/support/builders.h"
#include "tests/support/torch_files.h"
#include "tests/ui/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;

class SaveDialog : public ChangeWindowTest {
protected:
    void edit(const std::string& row, const QString& action) {
        click_row("Variables", row);
        right_click(*find<QTreeView>("Variables").viewport());
        pick(action);
    }

    void write_out() {
        fill("Path", out / "new");
        press("Write new");
    }

    /// The adapter adds 2 × [[3, 4], [6, 8]] to a weight of ones.
    void write_model_and_adapter() const {
        models.write("base/model.safetensors", pt::safetensors({{"q.weight", {2, 2}, {1, 1, 1, 1}}}));
        models.write("base/config.json", "{}");
        models.write("lora/adapter_config.json", R"({"peft_type": "LORA", "r": 1, "lora_alpha": 2})");
        models.write("lora/adapter_model.safetensors",
                     pt::safetensors({{"base_model.model.q.lora_A.weight", {1, 2}, {3, 4}},
                                      {"base_model.model.q.lora_B.weight", {2, 1}, {1, 2}}}));
    }

    Scratch models;
};

TEST_F(SaveDialog, ACheckpointIsWrittenElsewhereInAnotherFormatAndOpensFromTheBanner) {
    open(run.root());
    key(Qt::Key_S, Qt::ControlModifier);
    ASSERT_THAT(dialog(), testing::MatchesRegex("Save step .* of .* as"));
    press("Leave out the optimizer's state");
    press("Advanced");
    fill("Shards", "1");
    find<QComboBox>("Format").setFocus();
    key(Qt::Key_Down);
    key(Qt::Key_Down);
    write_out();
    EXPECT_EQ(tree_of(run.root()), before);
    EXPECT_FALSE(std::filesystem::exists(run / "_ckptscope"));

    press("Open it");
    EXPECT_EQ(session.document()->checkpoint.path, out / "new");
    EXPECT_EQ(session.document()->checkpoint.format.id, "tf-v1");
    EXPECT_THAT(values(out / "new", "w"), ElementsAre(30, 1));
    EXPECT_EQ(session.document()->checkpoint.variables.size(), 3);
}

TEST_F(SaveDialog, ACastShowsWhatEachVariableLosesEvenWhileItIsRefused) {
    Bundle bundle;
    bundle.add("exact", {2}, packed<float>({1, 2}));
    bundle.add("large", {2}, packed<float>({1, 1e6}));
    bundle.add("tiny", {5}, packed<float>({1, 1, 1, 1e-12F, 0}));
    const Scratch folder;
    open(bundle.write(folder, "m"));
    key(Qt::Key_S, Qt::ControlModifier);
    fill("Path", out / "new");
    find<QComboBox>("Floats").setCurrentText("float16");
    settle();
    EXPECT_THAT(summary(), HasSubstr("large"));
    EXPECT_EQ(label("Cast summary"), "1 of 3 variables would overflow in float16");
    EXPECT_THAT(rows("What the cast loses", 4),
                ElementsAre("large | 1 | 0 | 0", "tiny | 0 | 25.0% | <0.001%", "exact | 0 | 0 | 0"));
    find<QComboBox>("Floats").setCurrentText("bfloat16");
    settle();
    EXPECT_EQ(label("Cast summary"), "3 variables cast to bfloat16, worst first");
    EXPECT_TRUE(can_press("Write new"));
}

TEST_F(SaveDialog, EditsGatherInADraftThatUndoesAndRedoesAndTouchesNoFile) {
    open(run.root());
    edit("b", "Leave out");
    edit("w", "Rename…");
    type("kernel");
    key(Qt::Key_Return);
    EXPECT_EQ(status("Draft"), "2 changes in the draft");
    pick("Edit", "Undo");
    EXPECT_EQ(status("Draft"), "1 change in the draft");
    pick("Edit", "Redo in the draft");
    EXPECT_EQ(tree_of(run.root()), before);

    press("Draft");
    write_out();
    EXPECT_THAT(digest(test::open(out / "new")),
                ElementsAre(Key("global_step"), Key("kernel"), Key("kernel/Adam")));
    EXPECT_EQ(status("Draft"), "No changes in the draft");
}

TEST_F(SaveDialog, MorePartsNeedToKnowHowIdsAreDealt) {
    open(run.root());
    edit("w", "Partition…");
    key(Qt::Key_Up);
    key(Qt::Key_Return);
    press("Save as…");
    EXPECT_THAT(summary(), HasSubstr("“By mod”"));
    EXPECT_FALSE(can_press("Write"));
    choose("Partition strategy", "By div");
    write_out();
    EXPECT_EQ(variable(test::open(out / "new"), "w/Adam").slice_count(), 2);
}

TEST_F(SaveDialog, AnExistingCheckpointIsNeverOverwrittenAndCancellingWritesNothing) {
    open(run.root());
    press("Save as…");
    fill("Path", run / "model-10");
    EXPECT_THAT(summary(), HasSubstr("model-10"));
    key(Qt::Key_Return);
    EXPECT_THAT(dialog(), testing::MatchesRegex("Save .* as"));
    fill("Path", out / "new");
    press("Cancel");
    EXPECT_EQ(dialog(), "");
    EXPECT_EQ(tree_of(run.root()), before);
    EXPECT_THAT(tree_of(out.root()), IsEmpty());
}

TEST_F(SaveDialog, ATrainerAtWorkMustBeOverruled) {
    QProcess trainer;
    trainer.setStandardOutputFile(QString::fromStdString(run / "events.out.tfevents.1.host"));
    trainer.start("cat", {});
    ASSERT_TRUE(trainer.waitForStarted());
    open(run.root());
    press("Save as…");
    choose("Save as", "Next save of the run");
    EXPECT_THAT(summary(), HasSubstr("a trainer is at work"));
    EXPECT_FALSE(can_press("Write"));
    press("Go ahead all the same");
    fill("Step", "50");
    press("Write model-50");
    EXPECT_EQ(session.run()->resume, "model-50");
}

TEST_F(SaveDialog, AnAdapterIsMergedIntoTheOpenModel) {
    write_model_and_adapter();
    open(models / "base");
    press("Save as…");
    choose_checkpoint("Merge a LoRA adapter", models / "lora/adapter_model.safetensors");
    EXPECT_THAT(summary(), HasSubstr("with the adapter merged in"));
    write_out();
    EXPECT_THAT(values(out / "new", "q.weight"), ElementsAre(7, 9, 13, 17));
}

TEST_F(SaveDialog, AnOpenAdapterIsMergedIntoABaseModel) {
    write_model_and_adapter();
    open(models / "lora");
    press("Save as…");
    fill("Path", out / "new");
    choose_checkpoint("Merge into a base model", models / "base/model.safetensors");
    press("Write new");
    EXPECT_THAT(values(out / "new", "q.weight"), ElementsAre(7, 9, 13, 17));
}

TEST_F(SaveDialog, OnlyTheOptionsThatApplyAreShown) {
    open(models.write("one.pt", pt::torch_dict(pt::weights_at(1))));
    press("Save as…");
    press("Advanced");
    EXPECT_FALSE(can_press("Leave out the optimizer's state"));
    for (const char* name : {"Shards", "Partition strategy", "Least frequency", "Keep last"}) {
        EXPECT_THROW(find(name), std::runtime_error) << name;
    }
    choose("Format", "safetensors");
    EXPECT_NO_THROW(find("Shards"));
}

TEST_F(SaveDialog, APaddleRunOffersItsOwnRule) {
    write_paddle_run(out);
    open(out.root());
    press("Save as…");
    choose("Save as", "Next save of the run");
    press("Advanced");
    press("Remove the pass one period back");
    press("Write pass-00003");
    EXPECT_THAT(saves(), ElementsAre("pass-00000", "pass-00001", "pass-00003"));
}

}  // namespace
}  // namespace ckptscope::test
