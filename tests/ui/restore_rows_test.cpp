#include <QComboBox>

#include <cmath>

#include "tests/support/tables.h"
#include "tests/ui/restore_fixture.h"
#include "ui/session/changes.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class RestoreRows : public RestoreWindowTest {
protected:
    /// `table` has one value in each row.
    void write_table(int step, const std::vector<float>& table, const std::vector<float>& slot) {
        Bundle bundle;
        bundle.add("table", {table.size(), 1}, packed(table));
        bundle.add("table/Adagrad", {slot.size(), 1}, packed(slot));
        bundle.write(folder, "model-" + std::to_string(step));
        write_state(folder, {"model-" + std::to_string(step)});
        age(folder.root());
    }

    /// A word's embedding is `first` plus its id, and its output bias is ten times that.
    std::string write_language_model(const std::string& name, const std::vector<std::string>& words,
                                     float first, const std::vector<Floats>& more = {}) const {
        std::vector<Floats> weights = {{"embed.weight", {words.size(), 1}, {}},
                                       {"lm_head.bias", {words.size()}, {}}};
        std::string lines;
        for (const std::string& word : words) {
            weights[1].values.push_back(10 * first);
            weights[0].values.push_back(first++);
            lines += word + "\n";
        }
        weights.insert(weights.end(), more.begin(), more.end());
        folder.write(name + "/vocab.txt", lines);
        return folder.write(name + "/model.safetensors", pt::safetensors(weights));
    }

    void ask_to_restore_words() {
        const std::string old = write_language_model("old", {"a", "b", "c"}, 1);
        ask_to_restore(write_language_model("new", {"c", "x", "a", "y"}, 5), "embed.weight");
        choose_checkpoint("Take all from", old);
    }
};

TEST_F(RestoreRows, OnlyTheNaNRowsComeBackThoseOfASlotIncluded) {
    write_table(1, {1, 1, 1, 1, 1}, {2, 2, 2, 2, 2});
    write_table(2, {3, NAN, 3, NAN, 3}, {4, 4, 4, 4, NAN});
    ask_to_restore(folder.root(), "table");
    EXPECT_TRUE(can_press("With NaN 1"));
    choose_rows(0, "Only the 2 NaN rows");
    EXPECT_THAT(restored(), ElementsAre(HasSubstr("| Only the 3 NaN rows | Fits, clears 2 NaN or Inf")));
    EXPECT_THAT(summary(),
                AllOf(HasSubstr("The result is clean."), HasSubstr("3 rows of table come from step 1")));
    press("Restore as step 3");
    EXPECT_THAT(values(folder / "model-3", "table"), ElementsAre(3, 1, 3, 1, 1));
    EXPECT_THAT(values(folder / "model-3", "table/Adagrad"), ElementsAre(4, 2, 4, 2, 2));
}

TEST_F(RestoreRows, ARepairOfNaNRowsOpensReadyEvenForASaveThatIsNotShown) {
    write_table(1, {1, 1}, {2, 2});
    write_table(2, {3, NAN}, {4, 4});
    open(folder / "model-1");
    session.changes().ask_to_restore({folder / "model-2", "model-2"},
                                     {.source = {folder / "model-1", "model-1"},
                                      .targets = {"table"},
                                      .rows = {.kind = RowChoice::Kind::NotFinite}});
    settle();
    EXPECT_TRUE(can_press("With NaN 1"));
    EXPECT_THAT(restored(3), ElementsAre(HasSubstr("| Only the 1 NaN row")));
    press("Restore as step 3");
    EXPECT_THAT(values(folder / "model-3", "table"), ElementsAre(3, 1));
}

TEST_F(RestoreRows, TheSummarySaysWhereNaNRemainsEvenInASlot) {
    write_table(1, {1, 1}, {2, 2});
    write_table(2, {NAN, 3}, {4, NAN});
    ask_to_restore(folder.root(), "table");
    choose_rows(0, "Listed ids…");
    use_list("0");
    EXPECT_THAT(summary(), AllOf(HasSubstr("NaN or Inf remains."), HasSubstr("table/Adagrad")));
    EXPECT_THAT(restored(), ElementsAre(HasSubstr("but slot Adagrad has NaN or Inf")));
}

TEST_F(RestoreRows, OnlyTheChoicesThatApplyAreOffered) {
    ask_to_restore(run.root(), "w");
    tick_variable("global_step");
    EXPECT_THAT(row_choices(0), ElementsAre("All"));
    EXPECT_THAT(row_choices(1), ElementsAre("All", "Listed ids…", "By vocabulary…"));
}

