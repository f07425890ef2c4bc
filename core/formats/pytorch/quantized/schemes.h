#pragma once

#include <nlohmann/json_fwd.hpp>

#include <array>

#include "core/io/storage.h"
#include "core/model/checkpoint/decoded_weights.h"

// The ways in which libraries spread a quantized weight over several tensors.
namespace ckptscope::pytorch {

/// One tensor of a checkpoint, as a candidate for holding a quantized weight's values.
struct Candidate {
    const Checkpoint* checkpoint;
    const Variable* tensor;
    /// The model's `quantization_config`. It is null if there is none.
    const nlohmann::json* config;

    /// Null if there is no such tensor, or if it cannot be read from any position.
    const Variable* find(const std::string& name) const;
    /// A setting as lower-case text. Empty if it is absent.
    std::string setting(const std::string& key) const;
    /// For a weight that is quantized in a way that cannot be decoded. `why` is a phrase for a message.
    Error undecodable(std::string why) const;
};

// Each returns nothing if the candidate is not of its kind, and throws if it is and cannot be decoded.

/// FP8, or the integers of compressed-tensors, with one scale for each tensor, row or block.
std::optional<Variable> scaled_weight(const Candidate& candidate);
std::optional<Variable> mxfp4_weight(const Candidate& candidate);
/// GPTQ and AWQ, which use the same names.
std::optional<Variable> grouped_weight(const Candidate& candidate);
/// NF4 and FP4.
std::optional<Variable> bitsandbytes_weight(const Candidate& candidate);

/// How the model in this folder is quantized. Null if nothing says so. Throws if a config is damaged.
nlohmann::json quantization_config_in(const Storage& storage, const std::string& folder);
/// Whether a library reads a file of this name to learn how a model is quantized, and for nothing else.
bool is_quantization_config(std::string_view name);
/// The keys under which `config.json` says that.
inline constexpr std::array<std::string_view, 2> kQuantizationKeys = {"quantization_config",
                                                                      "compression_config"};

}  // namespace ckptscope::pytorch
