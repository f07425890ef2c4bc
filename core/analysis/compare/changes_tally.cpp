#include "core/analysis/compare/changes_tally.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/scan/kernels/kernels.h"

namespace ckptscope {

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

void ChangesTally::add(Block& block) {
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
    if (rows) {
        rows->add(block);
    }
}

ChangeSums ChangesTally::sums_of(Block& block, std::size_t first, std::size_t count) const {
    const Values& a = block.before;
    const Values& b = block.values;
    if (a.dtype() == DType::BFloat16 && b.dtype() == DType::BFloat16) {
        if (const std::optional<ChangeSums> plain = kernels::plain_changes_of_bfloat16s(
                typed<std::uint16_t>(a, first, count), typed<std::uint16_t>(b, first, count), tolerance)) {
            return *plain;
        }
    }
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

void ChangesTally::merge(const ChangesTally& other) {
    total.merge(other.total);
    for (const auto& [slice, sums] : other.slices) {
        slices[slice].merge(sums);
    }
    if (rows && other.rows) {
        rows->merge(*other.rows);
    }
}

Difference ChangesTally::difference() const {
    Difference result = difference_of(total);
    for (const auto& [slice, sums] : slices) {
        result.slices.push_back({.l2 = narrowed(std::sqrt(sums.change_squared)),
                                 .orthogonal_l2 = sums.orthogonal_l2(),
                                 .norm_a = narrowed(std::sqrt(sums.a_squared))});
    }
    return result;
}

}  // namespace ckptscope
