#include "core/analysis/scan/share.h"

#include <queue>

#include <numeric>

#include "core/analysis/scan/batches.h"

namespace ckptscope {
namespace {

/// For each item, the first of those that are linked to it by large checksums.
std::vector<std::size_t> leaders_of(const std::vector<ScanItem>& items) {
    std::vector<std::size_t> leaders(items.size());
    std::iota(leaders.begin(), leaders.end(), std::size_t{0});
    const auto leader_of = [&leaders](std::size_t item) {
        while (leaders[item] != item) {
            item = leaders[item] = leaders[leaders[item]];
        }
        return item;
    };
    std::map<std::pair<const File*, std::uint64_t>, std::size_t> first_users;
    for (std::size_t item = 0; item < items.size(); ++item) {
        for (const Extent& extent : large_checksums_over(items[item])) {
            const std::size_t own = leader_of(item);
            const std::size_t other =
                leader_of(first_users.try_emplace({extent.file.get(), extent.offset}, item).first->second);
            leaders[std::max(own, other)] = std::min(own, other);
        }
    }
    for (std::size_t item = 0; item < items.size(); ++item) {
        leaders[item] = leader_of(item);
    }
    return leaders;
}

/// A leader has the cost of all its items, and the others none.
std::vector<std::uint64_t> costs_by_leader(const std::vector<ScanItem>& items,
                                           const std::vector<std::size_t>& leaders) {
    std::vector<std::uint64_t> costs(items.size());
    for (std::size_t item = 0; item < items.size(); ++item) {
        costs[leaders[item]] += items[item].variable->bytes() + 1;
    }
    return costs;
}

}  // namespace

std::vector<std::size_t> Share::among(const std::vector<std::uint64_t>& costs) const {
    std::vector<std::size_t> order(costs.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::stable_sort(order, std::greater(), [&costs](std::size_t each) { return costs[each]; });
    // The largest goes first, each to the share that has least so far.
    using Load = std::pair<std::uint64_t, std::size_t>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
    for (std::size_t share = 0; share < count; ++share) {
        loads.emplace(0, share);
    }
    std::vector<std::size_t> own;
    for (const std::size_t each : order) {
        const auto [load, share] = loads.top();
        loads.pop();
        loads.emplace(load + costs[each], share);
        if (share == index) {
            own.push_back(each);
        }
    }
    std::ranges::sort(own);
    return own;
}

std::vector<std::size_t> Share::among(const std::vector<ScanItem>& items) const {
    const std::vector<std::size_t> leaders = leaders_of(items);
    const std::vector<std::size_t> own_leaders = among(costs_by_leader(items, leaders));
    std::vector<std::size_t> own;
    for (std::size_t item = 0; item < items.size(); ++item) {
        if (std::ranges::binary_search(own_leaders, leaders[item])) {
            own.push_back(item);
        }
    }
    return own;
}

std::size_t most_shares_of(const std::vector<ScanItem>& items) {
    const std::vector<std::uint64_t> costs = costs_by_leader(items, leaders_of(items));
    return items.empty() ? 1
                         : std::max<std::size_t>(1, std::reduce(costs.begin(), costs.end()) /
                                                        std::max<std::uint64_t>(1, std::ranges::max(costs)));
}

}  // namespace ckptscope
