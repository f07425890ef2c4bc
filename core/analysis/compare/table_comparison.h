#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope {

/// Compares two tables of equal width by key, in bounded memory, however they are partitioned. Keeps the
/// `most` keys that moved most. Throws if either table cannot be read.
Difference compare_tables(const KeyedTable& a, const KeyedTable& b, const Tolerance& tolerance,
                          std::size_t most, JobContext& job);

}  // namespace ckptscope