TEST_F(RestoreRows, AListIsCheckedAsItIsTypedAndMayBeAFile) {
    write_table(1, {1, 1, 1, 1}, {2, 2, 2, 2});
    write_table(2, {3, 3, 3, 3}, {4, 4, 4, 4});
    ask_to_restore(folder.root(), "table");
    choose_rows(0, "Listed ids…");
    fill("List", "1, two");
    EXPECT_THAT(label("Status"), HasSubstr("two"));
    EXPECT_FALSE(can_press("Use these"));
    press("List file");
    choose_file(out.write("ids.txt", "0\r\n3\r\n"));
    key(Qt::Key_Return);
    ASSERT_THAT(dialog(), testing::StartsWith("Restore variables in "));
    EXPECT_THAT(restored(3), ElementsAre(HasSubstr("| 2 listed ids")));
    press("Restore as step 3");
    EXPECT_THAT(values(folder / "model-3", "table"), ElementsAre(1, 3, 3, 1));
}

TEST_F(RestoreRows, APartitionedTableAsksWhatItsNumbersAre) {
    const Scratch saved(fixture("saver_run"));
    Bundle whole;
    whole.add("user/table", {10, 4}, packed(counting(40)));
    whole.add("user/table/Adagrad", {10, 4}, packed(counting(40)));
    ask_to_restore(saved.root(), "user/table");
    choose_checkpoint("From", whole.write(folder, "whole") + ".index");
    EXPECT_EQ(find<QComboBox>("Partition strategy").currentText(), "Unknown");  // Advanced has opened.

    choose_rows(0, "Listed ids…");
    fill("List", "3");
    EXPECT_FALSE(can_press("Use these"));
    press("Ids, by mod");
    press("Use these");
    choose("Partition strategy", "By div");
    EXPECT_THAT(summary(), HasSubstr("given for another partition strategy"));
    choose("Partition strategy", "By mod");

    // Id 3 is row 1 of part 1, and so row 6 of the two.
    std::vector<double> expected = values(saved / "model.ckpt-20", "user/table");
    std::iota(expected.begin() + 24, expected.begin() + 28, 12);
    EXPECT_EQ(values(restore_elsewhere("new"), "user/table"), expected);
}

TEST_F(RestoreRows, AKeyedTableTakesListedKeys) {
    write_table_save(folder, "model-10", rows_of({1, 2, 3}, 10), 10);
    write_table_save(folder, "model-20", rows_of({1, 2, 3}, 20), 20);
    write_state(folder, {"model-10", "model-20"});
    age(folder.root());
    ask_to_restore(folder.root(), "emb");
    EXPECT_THAT(rows("Variables to tick"), ElementsAre("emb", "global_step"));
    EXPECT_THAT(row_choices(0), ElementsAre("All", "Listed keys…"));
    choose_rows(0, "Listed keys…");
    use_list("2");
    press("Restore as step 21");
    Rows expected = rows_of({1, 3}, 20);
    expected.merge(rows_of({2}, 10));
    EXPECT_EQ(stored_rows(test::open(folder / "model-21"), "emb", 2), expected);
}

TEST_F(RestoreRows, AVariableWithoutAShapeAsksForItsRowWidth) {
    for (const int pass : {0, 1}) {
        write_pass(folder, "pass-0000" + std::to_string(pass));
    }
    folder.write("pass-00000/w", parameter_file(std::vector<float>(6, 9)));
    age(folder.root());
    ask_to_restore(folder.root(), "w");
    choose_rows(0, "Listed ids…");
    fill("List", "1");
    EXPECT_FALSE(can_press("Use these"));
    fill("Row width", "2");
    press("Use these");
    press("Restore as pass 2");
    EXPECT_THAT(values(folder / "pass-00002", "w"), ElementsAre(0, 1, 9, 9, 4, 5));
}

TEST_F(RestoreRows, OtherVocabulariesAreRefusedAndOneClickFollowsThem) {
    ask_to_restore_words();
    EXPECT_THAT(restored(), ElementsAre(HasSubstr("different vocabularies")));
    EXPECT_FALSE(can_press("Restore"));
    press("By vocabulary");
    EXPECT_THAT(restored(),
                ElementsAre(HasSubstr("| By vocabulary | 2 kept, 2 new, 1 dropped"),
                            AllOf(StartsWith("lm_head.bias"), HasSubstr("Follows the vocabulary"))));
    EXPECT_THAT(summary(), AllOf(HasSubstr("\"x\""), HasSubstr("\"b\"")));
    const std::string result = restore_elsewhere("words.safetensors");
    EXPECT_THAT(values(result, "embed.weight"), ElementsAre(3, 6, 1, 8));
    EXPECT_THAT(values(result, "lm_head.bias"), ElementsAre(30, 60, 10, 80));
}

