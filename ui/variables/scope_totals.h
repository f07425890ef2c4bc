#pragma once

#include <unordered_map>

#include "ui/session/session.h"
#include "ui/variables/variable_tree.h"

namespace ckptscope::ui {

/// Totals over the parameters in and below a row of the tree. Slots, counters and buffers are not among them.
struct Totals {
    std::uint64_t parameters = 0;
    /// Pooled over the float parameters that have been read.
    Statistics statistics;
    /// The variables that `statistics` lacks.
    std::size_t pending = 0;
    std::size_t unreadable = 0;
};

/// Computes totals when a row is shown, and keeps those of scopes, so that a large tree costs nothing until
/// then.
class ScopeTotals {
public:
    /// Both must outlive it.
    ScopeTotals(const Session& session, const VariableTree& tree) : session_(&session), tree_(&tree) {}

    Totals of(std::size_t node) const;
    /// Call it when the tree has been replaced.
    void clear() { known_.clear(); }
    /// Call it when statistics have arrived.
    void forget_partial();

private:
    void add(Totals& totals, std::size_t node) const;
    void add_variable(Totals& totals, std::size_t index) const;

    const Session* session_;
    const VariableTree* tree_;
    mutable std::unordered_map<std::size_t, Totals> known_;
};

}  // namespace ckptscope::ui
