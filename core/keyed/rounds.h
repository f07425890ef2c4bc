#pragma once

#include "core/keyed/column_reader.h"
#include "core/model/checkpoint/keyed_table.h"

// Reads keyed tables in batches, called *rounds*, to bound memory. A key's bucket is the key mod the bucket
// count. A round loads the same few buckets from every table, or a part of one large bucket, so a key is in
// the same round for all tables.
namespace ckptscope {

/// Maps each bucket to the rows that hold its keys. It ignores the stored bucket offsets, so unsorted keys
/// are found too, only more slowly.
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
    /// Infers the number of parts from the keys, because names cannot show that the last parts are missing.
    /// Returns the smallest count, at least `least`, that puts every key in the part where it is stored. If
    /// no count does, returns the count that the parts' names give.
    std::uint64_t parts_implied(const KeyedTable& table, std::uint64_t least = 0) const;

private:
    KeyedRows rows_;
    const TableScheme* scheme_;
    std::vector<Bucket> buckets_;
};

struct Round {
    /// The bucket numbers, in ascending order.
    std::vector<std::uint32_t> buckets;
    /// Splits a large bucket: the round takes only the keys with `hash(key) % shares == share`.
    std::uint64_t share = 0;
    std::uint64_t shares = 1;
};

/// Groups the buckets of part `part` of `parts` into rounds. The number of cores does not affect them.
std::vector<Round> plan_rounds(std::span<const KeyMap* const> maps, std::uint64_t part = 0,
                               std::uint64_t parts = 1);

/// Runs `work(round, lane)` for each round, on at most `kLanes` threads, to bound memory. `lane` is the
/// thread's number, below `kLanes`.
inline constexpr std::size_t kLanes = 4;
void for_each_round(std::size_t rounds, JobContext& job,
                    const std::function<void(std::size_t, std::size_t)>& work);

/// Reads one table's keys, one round at a time.
class RoundReader {
public:
    struct Key {
        std::int64_t key = 0;
        std::uint32_t bucket = 0;
        /// The key's row in the result of `fetch`.
        std::uint32_t place = 0;

        auto order() const { return std::pair(bucket, key); }
    };

    /// Both must outlive the reader.
    RoundReader(const KeyMap& map, ReadContext& context);

    /// Loads the round's keys, sorted by bucket and then by key. For a duplicate key, the later row wins.
    std::span<const Key> load(const Round& round);
    std::span<const Key> keys() const { return keys_; }
    /// The number of duplicate keys that were skipped, in all rounds so far.
    std::uint64_t repeats() const { return repeats_; }
    /// Reads one column for the loaded keys. The result is valid until the next `fetch`.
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

/// A full outer join: calls `visit(a, b)` for each key in order, with null for a side that lacks the key.
void join_keys(std::span<const RoundReader::Key> a, std::span<const RoundReader::Key> b, const auto& visit) {
    for (std::size_t in_a = 0, in_b = 0; in_a < a.size() || in_b < b.size();) {
        const bool has_a = in_b == b.size() || (in_a < a.size() && a[in_a].order() <= b[in_b].order());
        const bool has_b = in_a == a.size() || (in_b < b.size() && b[in_b].order() <= a[in_a].order());
        visit(has_a ? &a[in_a++] : nullptr, has_b ? &b[in_b++] : nullptr);
    }
}

}  // namespace ckptscope
