#include <algorithm>

#include "core/analysis/scan/kernels/kernels.h"
#include "core/model/tensor/small_floats.h"

// Highway compiles this file once for each instruction set, by including it again.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/analysis/scan/kernels/widening.cpp"
#include <hwy/foreach_target.h>
#include "core/analysis/scan/kernels/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ckptscope::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE hn::Vec<Words> load_halves(const std::uint16_t* bits) {
    return hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<std::uint16_t, Words>(), bits));
}

void bfloat16s(std::span<const std::uint16_t> bits, std::span<float> out) {
    const std::size_t whole = bits.size() - (bits.size() % hn::Lanes(Words()));
    HWY_UNROLL(4)
    for (std::size_t index = 0; index < whole; index += hn::Lanes(Words())) {
        hn::StoreU(hn::BitCast(Floats(), hn::ShiftLeft<16>(load_halves(bits.data() + index))), Floats(),
                   out.data() + index);
    }
    std::ranges::transform(bits.subspan(whole), out.subspan(whole).begin(), widen_bfloat16);
}

// Like `widen_float16`. Without hardware support, Highway's own conversion makes Inf and NaN finite.
void float16s(std::span<const std::uint16_t> bits, std::span<float> out) {
    const Words d;
    const auto exponent = hn::Set(d, 0x7C00U);
    std::size_t index = 0;
    for (; index + hn::Lanes(d) <= bits.size(); index += hn::Lanes(d)) {
        const auto half = load_halves(bits.data() + index);
        const auto sign = hn::ShiftLeft<16>(hn::And(half, hn::Set(d, 0x8000U)));
        const auto rest = hn::ShiftLeft<13>(hn::And(half, hn::Set(d, 0x7FFFU)));
        const auto scaled = hn::BitCast(d, hn::Mul(hn::BitCast(Floats(), rest), hn::Set(Floats(), 0x1p112F)));
        const auto size = hn::IfThenElse(hn::Eq(hn::And(half, exponent), exponent),
                                         hn::Or(rest, hn::Set(d, 0x7F800000U)), scaled);
        hn::StoreU(hn::BitCast(Floats(), hn::Or(sign, size)), Floats(), out.data() + index);
    }
    std::ranges::transform(bits.subspan(index), out.subspan(index).begin(), widen_float16);
}

void floats(std::span<const float> values, std::span<double> out) {
    const std::size_t whole = values.size() - (values.size() % hn::Lanes(Doubles()));
    for (std::size_t index = 0; index < whole; index += hn::Lanes(Doubles())) {
        hn::StoreU(load(values.data() + index), Doubles(), out.data() + index);
    }
    std::ranges::copy(values.subspan(whole), out.subspan(whole).begin());
}

}  // namespace
}  // namespace ckptscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckptscope::kernels {

HWY_EXPORT(bfloat16s);
HWY_EXPORT(float16s);
HWY_EXPORT(floats);

void widen_bfloat16s(std::span<const std::uint16_t> bits, std::span<float> out) {
    HWY_DYNAMIC_DISPATCH(bfloat16s)(bits, out);
}

void widen_float16s(std::span<const std::uint16_t> bits, std::span<float> out) {
    HWY_DYNAMIC_DISPATCH(float16s)(bits, out);
}

void widen_floats(std::span<const float> values, std::span<double> out) {
    HWY_DYNAMIC_DISPATCH(floats)(values, out);
}

}  // namespace ckptscope::kernels
#endif
