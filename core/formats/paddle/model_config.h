#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/io/storage.h"
#include "core/model/tensor/box.h"

namespace ckptscope::paddle {

struct ParameterConfig {
    std::string name;
    std::uint64_t size = 0;
    /// Empty where the config gives none, as for convolution weights.
    Shape dims;
    bool is_sparse = false;
    /// For a sparse parameter: compressed by row (CSR) and not by column (CSC).
    bool by_row = false;
    /// Its rows may live in parameter-server files.
    bool is_remote = false;
};

/// A dumped ModelConfig, the only place where Paddle records shapes. The trainer never saves one.
struct ModelConfig {
    FilePtr file;
    bool is_text = false;
    /// Listed in the config's order.
    std::vector<ParameterConfig> parameters;
};

/// The first dump with a parameter in the pass's folder, or else in the folder above it. A text that names
/// parameters and does not parse gives a warning.
std::optional<ModelConfig> find_model_config(const Storage& storage, const std::string& pass_folder,
                                             Findings& findings);

/// A text dump that has these parameters and nothing else.
std::string model_config_text(const std::vector<ParameterConfig>& parameters);

}  // namespace ckptscope::paddle
