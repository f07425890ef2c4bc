#pragma once

#include "core/formats/pytorch/plain_counters.h"
#include "core/formats/pytorch/tensors.h"

namespace ckptscope::pytorch {

/// Where a variable is in the pickle.
struct TensorLocation {
    enum class Kind : std::uint8_t {
        Tensor,
        NumPyArray,
        /// A constant of TorchScript, which lies in another pickle. It has neither a route nor a call.
        Constant,
        /// Bytes after a stream. They have neither a route nor a call.
        TrailingBytes,
    };

    /// The route to the dict or list item that holds it.
    pickle::Route route;
    TensorCall call;
    /// The part of its name before its own key. Nullopt if it is named after a position.
    std::optional<std::string> scope;
    Kind kind = Kind::Tensor;
    /// The object that is a NumPy array.
    Id array = kAbsent;
};

/// A dict's entry that has variables below it.
struct Branch {
    pickle::Route route;
    /// Their names start with these two, and a dot.
    std::string scope;
    std::string key;
    /// Their range in `TorchContents::variables`.
    std::size_t first = 0;
    std::size_t end = 0;
};

/// What an optimizer's `state_dict()` records about its parameters.
struct OptimizerKeys {
    /// What the names of its state start with: "optimizer.state."
    std::string scope;
    /// For each group, the keys of its parameters, in order.
    std::vector<std::vector<std::string>> groups;
    /// The parameters' names by their keys, where it has them.
    std::map<std::string, std::string> names;
};

/// The tensors and NumPy arrays of a torch file, named by the keys and positions that lead to them.
struct TorchContents {
    TorchFile file;
    /// Listed in stored order.
    std::vector<Variable> variables;
    /// Keyed by the variable's name.
    std::map<std::string, TensorLocation> places;
    /// Children come before their parents.
    std::vector<Branch> branches;
    std::unordered_set<Id> shared;
    /// The values that are not tensors, as a tree.
    std::vector<Fact> facts;
    std::vector<OptimizerKeys> optimizers;
    Counters counters;
    std::map<std::string, pickle::Route> counter_routes;
    bool is_script = false;
    Findings findings;

    /// The storages that no variable uses.
    std::vector<Extent> unlisted_storages() const;

    /// Throws if nothing can be listed.
    static TorchContents read(const Extent& extent, JobContext& job);
};

}  // namespace ckptscope::pytorch
