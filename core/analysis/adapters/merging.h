#pragma once

#include <map>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Whether the checkpoint is a PEFT adapter of any kind, and so only a change to another model.
bool is_an_adapter(const Checkpoint& checkpoint);

/// What merging a LoRA adapter into its base gives.
struct Merge {
    /// The variables that change or are added, by their names in the base.
    std::map<std::string, Variable> variables;
    /// How many weights get a sum. The other variables are replaced.
    std::size_t sums = 0;
    /// The variables can be compared, but a model that is written with them would not load, or would not
    /// compute what the adapter was trained to.
    std::optional<Error> obstacle;
    std::string config_text;
    std::string base_model;
};

/// Reads only configs. Throws, naming the cause, for a kind of adapter that cannot be merged and for one that
/// does not fit this base. Both are the main parts of their saves.
Merge merge_of(const Checkpoint& base, const Checkpoint& saved);

/// The merged model, for reading. It has the adapter's path.
Checkpoint merged_model(const Checkpoint& base, const Checkpoint& adapter);

}  // namespace ckptscope
