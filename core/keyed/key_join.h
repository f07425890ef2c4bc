#pragma once

#include "core/keyed/rounds.h"

namespace ckptscope {

/// How many admitted keys of `table` are not among those of `other`. It reads no values.
std::uint64_t count_keys_not_in(const KeyedTable& table, const KeyedTable& other, JobContext& job);

/// Visits the version of each admitted key of `table`, and whether `other` has that key. `table` must record
/// versions.
void join_versions(const KeyedTable& table, const KeyedTable& other, JobContext& job,
                   const std::function<void(std::int64_t version, bool is_in_other)>& visit);

}  // namespace ckptscope
