#include "core/analysis/compare/cached_differences.h"

#include <fmt/format.h>

namespace ckptscope {
namespace {

/// In a cached row, a table's key counts follow the other counts, and its moved keys come last in both lists.
/// A stack's slices follow the other figures.
constexpr std::size_t kCounts = 3;
constexpr std::size_t kKeyCounts = 4;
constexpr std::size_t kFigures = 8;

ResultCache::Row row_from(const Difference& figures) {
    ResultCache::Row row{
        .counts = {figures.changed, figures.not_finite_a, figures.not_finite_b},
        .figures = {figures.max_abs, figures.l2, figures.relative_l2, figures.cosine, figures.norm_b,
                    figures.largest_b, figures.norm_a, figures.orthogonal_l2}};
    for (const SliceChange& slice : figures.slices) {
        row.figures.insert(row.figures.end(), {slice.l2, slice.orthogonal_l2, slice.norm_a});
    }
    if (const std::optional<KeyChanges>& keys = figures.keys) {
        row.counts.insert(row.counts.end(), {keys->admitted, keys->evicted, keys->changed, keys->unchanged});
        for (const KeyChanges::Moved& moved : keys->moved) {
            row.counts.push_back(static_cast<std::uint64_t>(moved.key));
            row.figures.push_back(moved.l2);
        }
    }
    return row;
}

std::optional<KeyChanges> key_changes_from(const ResultCache::Row& row) {
    if (row.counts.size() == kCounts) {
        return std::nullopt;
    }
    KeyChanges keys{.admitted = row.counts.at(kCounts),
                    .evicted = row.counts.at(kCounts + 1),
                    .changed = row.counts.at(kCounts + 2),
                    .unchanged = row.counts.at(kCounts + 3)};
    for (std::size_t index = 0; kFigures + index < row.figures.size(); ++index) {
        keys.moved.push_back({.key = static_cast<std::int64_t>(row.counts.at(kCounts + kKeyCounts + index)),
                              .l2 = row.figures[kFigures + index]});
    }
    return keys;
}

std::vector<SliceChange> slices_from(const ResultCache::Row& row) {
    std::vector<SliceChange> slices;
    for (std::size_t at = kFigures; row.counts.size() == kCounts && at < row.figures.size(); at += 3) {
        slices.push_back({.l2 = row.figures[at],
                          .orthogonal_l2 = row.figures.at(at + 1),
                          .norm_a = row.figures.at(at + 2)});
    }
    return slices;
}

Difference difference_from(const ResultCache::Row& row) {
    return {.changed = row.counts.at(0),
            .not_finite_a = row.counts.at(1),
            .not_finite_b = row.counts.at(2),
            .max_abs = row.figures.at(0),
            .l2 = row.figures.at(1),
            .relative_l2 = row.figures.at(2),
            .cosine = row.figures.at(3),
            .norm_a = row.figures.at(6),
            .orthogonal_l2 = row.figures.at(7),
            .norm_b = row.figures.at(4),
            .largest_b = row.figures.at(5),
            .keys = key_changes_from(row),
            .slices = slices_from(row)};
}

std::uint64_t cache_key_of(const Pairing& pairing) {
    return (pairing.a.value() << 32U) | pairing.b.value();
}

}  // namespace

CachedDifferences::CachedDifferences(const Cache& cache, const Checkpoint& a, const Checkpoint& b,
                                     const Tolerance& tolerance)
    : results_(cache, fmt::format("differences 2, within {} and {}", tolerance.absolute, tolerance.relative),
               {&a, &b}) {}

std::optional<Difference> CachedDifferences::find(const Pairing& pairing) const {
    const std::optional<ResultCache::Row> row = results_.find(cache_key_of(pairing));
    return row ? std::optional(difference_from(*row)) : std::nullopt;
}

void CachedDifferences::add(const Pairing& pairing, const Difference& difference) {
    results_.add(cache_key_of(pairing), row_from(difference));
}

}  // namespace ckptscope
