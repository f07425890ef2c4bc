#pragma once

#include "core/model/checkpoint/renames.h"
#include "core/model/checkpoint/tied_weights.h"

namespace ckptscope {

/// A tensor of a LoRA adapter, as its name describes it.
struct LoraName {
    enum class Kind : std::uint8_t { A, B, EmbeddingA, EmbeddingB, Bias, Magnitude };

    /// The layer that it adapts, with any prefix: "base_model.model.h.0.attn".
    std::string module;
    /// The adapter's name, which only a whole model's state dict has: "default".
    std::string adapter;
    Kind kind = Kind::A;

    static std::optional<LoraName> parse(std::string_view name);
};

/// Takes PEFT's name for the adapter out of the name of a whole model's variable, as PEFT does when it saves
/// the adapter. It applies to no other variable.
const Rename& without_adapter_name();

/// For each tensor of a LoRA layer, all the tensors of that layer. Numbers index `Checkpoint::variables`.
Ties lora_layers_in(const Checkpoint& checkpoint);

}  // namespace ckptscope
