#pragma once

#include <string_view>

#include "core/base/bytes.h"

namespace ckptscope {

/// Receives a table's entries. Keys must ascend, as unsigned bytes.
using TableSink = std::function<void(std::string_view key, std::string_view value)>;

/// Writes the entries that `produce` gives as a sorted table, as TensorFlow does: uncompressed, in blocks of
/// 256 KiB. It needs memory for about twice its largest value.
void write_sorted_table(const std::function<void(const TableSink&)>& produce, const Sink& sink);

}  // namespace ckptscope
