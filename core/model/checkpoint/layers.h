#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

enum class GroupBy : std::uint8_t { Layer, Module };

/// Weights that are shown and totalled together.
struct WeightGroup {
    /// The id in scripted output: "model.layers.13", "mlp.down_proj", "lm_head".
    std::string name;
    /// Example: "Layer 13"
    std::string title;
    /// They index the names that `Layers` was given, and are in natural order.
    std::vector<std::size_t> members;
    /// It lies outside the numbered layers, as the embeddings and the head do.
    bool is_outside = false;
};

/// A model's layers, modules and experts, found from the numbers in its weights' names.
class Layers {
public:
    /// The examples are for `model.layers.13.mlp.experts.2.w1.weight`.
    struct Placement {
        /// "model.layers.". Empty outside the layers.
        std::string stack;
        /// "13", or "1.0" for a ResNet's `layer1.0`.
        std::string number;
        /// "mlp.experts.*.w1". Outside the layers, the name without its ending: "lm_head".
        std::string module;
        /// "mlp.experts.2.w1.weight". Outside the layers, the whole name.
        std::string name_in_layer;
        std::optional<std::uint64_t> expert;

        bool is_in_a_layer() const { return !number.empty(); }
        std::string layer() const { return stack + number; }
    };

    /// Takes the display names of the weights, without optimizer slots.
    explicit Layers(const std::vector<std::string>& names);

    const Placement& operator[](std::size_t weight) const { return placements_.at(weight); }
    std::size_t size() const { return placements_.size(); }

    /// Every weight is in one group. Embeddings come first, then the layers or their modules, then the rest.
    std::vector<WeightGroup> groups(GroupBy by) const;
    /// The layers that hold these weights, as in "layers 2 and 13–15". Empty if a weight is in none.
    std::string text_of(std::span<const std::size_t> weights) const;

private:
    std::string title_of(const Placement& place) const;

    std::vector<Placement> placements_;
    bool has_one_stack_ = true;
    /// The length of the scopes that all stacks start with, such as "model.".
    std::size_t shared_scopes_ = 0;
};

/// Groups the float parameters among `variables`. The groups' members index `checkpoint.variables`.
std::vector<WeightGroup> group_weights_by(GroupBy by, const Checkpoint& checkpoint,
                                          const std::vector<std::size_t>& variables);

}  // namespace ckptscope
