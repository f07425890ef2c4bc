#pragma once

#include "core/formats/pytorch/torch_contents.h"

namespace ckptscope::pytorch {

/// Information beyond the variables' names for matching optimizer state to weights.
struct StateLayout {
    std::vector<OptimizerKeys> optimizers;
    /// For each dict of tensors whose order is known, their names in that order.
    std::vector<std::vector<std::string>> models;
    /// The file stores no order, so the usual order for such a model is assumed.
    bool is_order_guessed = false;

    static StateLayout of(const TorchContents& contents);
    /// Adds the layout of a part, whose names have this prefix in the whole save.
    void add(StateLayout part, const std::string& prefix);
};

/// Classifies variables as weights, optimizer state or bookkeeping, and finds the step counter.
void assign_roles(Checkpoint& checkpoint, const StateLayout& layout = {});

/// The parts of the name of an optimizer's variable: "optimizer.state.3.exp_avg".
struct StateName {
    /// Example: "optimizer.state."
    std::string_view scope;
    /// A position, or the name of a weight.
    std::string_view key;
    std::string_view label;

    /// Nullopt unless the name is that of a parameter's state.
    static std::optional<StateName> parse(std::string_view name, const StateLayout& layout);
};

/// Groups each weight with its scales, copies, moving averages and optimizer state, in whichever part they
/// lie. The variables must have their roles.
void group_weights(Checkpoint& checkpoint, const StateLayout& layout = {});

}  // namespace ckptscope::pytorch
