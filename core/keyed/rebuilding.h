#pragma once

#include "core/model/checkpoint/keyed_table.h"
#include "core/model/tensor/row_set.h"

// Tables that are computed from other tables, round by round, as they are read.
namespace ckptscope {

struct TableEdit {
    /// Partition the keys into this many parts. Parts are numbered even if there is only one.
    std::optional<std::uint64_t> parts;
    /// Keep only the keys that `counted` has seen at least this often. It must have counts.
    std::optional<std::uint64_t> least_count;
    TablePtr counted;
    bool drops_filtered = false;
    /// Its rows are added, and replace existing rows with the same keys.
    TablePtr increment;
    /// These keys become as they are in `source`: replaced, added, or removed if it lacks them.
    std::shared_ptr<const RowSet> restored;
    TablePtr source;
};

struct Rebuilt {
    KeyedTable table;
    /// Duplicate keys that were dropped in favour of a later row.
    std::uint64_t repeats = 0;
    /// Negative keys that the framework would not load from their parts.
    std::uint64_t unloadable = 0;
    /// Of the `restored` keys: those that the source gave a row, and those that have lost theirs.
    std::uint64_t taken = 0;
    std::uint64_t removed = 0;
};

/// Reads the keys, to learn how many each part gets, and no values. Parts come out by bucket, with offsets.
/// Throws if the table lacks a part, or if versions or frequencies would be lost.
Rebuilt rebuild(const KeyedTable& table, const TableEdit& edit, JobContext& job);

/// The same keys, with the values of a constant source.
KeyedTable filled(KeyedTable table, const SourcePtr& constant);

}  // namespace ckptscope
