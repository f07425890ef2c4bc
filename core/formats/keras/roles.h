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

/// The trainable weights of one layer, in their order. Numbers index `Checkpoint::variables`.
using LayerWeights = std::vector<std::size_t>;
/// Layers whose order in the model is known. The file does not say how two such sequences interleave.
using LayerSequence = std::vector<LayerWeights>;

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
void group_slots(Checkpoint& checkpoint, const std::vector<OptimizerVariables>& optimizers,
                 const std::vector<LayerSequence>& sequences);

}  // namespace ckptscope::keras
