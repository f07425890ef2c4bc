#include <QAbstractButton>

#include "tests/support/quantized_files.h"
#include "tests/ui/compare_fixture.h"

namespace ckptscope::test {
namespace {

class CompareAdapter : public ComparedModels {
protected:
    /// The adapter adds 0.5 to each value of the base's `module`.
    void compare_with_adapter(const std::string& module) {
        folder.write("base/model.safetensors",
                     pt::safetensors({ones("proj.weight", {4, 4}), ones("head.weight", {4, 4})}));
        folder.write("lora/adapter_config.json", R"({"peft_type": "LORA", "r": 2, "lora_alpha": 0.5})");
        const std::string stem = "base_model.model." + module;
        folder.write(
            "lora/adapter_model.safetensors",
            pt::safetensors({ones(stem + ".lora_A.weight", {2, 4}), ones(stem + ".lora_B.weight", {4, 2})}));
        open(folder / "base");
        open(folder / "lora");
        go_to_tab("Compare");
    }

    bool offers_to_restore() {
        return std::ranges::any_of(window.findChildren<QAbstractButton*>(),
                                   [](const QAbstractButton* button) {
                                       return button->isVisible() && button->text().contains("from A");
                                   });
    }
};

TEST_F(CompareAdapter, ItIsShownMergedOnEitherSideAndRestoresNothing) {
    compare_with_adapter("proj");
    EXPECT_EQ(label("Adapter"), "B is a LoRA adapter, and is shown merged into A.");
    EXPECT_THAT(rows("Differences", 4), testing::Contains("proj.weight | 4 × 4 | Changed | 50.0%"));
    press("Heat map");
    EXPECT_EQ(rows("Rows that moved most", 3).front(), "0 |  | 1");
    EXPECT_FALSE(offers_to_restore());

    open(folder / "base");
    EXPECT_EQ(label("Adapter"), "A is a LoRA adapter, and is shown merged into B.");
    EXPECT_FALSE(offers_to_restore());
}

TEST_F(CompareAdapter, AGgufIsNotTakenForOne) {
    folder.write("base/model.safetensors", pt::safetensors({ones("model.norm.weight", {2})}));
    folder.write("m.gguf", gg::file({}, {gg::floats("output_norm.weight", {2}, {1, 2})}));
    open(folder / "base");
    open(folder / "m.gguf");
    go_to_tab("Compare");
    EXPECT_EQ(label("Adapter"), "B is converted, and is shown with its rows in the order of A.");
    EXPECT_FALSE(offers_to_restore());
}

TEST_F(CompareAdapter, OneThatCannotBeMergedSaysWhy) {
    compare_with_adapter("elsewhere");
    EXPECT_THAT(find("Differences").accessibleDescription().toStdString(), testing::HasSubstr("elsewhere"));
}

}  // namespace
}  // namespace ckptscope::test
