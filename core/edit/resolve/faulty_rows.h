#pragma once

#include "core/edit/resolve/row_inputs.h"
#include "core/edit/resolve/row_transfers.h"
#include "core/model/checkpoint/tied_weights.h"

namespace ckptscope {

/// Finds the rows that hold NaN or Inf, for the restorations that ask for those.
class FaultyRows {
public:
    /// Sets `not_finite_before` in their matches. All of these must outlive it.
    FaultyRows(const OpenDraft& draft, const std::vector<RowFamily>& families, const Cache& cache,
               RowCache& row_cache, JobContext& job);

    /// Whether it has any, or something that must be restored together with it has.
    bool has_any(const RowFamily& family) const;
    TakenRows rows_of(const RowFamily& family) const;

private:
    /// The family itself, and those that must get the same rows.
    std::vector<const RowFamily*> relatives_of(const RowFamily& family) const;
    std::shared_ptr<const std::vector<bool>> rows_with_faults(const Variable& variable) const;
    TakenRows keys_of(const RowFamily& family) const;
    void mark_ids(const RowFamily& family, const PartitionStrategy& strategy, std::vector<bool>& ids) const;

    const Checkpoint* base_;
    Ties ties_;
    Ties lora_layers_;
    std::map<std::size_t, const RowFamily*> by_head_;
    RowCache* row_cache_;
    JobContext* job_;
};

}  // namespace ckptscope
