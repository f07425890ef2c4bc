#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/graph/coverage.h"

namespace ckptscope {

/// Where a graph and a checkpoint disagree.
struct CrossCheck {
    struct Mismatch {
        enum class Kind : std::uint8_t { NotStored, NotInGraph, Reshaped, Retyped };

        Kind kind = Kind::NotStored;
        /// The name in the checkpoint.
        std::string key;
        /// The shape or dtype on each side, as display text.
        std::string in_graph;
        std::string stored;
        /// The graph's variables with this key, as indexes into `Coverage::variables`.
        std::vector<std::size_t> variables;

        /// A phrase for a message, such as "the graph has 4 × 2, and the checkpoint 4 × 3".
        std::string text() const;
    };

    std::string checkpoint_name;
    std::string checkpoint_path;
    /// The Saver that most likely wrote the checkpoint. Without one, variables are matched by name.
    std::optional<std::size_t> saver;
    std::size_t agreeing = 0;
    std::vector<Mismatch> mismatches;
    /// None for a graph without a Saver, which is often only a part of the model.
    Findings findings;

    std::string verdict() const;
};

/// The id in scripted output, such as "not_stored".
std::string_view name_of(CrossCheck::Mismatch::Kind kind);

CrossCheck cross_check(const Coverage& coverage, const Checkpoint& checkpoint);

/// All that is known of one graph.
struct GraphReport {
    Coverage coverage;
    std::optional<CrossCheck> cross_check;

    Findings findings() const;
};

}  // namespace ckptscope
