#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/formats/keras/hdf5.h"
#include "core/model/checkpoint/checkpoint.h"

// What the datasets of a Keras file are: which layer's weights, and which weight's optimizer slots.
namespace ckptscope::keras {

/// Keras 3 stores variables by position, as in `layers/dense_1/vars/0`. `config` is null for weights alone.
void assign_roles(Checkpoint& checkpoint, const hdf5::Object& root, const nlohmann::json& config);

/// A legacy file names each slot after its weight.
void assign_legacy_roles(Checkpoint& checkpoint);

/// `dense` for `dense_2`, which is the third Dense layer of its list, or the third that a program has made.
std::string without_number(std::string key);

/// A layer's trainable weights. An optimizer takes the layer's own first, and then one sublayer after
/// another.
struct Layer {
    std::string name;
    /// Numbers index `Checkpoint::variables`.
    std::vector<std::size_t> weights;
    /// Each list is in order. The file does not say how the lists interleave.
    std::vector<std::vector<Layer>> sublayers;
};

/// The `vars` of an optimizer.
struct OptimizerVariables {
    /// Its path: "optimizer".
    std::string path;
    /// Its name or class, in lower case: "adamw".
    std::string kind;
    std::vector<std::size_t> variables;
    /// Its settings, or JSON's null.
    const nlohmann::json* config = nullptr;
};

/// Gives each slot to its weight where the order is certain, and pools the others.
void group_slots(Checkpoint& checkpoint, const std::vector<OptimizerVariables>& optimizers, Layer model);

}  // namespace ckptscope::keras
