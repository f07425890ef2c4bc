#pragma once

#include "core/model/checkpoint/keyed_table.h"

// Tables that are worked out from others, round by round, as they are read.
namespace ckptscope {

struct TableEdit {
    /// Deal the keys to this many parts, which have numbers even if there is only one.
    std::optional<std::uint64_t> parts;
    /// Keep only the keys that `counted` has seen at least this often. It must have counts.
    std::optional<std::uint64_t> least_count;
    TablePtr counted;
    bool drops_filtered = false;
    /// Its rows are added, or take the place of those with their keys.
    TablePtr increment;
};

struct Rebuilt {
    KeyedTable table;
    /// Stored keys that were left out for a later one of the same value.
    std::uint64_t repeats = 0;
    /// Negative keys that the framework would not load from their parts.
    std::uint64_t unloadable = 0;
};

/// Reads the keys, to learn how many each part gets, and no values. Parts come out by bucket, with offsets.
/// Throws if the table lacks a part, or if versions or frequencies would be lost.
Rebuilt rebuild(const KeyedTable& table, const TableEdit& edit, JobContext& job);

/// The same keys, with the values of a constant source.
KeyedTable filled(KeyedTable table, const SourcePtr& constant);

}  // namespace ckptscope