TEST_F(RestoreRows, TheVocabulariesArePrefilledAndAFollowerCanBeUnticked) {
    ask_to_restore_words();
    choose_rows(0, "By vocabulary…");
    EXPECT_EQ(find<QLineEdit>("Old vocabulary").text().toStdString(), folder / "old/vocab.txt");
    fill("New vocabulary", out.write("short.txt", "a\nc\n"));
    press("Use these");
    EXPECT_THAT(summary(), HasSubstr("it has 2 words"));
    EXPECT_THAT(restored(1), ElementsAre("embed.weight"));

    choose_rows(0, "By vocabulary…");
    fill("New vocabulary", folder / "new/vocab.txt");
    press("Use these");
    tick("What will be restored", "lm_head.bias");
    EXPECT_THAT(restored(1), ElementsAre("embed.weight"));
    const std::string result = restore_elsewhere("words.safetensors");
    EXPECT_THAT(values(result, "embed.weight"), ElementsAre(3, 6, 1, 8));
    EXPECT_THAT(values(result, "lm_head.bias"), ElementsAre(50, 60, 70, 80));
}

TEST_F(RestoreRows, VariablesThatMayFollowTheVocabularyAreAskedAbout) {
    const auto others = [](float first) {
        return std::vector<Floats>{{"one", {2}, {first, first + 1}}, {"two", {2}, {first, first + 1}}};
    };
    const std::string old = write_language_model("old", {"a", "b"}, 1, others(1));
    ask_to_restore(write_language_model("new", {"b", "a"}, 5, others(5)), "embed.weight");
    choose_checkpoint("From", old);
    press("By vocabulary");
    EXPECT_THAT(restored(3).at(0), AllOf(StartsWith("lm_head.bias"), HasSubstr("Undecided")));
    press("Answer…");
    pick("It follows the vocabulary");
    tick_variable("one");
    press("Answer…");
    pick("It is unrelated");
    const std::string result = restore_elsewhere("words.safetensors");
    EXPECT_THAT(values(result, "lm_head.bias"), ElementsAre(20, 10));
    EXPECT_THAT(values(result, "one"), ElementsAre(2, 1));
    EXPECT_THAT(values(result, "two"), ElementsAre(5, 6));
}

TEST_F(RestoreRows, AnotherSourceDoesNotInheritTheOldVocabulary) {
    ask_to_restore_words();
    press("By vocabulary");
    choose_checkpoint("Take all from", write_language_model("other", {"b", "a", "c"}, 1));
    EXPECT_FALSE(can_press("Restore"));
    press("Choose the vocabularies…");
    press("Use these");
    EXPECT_THAT(values(restore_elsewhere("words.safetensors"), "embed.weight"), ElementsAre(3, 6, 2, 8));
}

TEST_F(RestoreRows, TheTwoTensorsOfALoraLayerGoTogetherAndWhole) {
    for (const int step : {1, 2}) {
        const auto value = static_cast<float>(step);
        folder.write("step_" + std::to_string(step) + ".safetensors",
                     pt::safetensors({{"k.lora_A.weight", {1, 2}, {value, value}},
                                      {"k.lora_B.weight", {2, 1}, {value, value}},
                                      {"q.lora_A.weight", {1, 2}, {value, value}},
                                      {"q.lora_B.weight", {2, 1}, {value, value}}}));
    }
    age(folder.root());
    ask_to_restore(folder.root(), "q.lora_A.weight");
    EXPECT_THAT(restored(1), ElementsAre("q.lora_A.weight", "q.lora_B.weight"));
    EXPECT_THAT(row_choices(0), ElementsAre("All"));
    tick_variable("lora_B");
    click_cell(3, 0);
    key(Qt::Key_Delete);
    EXPECT_THAT(restored(1), ElementsAre("k.lora_A.weight", "k.lora_B.weight"));
    press("Restore as step 3");
    EXPECT_THAT(values(folder / "step_3.safetensors", "k.lora_A.weight"), Each(1));
    EXPECT_THAT(values(folder / "step_3.safetensors", "q.lora_B.weight"), Each(2));
}

}  // namespace
}  // namespace ckptscope::test
