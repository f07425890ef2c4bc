// Vector helpers for the files that Highway compiles once for each instruction set. So the guard toggles.
#include <hwy/highway.h>

#if defined(CKPTSCOPE_KERNELS_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CKPTSCOPE_KERNELS_LANES_H
#undef CKPTSCOPE_KERNELS_LANES_H
#else
#define CKPTSCOPE_KERNELS_LANES_H
#endif

HWY_BEFORE_NAMESPACE();
namespace ckptscope::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Doubles>;
using Words = hn::ScalableTag<std::uint32_t>;
using Floats = hn::Rebind<float, Words>;

HWY_INLINE Vector load(const double* values) {
    return hn::LoadU(Doubles(), values);
}

HWY_INLINE Vector load(const float* values) {
    return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), values));
}

HWY_INLINE double total(Vector lanes) {
    return hn::GetLane(hn::SumOfLanes(Doubles(), lanes));
}

HWY_INLINE double most(Vector lanes) {
    return hn::GetLane(hn::MaxOfLanes(Doubles(), lanes));
}

HWY_INLINE float most(hn::Vec<Floats> lanes) {
    return hn::GetLane(hn::MaxOfLanes(Floats(), lanes));
}

}  // namespace ckptscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
