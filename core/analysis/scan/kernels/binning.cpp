#include <algorithm>

#include "core/analysis/scan/kernels/kernels.h"

// Highway compiles this file once for each instruction set, by including it again.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/analysis/scan/kernels/binning.cpp"
#include <hwy/foreach_target.h>
#include "core/analysis/scan/kernels/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ckptscope::kernels::HWY_NAMESPACE {
namespace {

using Slots = hn::RebindToSigned<Floats>;

/// A value's position among the edges is estimated. Only near an edge is the edge itself looked up.
HWY_INLINE hn::Vec<Slots> slots_of(const float* at, const FloatBins& bins, hn::Vec<Floats> low,
                                   hn::Vec<Floats> scale, hn::Vec<Floats> last, hn::Vec<Floats> margin) {
    const Floats f;
    const auto value = hn::LoadU(f, at);
    auto position = hn::Mul(hn::Sub(value, low), scale);
    position = hn::Min(hn::IfThenElseZero(hn::Ge(position, hn::Zero(f)), position), last);
    // Adding 2^23 rounds to an integer, which is then the float's low bits.
    const auto rounder = hn::Set(f, 0x1p23F);
    const auto rounded = hn::Add(position, rounder);
    const auto edge = hn::Sub(hn::BitCast(Slots(), rounded), hn::BitCast(Slots(), rounder));
    const auto beyond = hn::Sub(position, hn::Sub(rounded, rounder));
    const auto is_above = HWY_LIKELY(hn::AllTrue(f, hn::Gt(hn::Abs(beyond), margin)))
                              ? hn::Gt(beyond, hn::Zero(f))
                              : hn::Ge(value, hn::GatherIndex(f, bins.edges.data(), edge));
    return hn::Sub(edge, hn::BitCast(Slots(), hn::VecFromMask(f, is_above)));
}

std::size_t find_slots(std::span<const float> values, const FloatBins& bins, std::int32_t pair_stride,
                       std::span<std::int32_t> out) {
    const Floats f;
    const std::size_t lanes = hn::Lanes(f);
    const auto low = hn::Set(f, bins.low);
    const auto scale = hn::Set(f, bins.scale);
    const auto last = hn::Set(f, static_cast<float>(bins.edges.size() - 1));
    const auto margin = hn::Set(f, bins.margin);
    const auto stride = hn::Set(Slots(), pair_stride);
    std::size_t count = 0;
    for (std::size_t at = 0; at + (2 * lanes) <= values.size(); at += 2 * lanes) {
        const auto first = slots_of(values.data() + at, bins, low, scale, last, margin);
        const auto second = slots_of(values.data() + at + lanes, bins, low, scale, last, margin);
        if (pair_stride > 0) {
            hn::StoreU(hn::Add(hn::Mul(first, stride), second), Slots(), out.data() + count);
            count += lanes;
        } else {
            hn::StoreU(first, Slots(), out.data() + count);
            hn::StoreU(second, Slots(), out.data() + count + lanes);
            count += 2 * lanes;
        }
    }
    return count;
}

}  // namespace
}  // namespace ckptscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckptscope::kernels {

HWY_EXPORT(find_slots);

std::size_t slots_in_bins(std::span<const float> values, const FloatBins& bins, std::int32_t pair_stride,
                          std::span<std::int32_t> out) {
    return HWY_DYNAMIC_DISPATCH(find_slots)(values, bins, pair_stride, out);
}

}  // namespace ckptscope::kernels
#endif
