#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope {

/// Compares two tables of one width by key, in bounded memory and whatever their parts. It keeps the `most`
/// keys that moved most, and throws if either cannot be read.
Difference compare_tables(const KeyedTable& a, const KeyedTable& b, const Tolerance& tolerance,
                          std::size_t most, JobContext& job);

}  // namespace ckptscope
