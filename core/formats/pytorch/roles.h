#pragma once

#include "core/formats/pytorch/torch_contents.h"

namespace ckptscope::pytorch {

/// What tells whose optimizer state is whose, beyond the variables' names.
struct StateLayout {
    std::vector<OptimizerKeys> optimizers;
    /// For each dict of tensors whose order is known, their names in that order.
    std::vector<std::vector<std::string>> models;
    /// The order is the usual one of such a model, as the file stores none.
    bool is_order_guessed = false;

    static StateLayout of(const TorchContents& contents);
    /// Adds that of a part, whose names have this prefix in the whole save.
    void add(StateLayout part, const std::string& prefix);
};

/// Tells weights from optimizer state and bookkeeping, and finds the step counter.
void assign_roles(Checkpoint& checkpoint, const StateLayout& layout = {});

/// The parts of the name of an optimizer's variable: "optimizer.state.3.exp_avg".
struct StateName {
    /// "optimizer.state."
    std::string_view scope;
    /// A position, or the name of a weight.
    std::string_view key;
    std::string_view label;

    /// Nothing unless the name is that of a parameter's state.
    static std::optional<StateName> parse(std::string_view name, const StateLayout& layout);
};

}  // namespace ckptscope::pytorch
