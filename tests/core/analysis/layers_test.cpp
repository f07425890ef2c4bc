#include "core/model/checkpoint/layers.h"

#include <gmock/gmock.h>

namespace ckptscope::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> group_titles(GroupBy by, const std::vector<std::string>& names) {
    std::vector<std::string> titles;
    std::ranges::transform(Layers(names).groups(by), std::back_inserter(titles), &WeightGroup::title);
    return titles;
}

TEST(Layers, ATransformerHasLayersModulesAndExperts) {
    const std::vector<std::string> names = {"lm_head.weight",
                                            "model.embed_tokens.weight",
                                            "model.layers.10.moe.experts.3.w1.weight",
                                            "model.layers.2.moe.experts.0.w1.weight",
                                            "model.layers.2.moe.experts.1.w2.weight",
                                            "model.layers.2.q_proj.bias"};
    EXPECT_THAT(group_titles(GroupBy::Layer, names),
                ElementsAre("model.embed_tokens", "Layer 2", "Layer 10", "lm_head"));
    EXPECT_THAT(group_titles(GroupBy::Module, names), ElementsAre("model.embed_tokens", "moe.experts.*.w1",
                                                                  "moe.experts.*.w2", "q_proj", "lm_head"));
    EXPECT_EQ(Layers(names)[2].expert, 3);
}

TEST(Layers, EachFrameworksNumbersAreFound) {
    const auto layers = [](const std::vector<std::string>& names) {
        return group_titles(GroupBy::Layer, names);
    };
    EXPECT_THAT(layers({"conv2d_1/kernel", "conv2d_1/bias", "conv2d_2/kernel"}),
                ElementsAre("Layer 1", "Layer 2"));
    EXPECT_THAT(layers({"___fc_layer_0__.w0", "___fc_layer_0__.wbias", "___fc_layer_1__.w0"}),
                ElementsAre("Layer 0", "Layer 1"));
    EXPECT_THAT(layers({"conv1.weight", "layer1.0.conv1.weight", "layer1.0.conv2.weight",
                        "layer1.1.conv1.weight", "layer2.0.conv1.weight"}),
                ElementsAre("Layer 1.0", "Layer 1.1", "Layer 2.0", "conv1"));
    EXPECT_THAT(
        layers({"rnn.weight_hh_l0", "rnn.weight_hh_l1", "rnn.bias_ih_l0_reverse", "rnn.bias_ih_l1_reverse"}),
        ElementsAre("Layer 0", "Layer 1"));
    EXPECT_THAT(layers({"0.bert.layer.0.w", "0.bert.layer.1.w"}), ElementsAre("Layer 0", "Layer 1"));
    EXPECT_THAT(layers({"t5.decoder.block.0.w", "t5.decoder.block.1.w", "t5.encoder.block.0.w",
                        "t5.encoder.block.1.w"}),
                ElementsAre("decoder.block.0", "decoder.block.1", "encoder.block.0", "encoder.block.1"));
    EXPECT_THAT(layers({"emb/part_0", "emb/part_1", "", "7"}), testing::SizeIs(4));
}

TEST(Layers, NeighbouringLayersAreNamedAsARange) {
    const Layers layers({"h.2.w", "h.13.w", "h.14.w", "h.15.w", "head"});
    EXPECT_EQ(layers.text_of(std::vector<std::size_t>{3, 0, 1, 2}), "layers 2 and 13–15");
    EXPECT_EQ(layers.text_of(std::vector<std::size_t>{1}), "layer 13");
    EXPECT_EQ(layers.text_of(std::vector<std::size_t>{1, 4}), "");
}

}  // namespace
}  // namespace ckptscope::test
