#include "core/analysis/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <set>

#include "core/analysis/compare/table_comparison.h"
#include "core/analysis/scan/kernels/kernels.h"
#include "core/analysis/scan/result_cache.h"
#include "core/base/text.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope {
namespace {

struct ChangesTally {
    Tolerance tolerance;
    /// The elements in each matrix of a stack, or 0 if it is none.
    std::uint64_t slice_size = 0;
    ChangeSums total;
    std::map<std::uint64_t, ChangeSums> slices;

    void add(Block& block) {
        for (std::size_t first = 0, count = 0; first < block.values.size(); first += count) {
            count = std::min(Widener::kBlockSize, block.values.size() - first);
            const std::uint64_t position = block.position + first;
            count = slice_size > 0 ? std::min(count, slice_size - (position % slice_size)) : count;
            const ChangeSums run = sums_of(block, first, count);
            total.merge(run);
            if (slice_size > 0) {
                slices[position / slice_size].merge(run);
            }
        }
    }

    ChangeSums sums_of(Block& block, std::size_t first, std::size_t count) const {
        const Values& a = block.before;
        const Values& b = block.values;
        if (fits_float(a.dtype()) && fits_float(b.dtype())) {
            return kernels::changes_of(block.before_widener.floats(a, first, count),
                                       block.widener.floats(b, first, count), tolerance);
        }
        if (fits_double(a.dtype()) && fits_double(b.dtype())) {
            return kernels::changes_of(block.before_widener.doubles(a, first, count),
                                       block.widener.doubles(b, first, count), tolerance);
        }
        ChangeSums sums;
        for (std::size_t index = first; index < first + count; ++index) {
            if (is_numeric(a.dtype()) && is_numeric(b.dtype())) {
                sums.add(exact_number(a, index), exact_number(b, index), tolerance);
            } else if (a.dtype() != b.dtype() || a.string(index) != b.string(index)) {
                ++sums.changed;
            }
        }
        return sums;
    }

    void merge(const ChangesTally& other) {
        total.merge(other.total);
        for (const auto& [slice, sums] : other.slices) {
            slices[slice].merge(sums);
        }
    }

    Difference difference() const {
        Difference result = difference_of(total);
        for (const auto& [slice, sums] : slices) {
            result.slices.push_back({.l2 = narrowed(std::sqrt(sums.change_squared)),
                                     .orthogonal_l2 = sums.orthogonal_l2(),
                                     .norm_a = narrowed(std::sqrt(sums.a_squared))});
        }
        return result;
    }
};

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

void settle(ComparisonRow& row, const Difference& difference, std::optional<Problem> failure = std::nullopt) {
    row.failure = std::move(failure);
    if (row.failure) {
        row.status = Status::Unreadable;
    } else {
        row.difference = difference;
        row.status = difference.changed > 0 || (difference.keys && !difference.keys->is_same())
                         ? Status::Changed
                         : Status::Same;
    }
}

/// The length and the CRC of the stored bytes, after checking them.
std::pair<std::uint64_t, std::uint32_t> stored_sum(const Variable& variable, ReadContext& context) {
    std::uint32_t crc = 0;
    for (const Piece& piece : variable.pieces) {
        piece.source->check(context);
        for (const Extent& extent : piece.source->extents()) {
            crc = context.sum(extent, crc);
        }
    }
    return {variable.bytes(), crc};
}

void compare_opaque(ComparisonRow& row, const Variable& a, const Variable& b, JobContext& job) {
    try {
        ReadContext context(job);
        const bool is_same = a.dtype == b.dtype && stored_sum(a, context) == stored_sum(b, context);
        settle(row, {.changed = is_same ? 0 : b.count()});
    } catch (const Error& error) {
        settle(row, {}, error.in_variable(b.name).problem());
    }
}

/// Quantized integers are comparable only with equal scales and zero points. Otherwise, decides the row.
bool compare_scales(ComparisonRow& row, const Variable& a, const Variable& b, JobContext& job) {
    try {
        ReadContext context(job.quiet());
        const auto scale_of = [&context](const Variable& variable) {
            return variable.pieces.empty() ? "" : variable.pieces[0].source->quantization(context);
        };
        if (scale_of(a) == scale_of(b)) {
            return false;
        }
        settle(row, {.changed = b.count()});
    } catch (const Error& error) {
        settle(row, {}, error.in_variable(b.name).problem());
    }
    return true;
}

void compare_by_key(ComparisonRow& row, const KeyedTable& a, const KeyedTable& b, const Tolerance& tolerance,
                    JobContext& job) {
    try {
        job.expect(b.admitted.values->count());
        JobContext part(job, b.admitted.values->count());
        settle(row, compare_tables(a, b, tolerance, kMovedKeys, part));
    } catch (const Error& error) {
        settle(row, {}, error.in_variable(b.name.text()).problem());
    }
}

void compare_batch(const Checkpoint& a, const Checkpoint& b, std::span<ComparisonRow* const> rows,
                   const Tolerance& tolerance, JobContext& job) {
    std::deque<Variable> views;
    std::vector<ScanItem> items;
    std::vector<ComparisonRow*> dense;
    for (ComparisonRow* row : rows) {
        const Variable& before = a.variables[row->pairing.a.value()];
        const Variable& after = b.variables[row->pairing.b.value()];
        if (after.table) {
            compare_by_key(*row, *before.table, *after.table, tolerance, job);
            continue;
        }
        dense.push_back(row);
        const Shape shape = common_shape(before, after).value();
        const auto view = [&](const Variable& variable) {
            return variable.shape == shape ? &variable : &views.emplace_back(reshaped(variable, shape));
        };
        items.push_back({.variable = view(after), .before = view(before)});
    }
    const auto start = [&](std::size_t item) {
        const Variable& variable = *items[item].variable;
        const bool has_slices = variable.role == Role::Weight && is_a_stack(variable.shape);
        return ChangesTally{.tolerance = tolerance,
                            .slice_size = has_slices ? variable.count() / variable.shape[0] : 0};
    };
    for (std::size_t item = 0; Outcome<ChangesTally>& sums : Scan(items).tally(start, job)) {
        settle(*dense[item++], sums.value.difference(), std::move(sums.failure));
    }
}

}  // namespace

