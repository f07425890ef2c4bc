#pragma once

#include <map>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/edit/new_file.h"

namespace ckptscope::pytorch {

inline constexpr FormatInfo kSafetensorsInfo{.id = "safetensors",
                                             .title = "safetensors",
                                             .scope_separator = '.',
                                             .framework = "PyTorch",
                                             .has_state_dicts = true,
                                             .is_shardable = true};

/// One file of the safetensors format: a JSON header, and the tensors end to end.
struct SafetensorsFile {
    using Metadata = std::map<std::string, std::string>;

    /// In a truncated file, they may reach past the end.
    std::vector<Variable> variables;
    Metadata metadata;
    Findings findings;

    /// Throws if the header is unusable.
    static SafetensorsFile read(const FilePtr& file);
};

bool is_safetensors_file(const FilePtr& file);

/// Throws for a variable that the format cannot hold.
NewFile safetensors_of(std::vector<Variable> variables, SafetensorsFile::Metadata metadata);

}  // namespace ckptscope::pytorch
