#include <fmt/format.h>

#include "tests/support/mindspore.h"
#include "tests/support/paddle_files.h"
#include "tests/ui/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::SizeIs;

/// A format that the window has no code for.
struct Kind {
    std::string_view title;
    /// Adds a save whose `w` is {step, 1, 2, 3} and whose `b` is {step, 7}.
    void (*write)(const Scratch& folder, int step);
    std::string_view new_name;
    bool is_replaceable = true;
};

std::vector<Floats> weights_at(int step) {
    const auto value = static_cast<float>(step);
    return {{"b", {2}, {value, 7}}, {"w", {2, 2}, {value, 1, 2, 3}}};
}

void write_mindspore(const Scratch& folder, int step) {
    const std::vector<Floats> weights = weights_at(step);
    folder.write(fmt::format("net-1_{}.ckpt", step),
                 ms::floats("b", {2}, weights[0].values) + ms::floats("w", {2, 2}, weights[1].values));
}

void write_tar(const Scratch& folder, int step) {
    folder.write(fmt::format("params_pass_{}.tar.gz", step), gzipped(v2_tar(weights_at(step))));
}

void write_pickle(const Scratch& folder, int step) {
    folder.write(fmt::format("epoch_{}.pdparams", step), state_dict(weights_at(step)));
}

void write_fluid(const Scratch& folder, int step) {
    for (const Floats& weight : weights_at(step)) {
        folder.write(fmt::format("epoch_{}/{}", step, weight.name), fluid_tensor(weight));
    }
}

// NOLINTNEXTLINE(misc-multiple-inheritance): how googletest gives a fixture parameters
class EachFormat : public ChangeWindowTest, public testing::WithParamInterface<Kind> {
protected:
    void SetUp() override {
        GetParam().write(folder, 1);
        GetParam().write(folder, 2);
        age(folder.root());
        before = tree_of(folder.root());
        open(folder.root());
    }

    const std::string& open_path() const { return session.document()->checkpoint.path; }

    Scratch folder;
};

TEST_P(EachFormat, TwoSavesAreCompared) {
    go_to_tab("Compare");
    EXPECT_THAT(rows("Differences", 3), Contains("w | 2 × 2 | Changed"));
}

TEST_P(EachFormat, ASaveIsWrittenElsewhere) {
    press("Save as…");
    fill("Path", out / std::string(GetParam().new_name));
    press("Write " + QString::fromStdString(std::string(GetParam().new_name)));
    press("Open it");
    EXPECT_TRUE(open_path().starts_with(out.root()));
    EXPECT_THAT(values(open_path(), "w"), ElementsAre(2, 1, 2, 3));
    EXPECT_THAT(values(open_path(), "b"), ElementsAre(2, 7));
    EXPECT_EQ(tree_of(folder.root()), before);
}

TEST_P(EachFormat, AVariableIsRestored) {
    click_row("Variables", "w");
    press("Restore…");
    if (GetParam().is_replaceable) {
        choose("Save as", "Replace it in place");
        press("Restore in place");
    } else {
        choose("Save as", "New checkpoint elsewhere");
        fill("Path", out / std::string(GetParam().new_name));
        press("Restore as " + QString::fromStdString(std::string(GetParam().new_name)));
        press("Open it");
    }
    EXPECT_THAT(values(open_path(), "w"), ElementsAre(1, 1, 2, 3));
    EXPECT_THAT(values(open_path(), "b"), ElementsAre(2, 7));
    if (GetParam().is_replaceable) {
        undo_from_the_banner();
    }
    EXPECT_EQ(tree_of(folder.root()), before);
}

TEST_P(EachFormat, ASaveIsDeletedAndComesBack) {
    press("Delete…");
    press("Move to trash");
    EXPECT_THAT(saves(), SizeIs(1));
    EXPECT_THAT(values(open_path(), "b"), ElementsAre(1, 7));
    undo_from_the_banner();
    EXPECT_EQ(tree_of(folder.root()), before);
}

INSTANTIATE_TEST_SUITE_P(Formats, EachFormat,
                         testing::Values(Kind{"MindSpore", write_mindspore, "new.ckpt"},
                                         Kind{"Ranks", ms::write_ranks, "new.ckpt", false},
                                         Kind{"Tars", write_tar, "new.tar.gz"},
                                         Kind{"Pickles", write_pickle, "new.pdparams"},
                                         Kind{"Fluid", write_fluid, "new"}),
                         [](const auto& each) { return std::string(each.param.title); });

using AcrossFormats = ChangeWindowTest;

TEST_F(AcrossFormats, AMeanIsWrittenAsHalvesInAnotherFormat) {
    open(run.root());
    press("Save as…");
    fill("Path", out / "mean.safetensors");
    auto& format = find<QComboBox>("Format");
    format.setCurrentIndex(format.findText("safetensors", Qt::MatchContains));
    find<QComboBox>("Floats").setCurrentText("float16");
    press("Advanced");
    find<QPushButton>("Average with").menu()->actions().back()->trigger();
    settle();
    EXPECT_EQ(find<QPushButton>("Average with").text(), "Mean of 2 saves");
    press("Write mean.safetensors");
    const Checkpoint mean = test::open(out / "mean.safetensors");
    EXPECT_EQ(variable(mean, "w").dtype, DType::Float16);
    EXPECT_THAT(numbers(variable(mean, "w")), ElementsAre(20, 1));
}

TEST_F(AcrossFormats, APassIsComparedWithATar) {
    const Scratch passes;
    write_paddle_run(passes);
    out.write("params.tar", v2_tar({{"b", {1}, {2}}, {"w", {2}, {5, 5}}}));
    open(passes.root());
    open(out / "params.tar");
    go_to_tab("Compare");
    EXPECT_THAT(rows("Differences", 3), ElementsAre("w | 2 | Changed"));
}

}  // namespace
}  // namespace ckptscope::test
