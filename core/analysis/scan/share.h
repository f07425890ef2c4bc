#pragma once

#include "core/analysis/scan/scan.h"

namespace ckptscope {

/// One of several processes that split a scan. Each works out the same split by itself.
struct Share {
    std::size_t index = 0;
    std::size_t count = 1;

    /// The indexes of the costs that fall to this share, ascending. All shares get about the same total.
    std::vector<std::size_t> among(const std::vector<std::uint64_t>& costs) const;
    /// The same for items. Those under one large checksum stay together, since each needs all of it read.
    std::vector<std::size_t> among(const std::vector<ScanItem>& items) const;
};

/// The most shares that these items can keep about equally busy. It is at least 1.
std::size_t most_shares_of(const std::vector<ScanItem>& items);

}  // namespace ckptscope