Difference difference_of(const ChangeSums& sums) {
    Difference result{
        .changed = sums.changed, .not_finite_a = sums.not_finite_a, .not_finite_b = sums.not_finite_b};
    if (sums.compared > 0 || sums.largest_b > 0) {
        result.norm_b = narrowed(std::sqrt(sums.all_b_squared));
        result.largest_b = narrowed(sums.largest_b);
    }
    if (sums.compared > 0) {
        result.max_abs = narrowed(sums.largest_change);
        result.l2 = narrowed(std::sqrt(sums.change_squared));
        result.norm_a = narrowed(std::sqrt(sums.a_squared));
        result.orthogonal_l2 = sums.orthogonal_l2();
    }
    if (sums.a_squared > 0) {
        result.relative_l2 = narrowed(std::sqrt(sums.change_squared / sums.a_squared));
    }
    if (sums.a_squared > 0 && sums.b_squared > 0) {
        result.cosine =
            narrowed(std::clamp(sums.product / std::sqrt(sums.a_squared * sums.b_squared), -1.0L, 1.0L));
    }
    return result;
}

std::vector<ComparisonRow> compare(const Checkpoint& a, const Checkpoint& b, std::vector<Pairing> pairings,
                                   const Tolerance& tolerance, const Cache& cache, JobContext& job) {
    ResultCache results(
        cache, fmt::format("differences 2, within {} and {}", tolerance.absolute, tolerance.relative),
        {&a, &b});
    std::vector<ComparisonRow> rows(pairings.size());
    std::vector<ComparisonRow*> pending;
    for (std::size_t index = 0; ComparisonRow& row : rows) {
        row.pairing = std::move(pairings[index++]);
        if (!row.pairing.a || !row.pairing.b) {
            row.status = row.pairing.a ? Status::Removed : Status::Added;
            continue;
        }
        const Variable& before = a.variables[*row.pairing.a];
        const Variable& after = b.variables[*row.pairing.b];
        if (!common_shape(before, after)) {
            row.status = Status::Reshaped;
        } else if ((before.has_scale() || after.has_scale()) && compare_scales(row, before, after, job)) {
            continue;
        } else if (before.dtype == DType::Opaque || after.dtype == DType::Opaque) {
            compare_opaque(row, before, after, job);
        } else if (const std::optional<ResultCache::Row> known = results.find(cache_key_of(row.pairing))) {
            settle(row, difference_from(*known));
        } else {
            pending.push_back(&row);
        }
    }
    in_batches(
        pending.size(),
        [&](std::size_t number) { return b.variables[pending[number]->pairing.b.value()].bytes(); }, job,
        [&](std::size_t first, std::size_t end, JobContext& part) {
            const std::span<ComparisonRow* const> batch = std::span(pending).subspan(first, end - first);
            compare_batch(a, b, batch, tolerance, part);
            for (const ComparisonRow* row : batch) {
                if (row->has_statistics()) {
                    results.add(cache_key_of(row->pairing), row_from(row->difference));
                }
            }
        });
    return rows;
}

bool unlisted_values_differ(const Checkpoint& a, const Checkpoint& b, JobContext& job) {
    ReadContext context(job.quiet());
    const auto sums_of = [&](const Checkpoint& save) {
        std::multiset<std::pair<std::uint64_t, std::uint32_t>> sums;
        for (const Extent& extent : (a.parts.empty() || b.parts.empty() ? main_part(save) : save).unlisted) {
            sums.emplace(extent.length, context.sum(extent));
        }
        return sums;
    };
    return !a.unlisted.empty() && !b.unlisted.empty() && sums_of(a) != sums_of(b);
}

std::optional<Finding> leave_out_lone_parts(const Checkpoint& a, const Checkpoint& b,
                                            std::vector<Pairing>& pairings) {
    if (a.parts.empty() == b.parts.empty()) {
        return std::nullopt;
    }
    std::erase_if(pairings, [&](const Pairing& pairing) {
        return (!pairing.a || !pairing.b) &&
               (pairing.a ? a.variables[*pairing.a] : b.variables[pairing.b.value()]).part != 0;
    });
    const Checkpoint& save = a.parts.empty() ? b : a;
    return Finding::warning(
        {.file = save.path,
         .cause = fmt::format("only its weights are compared, since the other side has no {}",
                              listed(other_parts_of(save)))});
}

}  // namespace ckptscope
