#pragma once

#include <optional>

#include "core/model/results/histogram.h"
#include "core/model/tensor/values.h"

namespace ckptscope {

/// How often some keys were seen.
struct Frequencies {
    /// Bin 0 has the keys that were never seen, and bin k those seen from 2^(k-1) to below 2^k times. The
    /// last bin is not empty.
    std::vector<std::uint64_t> bins;
    std::uint64_t sum = 0;

    static std::uint64_t least_in(std::size_t bin) { return bin == 0 ? 0 : std::uint64_t{1} << (bin - 1); }
    std::uint64_t seen_once() const { return bins.size() > 1 ? bins[1] : 0; }
};

/// What a keyed table records of its keys, and which of them have gone wrong.
struct TableSurvey {
    struct Hot {
        std::int64_t key = 0;
        std::uint64_t count = 0;
    };

    /// Nullopt where they are not recorded.
    std::optional<Frequencies> admitted;
    std::optional<Frequencies> filtered;
    /// The most frequent first.
    std::vector<Hot> hottest;
    /// The steps since each key's last update, of the keys for which that is known.
    std::optional<Histogram> ages;
    std::uint64_t unknown_ages = 0;
    /// How many keys have rows with NaN, Inf or a huge value, and the first few of those keys.
    std::uint64_t wild_count = 0;
    std::vector<std::int64_t> wild_keys;
};

/// What a table holds for one key.
struct KeyRecord {
    /// False for a key that a filter has not let in yet, which has no values.
    bool is_admitted = true;
    /// Indexes the table's parts, and the keys of that part.
    std::size_t part = 0;
    std::uint64_t row = 0;
    std::optional<Values> values;
    std::optional<std::int64_t> version;
    std::optional<std::int64_t> count;
};

}  // namespace ckptscope
