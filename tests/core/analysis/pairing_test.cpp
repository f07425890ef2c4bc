#include "core/model/checkpoint/pairing.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class PairingByName : public testing::Test {
protected:
    /// A Keras model with one kernel for each of these layers, whose keys are `key` with the position in it.
    Checkpoint keras_model(std::string_view key, const std::vector<std::string>& layers) {
        Bundle bundle;
        tensorflow::wire::ObjectGraph graph;
        for (std::size_t index = 0; index < layers.size(); ++index) {
            tensorflow::wire::ObjectGraph::Attribute& attribute = *graph.add_nodes()->add_attributes();
            attribute.set_checkpoint_key(fmt::format(fmt::runtime(key), index) +
                                         "/.ATTRIBUTES/VARIABLE_VALUE");
            attribute.set_full_name(layers[index] + "/kernel");
            bundle.add(attribute.checkpoint_key(), {1}, packed(counting(1)));
        }
        bundle.add_string("_CHECKPOINTABLE_OBJECT_GRAPH", graph.SerializeAsString());
        return open(bundle.write(folder_, std::to_string(++written_)));
    }

    static std::vector<std::string> layer_pairs(const Checkpoint& a, const Checkpoint& b,
                                                const std::vector<Rename>& rules = {}) {
        const auto layer = [](const Checkpoint& side, std::optional<std::size_t> index) {
            const std::string name = index ? side.variables[*index].display_name() : "";
            return name.substr(0, name.find('/'));
        };
        std::vector<std::string> pairs;
        for (const Pairing& pairing : pair_variables(a, b, rules)) {
            if (pairing.a != a.manifest) {
                pairs.push_back(layer(a, pairing.a) + "=" + layer(b, pairing.b));
            }
        }
        return pairs;
    }

    /// All variables have one shape.
    static std::vector<std::string> hints(const std::set<std::string>& in_a,
                                          const std::set<std::string>& in_b) {
        const auto holding = [](const std::set<std::string>& stored) {
            Checkpoint checkpoint;
            for (const std::string& name : stored) {
                checkpoint.variables.push_back({.name = name, .dtype = DType::Float32, .shape = {2}});
            }
            return checkpoint;
        };
        const Checkpoint a = holding(in_a);
        const Checkpoint b = holding(in_b);
        std::vector<std::string> texts;
        for (const RenameSuggestion& each : suggest_renames(a, b, pair_variables(a, b, {}))) {
            texts.push_back(each.rule.text());
        }
        return texts;
    }

private:
    Scratch folder_;
    int written_ = 0;
};

TEST_F(PairingByName, KerasWeightsGoByTheirLayersAndNotByPosition) {
    for (const char* key : {"model/_operations/{}/_kernel", "layer_with_weights-{}/kernel"}) {
        const Checkpoint a = keras_model(key, {"user", "item"});
        EXPECT_THAT(layer_pairs(a, keras_model(key, {"item", "user"})),
                    UnorderedElementsAre("user=user", "item=item"));
        const Checkpoint other = keras_model(key, {"item", "shop"});
        EXPECT_THAT(layer_pairs(a, other), UnorderedElementsAre("user=", "item=item", "=shop"));
        EXPECT_THAT(suggest_renames(a, other, pair_variables(a, other, {})), IsEmpty());
        EXPECT_THAT(layer_pairs(a, other, {Rename("user", "shop")}),
                    UnorderedElementsAre("user=shop", "item=item"));
        EXPECT_THAT(
            layer_pairs(keras_model(key, {"dense", "dense_1"}), keras_model(key, {"dense_2", "dense_3"})),
            ElementsAre("dense=dense_2", "dense_1=dense_3"));
    }
}

TEST_F(PairingByName, TwinBranchesEachGetTheirOwnHint) {
    EXPECT_THAT(hints({"a.module.fc.w", "b.module.fc.w"}, {"a.fc.w", "b.fc.w"}),
                ElementsAre("a.module.=a.", "b.module.=b."));
    EXPECT_THAT(hints({"x/cell/w", "y/cell/w"}, {"x/rnn/cell/w", "y/rnn/cell/w"}),
                ElementsAre("x/=x/rnn/", "y/=y/rnn/"));
    EXPECT_THAT(hints({"ln.gamma", "ln.w"}, {"ln.scale", "ln.w"}), ElementsAre("ln.gamma=ln.scale"));
}

TEST_F(PairingByName, NoHintLeadsIntoAnotherBranchLayerOrModule) {
    EXPECT_THAT(hints({"a.fc.w", "b.fc.w"}, {"fc.w"}), IsEmpty());
    EXPECT_THAT(hints({"a.fc.w", "b.fc.w"}, {"c.fc.w", "d.fc.w"}), IsEmpty());
    EXPECT_THAT(hints({"student.fc.w"}, {"teacher.fc.w"}), IsEmpty());
    EXPECT_THAT(hints({"layers.3.w"}, {"layers.4.w"}), IsEmpty());
    EXPECT_THAT(hints({"dense_1/w"}, {"dense_2/w"}), IsEmpty());
    EXPECT_THAT(hints({"attn.q_proj.lora"}, {"attn.v_proj.lora"}), IsEmpty());
    EXPECT_THAT(hints({"a.head.w", "a.w", "b.w"}, {"b.head.w", "a.w", "b.w"}), IsEmpty());
    EXPECT_THAT(hints({"net.attn.norm.w", "net.attn.w"}, {"net.norm.w", "net.attn.w"}), IsEmpty());
}

}  // namespace
}  // namespace ckptscope::test
