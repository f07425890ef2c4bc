#include "core/keyed/rounds.h"

#include <atomic>

#include "core/base/limits.h"
#include "core/base/parallel.h"

namespace ckptscope {
namespace {

/// For one table in one round.
constexpr std::uint64_t kRoundBytes = 12 * limits::kMiB;
constexpr std::uint64_t kBookkeepingBytes = sizeof(RoundReader::Key) + sizeof(std::uint64_t);

/// Ids are often multiples of something, so their low bits make a poor hash.
std::uint64_t hash_of(std::int64_t key) {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    return (static_cast<std::uint64_t>(key) * kGoldenRatio) >> 32U;
}

}  // namespace

KeyMap::KeyMap(KeyedRows rows, const TableScheme& scheme, ReadContext& context)
    : rows_(std::move(rows)), scheme_(&scheme), buckets_(scheme.buckets) {
    ColumnReader reader(rows_.keys, context);
    for (std::size_t part = 0; part + 1 < rows_.part_starts.size(); ++part) {
        reader.scan(rows_.part_starts[part], rows_.part_starts[part + 1],
                    [&](std::uint64_t row, ColumnReader::Integers keys) {
                        for (const std::int64_t key : keys) {
                            Bucket& bucket = buckets_[scheme.bucket_of(key)];
                            if (bucket.spans.empty() || bucket.spans.back().part != part) {
                                bucket.spans.push_back({.part = part, .first = row});
                            }
                            bucket.spans.back().end = ++row;
                            ++bucket.keys;
                            bucket.negative_keys += key < 0 ? 1 : 0;
                        }
                    });
    }
}

std::uint64_t KeyMap::parts_implied(const KeyedTable& table, std::uint64_t least) const {
    const auto explains_all = [&](std::uint64_t parts) {
        for (std::uint64_t bucket = 0; bucket < buckets_.size(); ++bucket) {
            const auto is_astray = [&](const Span& span) {
                return table.parts[span.part].number != bucket % parts;
            };
            if (std::ranges::any_of(buckets_[bucket].spans, is_astray)) {
                return false;
            }
        }
        return true;
    };
    for (std::uint64_t parts = std::max(least, table.part_count());
         parts <= buckets_.size() && !table.parts.back().mark.empty(); ++parts) {
        if (explains_all(parts)) {
            return parts;
        }
    }
    return table.part_count();
}

std::vector<Round> plan_rounds(std::span<const KeyMap* const> maps, std::uint64_t part, std::uint64_t parts) {
    std::vector<Round> rounds;
    std::uint64_t filled = kRoundBytes;
    for (std::uint64_t bucket = part; bucket < maps.front()->buckets().size(); bucket += parts) {
        std::uint64_t bytes = 0;
        std::uint64_t keys = 0;
        for (const KeyMap* map : maps) {
            keys = std::max(keys, map->buckets()[bucket].keys);
            bytes = std::max(bytes,
                             map->buckets()[bucket].keys * (map->rows().bytes_a_key() + kBookkeepingBytes));
        }
        const auto number = static_cast<std::uint32_t>(bucket);
        if (bytes > 0 && filled + bytes <= kRoundBytes) {
            rounds.back().buckets.push_back(number);
            filled += bytes;
        } else if (bytes > 0) {
            const std::uint64_t shares = std::min(keys, (bytes + kRoundBytes - 1) / kRoundBytes);
            for (std::uint64_t share = 0; share < shares; ++share) {
                rounds.push_back({.buckets = {number}, .share = share, .shares = shares});
            }
            filled = bytes;
        }
    }
    return rounds;
}

void for_each_round(std::size_t rounds, JobContext& job,
                    const std::function<void(std::size_t, std::size_t)>& work) {
    job.expect(rounds);
    std::atomic<std::size_t> next = 0;
    parallel_for(std::min({rounds, kLanes, worker_count()}), [&](std::size_t lane, std::size_t /*worker*/) {
        for (std::size_t round = next++; round < rounds; round = next++) {
            work(round, lane);
            job.advance(1);
        }
    });
}

RoundReader::RoundReader(const KeyMap& map, ReadContext& context)
    : map_(&map), context_(&context), key_reader_(map.rows().keys, context) {}

std::span<const RoundReader::Key> RoundReader::load(const Round& round) {
    const TableScheme& scheme = map_->scheme();
    std::vector<std::uint8_t> is_wanted(scheme.buckets);
    std::vector<KeyMap::Span> spans;
    for (const std::uint32_t bucket : round.buckets) {
        is_wanted[bucket] = 1;
        std::ranges::copy(map_->buckets()[bucket].spans, std::back_inserter(spans));
    }
    std::ranges::sort(spans, {}, &KeyMap::Span::first);
    keys_.clear();
    rows_.clear();
    // A round gets this large only if one key is stored many times.
    std::size_t most = 2 * kRoundBytes / kBookkeepingBytes;
    for (std::uint64_t reached = 0; const KeyMap::Span& span : spans) {
        key_reader_.scan(std::max(reached, span.first), span.end,
                         [&](std::uint64_t row, ColumnReader::Integers keys) {
                             for (const std::int64_t key : keys) {
                                 const std::uint32_t bucket = scheme.bucket_of(key);
                                 if (is_wanted[bucket] != 0 &&
                                     (round.shares == 1 || hash_of(key) % round.shares == round.share)) {
                                     keys_.push_back({.key = key,
                                                      .bucket = bucket,
                                                      .place = static_cast<std::uint32_t>(rows_.size())});
                                     rows_.push_back(row);
                                 }
                                 ++row;
                             }
                             if (keys_.size() > most) {
                                 sort_out();
                                 most = std::max(most, 2 * keys_.size());
                             }
                         });
        reached = std::max(reached, span.end);
    }
    sort_out();
    return keys_;
}

void RoundReader::sort_out() {
    if (!std::ranges::is_sorted(keys_, {}, &Key::bucket)) {
        std::ranges::sort(keys_, {}, &Key::bucket);
    }
    for (auto first = keys_.begin(); first != keys_.end();) {
        const auto end = std::ranges::upper_bound(first, keys_.end(), first->bucket, {}, &Key::bucket);
        std::ranges::sort(std::exchange(first, end), end, {}, &Key::key);
    }
    if (std::ranges::adjacent_find(keys_, {}, &Key::key) == keys_.end()) {
        return;
    }
    std::ranges::sort(keys_, {}, [](const Key& key) { return std::pair(key.order(), ~key.place); });
    const auto repeated = std::ranges::unique(keys_, {}, &Key::key);
    repeats_ += repeated.size();
    keys_.erase(repeated.begin(), repeated.end());
    std::ranges::sort(keys_, {}, &Key::place);
    for (std::uint32_t place = 0; Key& key : keys_) {
        rows_[place] = rows_[key.place];
        key.place = place++;
    }
    rows_.resize(keys_.size());
    std::ranges::sort(keys_, {}, &Key::order);
}

const Values& RoundReader::fetch(KeyColumn column) {
    const Variable& stored = *map_->rows().column(column);
    if (fetched_.dtype() != stored.dtype) {
        fetched_ = Values(stored.dtype);
    }
    readers_.try_emplace(column, stored, *context_).first->second.fetch(rows_, fetched_);
    return fetched_;
}

}  // namespace ckptscope
