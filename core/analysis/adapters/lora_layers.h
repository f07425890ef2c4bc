#pragma once

#include "core/analysis/adapters/lora_config.h"
#include "core/model/checkpoint/lora_names.h"

namespace ckptscope {

/// The layers that a LoRA adapter adapts, and where the base has them.
class LoraLayers {
public:
    using Layer = std::map<LoraName::Kind, const Variable*>;

    /// All three must outlive it. Throws if the adapter has a tensor of an unknown kind.
    LoraLayers(const Checkpoint& base, const Checkpoint& adapter, const LoraConfig& config);

    /// By the module's name in the adapter, without PEFT's prefix.
    const std::map<std::string, Layer>& all() const { return layers_; }
    /// The base's variable for such a name. Null if there is none.
    const Variable* in_base(const std::string& name) const;
    /// A and B as matrices. A convolution's have further axes, like its weight.
    std::pair<Variable, Variable> factors_of(const std::string& module) const;
    /// Whether a square weight is stored as [in, out]. The config says so only for the last layer.
    bool is_square_transposed(const std::string& module) const;

private:
    void choose_prefix();

    const Checkpoint* base_;
    const Checkpoint* adapter_;
    const LoraConfig* config_;
    std::map<std::string, Layer> layers_;
    /// A prefix of the adapter's names, and what the base has in its place.
    std::pair<std::string, std::string> prefix_;
};

}  // namespace ckptscope
