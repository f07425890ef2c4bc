#pragma once

#include "core/edit/resolve/partitioning.h"
#include "core/edit/resolve/restoring.h"
#include "core/edit/resolve/row_inputs.h"

namespace ckptscope {

/// The rows that a restore takes from one weight's source.
struct TakenRows {
    /// For a dense variable: gives the id in the source whose row an id gets, or nothing if it keeps its own.
    std::function<std::optional<std::uint64_t>(std::uint64_t id)> source_id;
    std::size_t axis = 0;
    /// They are the same rows in the source, and do not move.
    bool are_in_place = true;
    std::uint64_t count = 0;
    /// For a keyed table.
    std::shared_ptr<const RowSet> keys;
};

/// Relates the rows of a weight to those of its optimizer slots and copies, and of their sources.
class RowFamily {
public:
    /// `matches` are a weight's and then its slots'. Both must outlive the family.
    RowFamily(const OpenDraft& draft, std::span<Match> matches) : draft_(&draft), matches_(matches) {}

    Match& head() const { return matches_.front(); }
    std::span<Match> matches() const { return matches_; }
    const OpenDraft& draft() const { return *draft_; }
    const OpenRestoration& restoration() const { return draft_->restorations[head().restoration]; }
    const Variable& target_of(const Match& match) const { return draft_->base->variables[match.target]; }
    const Variable& source_of(const Match& match) const {
        return restoration().source->variables[match.source.value()];
    }
    /// The weight and its source, as `with_rows` gives them. The weight must read its source.
    std::pair<Variable, Variable> weights() const;
    /// Maps the weight's rows to the ids that a user means.
    PartitionStrategy strategy() const { return partition_strategy_of(weights().first, draft_->ids); }

    /// Throws unless the weight's rows can be restored one by one.
    void require_rows() const;
    /// The error for a row that lies beyond the weight's `rows` in a save.
    Error lacking_row(std::int64_t row, std::uint64_t rows, const std::string& save) const;

    /// How the rows of the weight or of a slot lie.
    struct Layout {
        /// The variable, in rows.
        Variable target;
        std::size_t axis = 0;
        /// For the slot of one part of a table: the table's row that is its first.
        std::optional<std::uint64_t> first_row;
    };

    /// Nullopt if it has no value for each index on the weight's `axis`, as a step count has not. Throws if
    /// that is unknown.
    std::optional<Layout> layout_of(const Match& match, std::size_t axis) const;

    /// Sets the `result` of the weight and of each slot that has these rows.
    void take(const TakenRows& rows, JobContext& job) const;

private:
    Transfer transfer_for(const Match& match, const Layout& layout, const TakenRows& rows) const;
    void take_dense(Match& match, const Layout& layout, const TakenRows& rows) const;
    void take_keyed(Match& match, const TakenRows& rows, JobContext& job) const;

    const OpenDraft* draft_;
    std::span<Match> matches_;
};

}  // namespace ckptscope
