#pragma once

#include "core/keyed/column_reader.h"
#include "core/model/checkpoint/keyed_table.h"

// Iterating over tables by key in bounded memory. A *round* takes the keys of a few buckets from each table,
// or a share of one bucket that is too large, so equal keys always meet in the same round.
namespace ckptscope {

/// Where each bucket's keys are. It is built from the keys and ignores the stored offsets, so keys in any
/// order are found, only more slowly.
class KeyMap {
public:
    /// The rows of one part from a bucket's first key to its last.
    struct Span {
        std::size_t part = 0;
        std::uint64_t first = 0;
        std::uint64_t end = 0;
    };
    struct Bucket {
        std::vector<Span> spans;
        std::uint64_t keys = 0;
        std::uint64_t negative_keys = 0;
    };

    /// Reads all the keys.
    KeyMap(KeyedRows rows, const TableScheme& scheme, ReadContext& context);

    const KeyedRows& rows() const { return rows_; }
    const TableScheme& scheme() const { return *scheme_; }
    const std::vector<Bucket>& buckets() const { return buckets_; }
    /// The smallest number of parts, at least `least`, for which every key is in the right part of `table`.
    /// If there is none, the number that the names give. Only the keys can show that the last parts are
    /// missing.
    std::uint64_t parts_implied(const KeyedTable& table, std::uint64_t least = 0) const;

private:
    KeyedRows rows_;
    const TableScheme* scheme_;
    std::vector<Bucket> buckets_;
};

struct Round {
    /// Ascending.
    std::vector<std::uint32_t> buckets;
    /// It takes the keys whose hash, mod `shares`, is `share`.
    std::uint64_t share = 0;
    std::uint64_t shares = 1;
};

/// Rounds over the buckets of one part out of `parts`. They do not depend on the number of cores.
std::vector<Round> plan_rounds(std::span<const KeyMap* const> maps, std::uint64_t part = 0,
                               std::uint64_t parts = 1);

/// Runs `work(round, lane)` for each round, on as many cores as the bound on memory allows. A lane is below
/// `kLanes`, and belongs to one thread.
inline constexpr std::size_t kLanes = 4;
void for_each_round(std::size_t rounds, JobContext& job,
                    const std::function<void(std::size_t, std::size_t)>& work);

/// Reads one table's keys, one round at a time.
class RoundReader {
public:
    struct Key {
        std::int64_t key = 0;
        std::uint32_t bucket = 0;
        /// Its row among those that `fetch` gives.
        std::uint32_t place = 0;

        auto order() const { return std::pair(bucket, key); }
    };

    /// Both must outlive the reader.
    RoundReader(const KeyMap& map, ReadContext& context);

    /// The round's keys by bucket, and ascending in each. If a key is stored twice, the later row wins.
    std::span<const Key> load(const Round& round);
    std::span<const Key> keys() const { return keys_; }
    /// How many stored keys were left out as repeats, in all rounds so far.
    std::uint64_t repeats() const { return repeats_; }
    /// A column for the loaded keys. It lasts until the next is fetched.
    const Values& fetch(KeyColumn column);

private:
    void sort_out();

    const KeyMap* map_;
    ReadContext* context_;
    ColumnReader key_reader_;
    std::map<KeyColumn, ColumnReader> readers_;
    std::vector<Key> keys_;
    std::vector<std::uint64_t> rows_;
    Values fetched_{DType::Opaque};
    std::uint64_t repeats_ = 0;
};

/// Visits `(a, b)` for each key of either side, in order, with null for the side that lacks it.
void join_keys(std::span<const RoundReader::Key> a, std::span<const RoundReader::Key> b, const auto& visit) {
    for (std::size_t in_a = 0, in_b = 0; in_a < a.size() || in_b < b.size();) {
        const bool has_a = in_b == b.size() || (in_a < a.size() && a[in_a].order() <= b[in_b].order());
        const bool has_b = in_a == a.size() || (in_b < b.size() && b[in_b].order() <= a[in_a].order());
        visit(has_a ? &a[in_a++] : nullptr, has_b ? &b[in_b++] : nullptr);
    }
}

}  // namespace ckptscope
