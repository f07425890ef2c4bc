#include <filesystem>

#include "tests/ui/compare_fixture.h"

namespace ckptscope::test {
namespace {

class DefaultPair : public ComparedModels {
protected:
    static Model at(float value) { return with({ones("w", {2})}, "w", value); }

    void write_run(const std::string& name, int first) const {
        for (int step = first; step < first + 3; ++step) {
            write(step, at(static_cast<float>(step)), name);
        }
    }

    void write_epochs(std::initializer_list<float> values) const {
        for (int epoch = 1; const float value : values) {
            folder.write(fmt::format("epoch_{}.pt", epoch++), pt::torch_dict(at(value)));
        }
    }

    std::string path_of_a() { return find<ui::SaveChooser>("Save A").current().path; }
};

TEST_F(DefaultPair, StartsAnewInAnotherRunUnlessBothWereChosen) {
    write_run("first", 1);
    write_run("second", 11);
    open(folder / "first");
    go_to_tab("Compare");
    choose_save("Save A", "checkpoint-1");
    ASSERT_EQ(side("Save A"), "checkpoint-1");
    open(folder / "second");
    EXPECT_EQ(side("Save A"), "checkpoint-12");

    choose_save("Save A", "first checkpoint-2");
    session.step_through_saves(-1);
    settle();
    EXPECT_EQ(side("Save A"), "checkpoint-2");

    choose_save("Save A", "checkpoint-11");
    choose_save("Save B", "first checkpoint-3");
    EXPECT_EQ(side("Save A"), "checkpoint-11");
    EXPECT_EQ(side("Save B"), "checkpoint-3");
}

TEST_F(DefaultPair, KeepsABaseForOneFineTuneAfterAnother) {
    const std::string base = folder.write("base/model.safetensors", pt::safetensors(at(1)));
    open(base);
    open(folder.write("tuned/model.safetensors", pt::safetensors(at(2))));
    go_to_tab("Compare");
    EXPECT_EQ(path_of_a(), base);
    choose_save("Save A", "base");
    open(folder.write("again/model.safetensors", pt::safetensors(at(3))));
    EXPECT_EQ(path_of_a(), base);
}

TEST_F(DefaultPair, PassesOverTheTwinOfLightningsLast) {
    pt::write_lightning_run(folder);
    open(folder.root());
    go_to_tab("Compare");
    EXPECT_EQ(side("Save B"), "last.ckpt");
    EXPECT_EQ(side("Save A"), "epoch=0-step=2.ckpt");
}

TEST_F(DefaultPair, PassesOverCopiesThatStoreNoStep) {
    write_epochs({1, 2, 3});
    folder.write("best.pt", pt::torch_dict(at(1)));
    std::filesystem::create_symlink("epoch_3.pt", folder / "latest.pt");
    folder.write("final.pt", pt::torch_dict(at(3)));
    open(folder.root());
    go_to_tab("Compare");
    for (const char* copy : {"latest.pt", "best.pt", "final.pt", "epoch_3.pt"}) {
        open(folder / copy);
        EXPECT_EQ(side("Save A"), "epoch_2.pt") << copy;
    }
    open(folder / "latest.pt");
    choose_save("Save A", "epoch_3");
    EXPECT_EQ(side("Save A"), "epoch_3.pt");
}

TEST_F(DefaultPair, ShowsThatTrainingHasStalled) {
    write_epochs({1, 2, 2});
    folder.write("latest.pt", pt::torch_dict(at(2)));
    open(folder / "latest.pt");
    go_to_tab("Compare");
    EXPECT_EQ(side("Save A"), "epoch_2.pt");
    open(folder / "epoch_3.pt");
    EXPECT_EQ(side("Save A"), "epoch_2.pt");
}

}  // namespace
}  // namespace ckptscope::test
