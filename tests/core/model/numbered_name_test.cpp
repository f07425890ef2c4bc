#include "core/model/run/numbered_name.h"

#include <gmock/gmock.h>

namespace ckptscope::test {
namespace {

using NameList = std::vector<std::string>;

TEST(NumberedName, NamesOfOneTrainingShareAPatternAndRise) {
    const std::vector<NameList> trainings = {
        {"model.ckpt-9", "model.ckpt-10"},
        {"cp-0005.ckpt", "cp-0010.ckpt"},
        {"ep9_acc_0.91.pt", "ep10_acc_0.88.pt", "ep11_acc_0.7.pt"},
        {"ep9_acc_91.pt", "ep10_acc_88.pt"},
        {"weights.09-0.52.ckpt", "weights.10-0.31.ckpt"},
        {"epoch=9-val_loss=0.5.ckpt", "epoch=10-val_loss=nan.ckpt", "epoch=11-val_loss=-1.25.ckpt"},
        {"val_loss=0.50-epoch=9.ckpt", "val_loss=0.25-epoch=10.ckpt"},
        {"net-1_900.ckpt", "net-2_100.ckpt", "net-2_900.ckpt"},
        {"vocoder_1_500.tar", "vocoder_2_1000.tar", "vocoder_2_1500.tar"},
        {"model_2025-12-31.pt", "model_2026-01-01.pt"},
        {"run_20251231-235959.pt", "run_20260101-000001.pt"},
        {"resnet50_seed1_epoch9.pth", "resnet50_seed1_epoch10.pth"},
        {"rl_model_9000_steps.zip", "rl_model_10000_steps.zip"},
        {"iter_0000900", "iter_0001000"},
        {"ep0-ba900-rank0.pt", "ep1-ba1000-rank0.pt"},
    };
    for (const NameList& texts : trainings) {
        const std::vector<NumberedName> all = NumberedName::of_all(texts);
        for (std::size_t index = 1; index < all.size(); ++index) {
            EXPECT_EQ(all[index].pattern(), all[0].pattern()) << texts[index];
            EXPECT_LT(all[index - 1].order(), all[index].order()) << texts[index];
        }
    }
}

TEST(NumberedName, AModelAFoldASeedOrASettingTellsTrainingsApart) {
    const std::vector<NameList> folders = {
        {"resnet50-100", "resnet50-200", "resnet101-100", "resnet101-200"},
        {"resnet_50-100", "resnet_50-200", "resnet_101-100", "resnet_101-200"},
        {"llama-7b-step5", "llama-13b-step9"},
        {"fold0-epoch=3-step=40.ckpt", "fold1-epoch=5-step=60.ckpt"},
        {"epoch_3_seed_1.pt", "epoch_4_seed_2.pt"},
        {"model_1_100.pt", "model_1_200.pt", "model_2_100.pt", "model_2_200.pt"},
        {"lr0.001_epoch3.pt", "lr0.01_epoch4.pt"},
        {"step_9.pt", "step_9_ema.pt"},
    };
    for (const NameList& texts : folders) {
        const std::vector<NumberedName> all = NumberedName::of_all(texts);
        EXPECT_NE(all.front().pattern(), all.back().pattern()) << texts[0];
    }
}

TEST(NumberedName, SomeNumbersGiveNoOrder) {
    for (const char* text : {"resnet50.pt", "fold_2", "model-00001-of-00002.bin", "best_acc_0.9.pt",
                             "last-v1.ckpt", "model-99999999999999999999999.pt"}) {
        EXPECT_FALSE(NumberedName(text).is_ordered()) << text;
    }
}

TEST(NumberedName, ALaterNameKeepsItsPadding) {
    EXPECT_EQ(NumberedName("cp-0005.ckpt").with_count(12, {}), "cp-0012.ckpt");
    EXPECT_EQ(NumberedName("resnet50_epoch_9.pt").with_count(10, {}), "resnet50_epoch_10.pt");
    EXPECT_EQ(NumberedName("checkpoint-30").padded(), "checkpoint-030");
}

}  // namespace
}  // namespace ckptscope::test
