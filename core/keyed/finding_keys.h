#pragma once

#include "core/model/checkpoint/keyed_table.h"
#include "core/model/results/table_survey.h"

// Looking up a table's rows by key.
namespace ckptscope {

/// Searches the key's own bucket first, and reads all the keys only if the key is not in that bucket.
std::optional<KeyRecord> look_up(const KeyedTable& table, std::int64_t key, JobContext& job);

/// Passes every key and its values to `consume` in ascending key order, in bounded memory: each pass over the
/// keys picks at least the next `keys_a_pass`.
void stream_by_key(const KeyedRows& rows, JobContext& job,
                   const std::function<void(std::int64_t, Bytes)>& consume,
                   std::size_t keys_a_pass = std::size_t{2} << 20U);

/// A part's offsets, if they are valid: the right count, starting at 0, never falling, and within its keys.
std::optional<std::vector<std::uint64_t>> read_offsets(const Variable& offsets, std::uint64_t buckets,
                                                       std::uint64_t keys, ReadContext& context);

}  // namespace ckptscope
