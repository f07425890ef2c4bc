#pragma once

#include "core/analysis/scan/scan.h"

namespace ckptscope {

/// The extents of the checksums over an item that have not passed yet, and that other items may share.
std::vector<Extent> large_checksums_over(const ScanItem& item);

/// Splits the items into short batches, so that results can be shown as they arrive, and calls
/// `work(first, end, job)` for each batch in turn. Items that lie under one large checksum stay together,
/// since no result is final before all of that has been read.
void in_batches(const std::vector<ScanItem>& items, JobContext& job,
                const std::function<void(std::size_t, std::size_t, JobContext&)>& work);

}  // namespace ckptscope
