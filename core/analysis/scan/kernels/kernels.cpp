#include "core/analysis/scan/kernels/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/model/tensor/small_floats.h"

// Highway compiles this file once for each instruction set, by including it again.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/analysis/scan/kernels/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ckptscope::kernels::HWY_NAMESPACE {
namespace {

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

/// Whether a sum of squares may have left the range of a double. Squares of floats never do.
template <typename T>
bool is_doubtful(long double squares) {
    return std::is_same_v<T, double> && (std::isnan(squares) || squares < 1e-280L || squares > 1e300L);
}

/// Counts the lanes in which masks were set, without leaving the vector registers.
class Counter {
public:
    // A compiler-generated constructor would not target this instruction set.
    HWY_INLINE Counter() : lanes_(hn::Zero(Integers())) {}

    HWY_INLINE void add(hn::Mask<Doubles> mask) {
        lanes_ = hn::Sub(lanes_, hn::BitCast(Integers(), hn::VecFromMask(Doubles(), mask)));
    }
    HWY_INLINE std::uint64_t count() const {
        return static_cast<std::uint64_t>(hn::GetLane(hn::SumOfLanes(Integers(), lanes_)));
    }

private:
    using Integers = hn::RebindToSigned<Doubles>;

    hn::Vec<Integers> lanes_;
};

/// Nearly all runs are finite, so each is first summed without checks. A NaN or an Inf then shows in the
/// sums, and the run is summed again with checks.
enum class NotFiniteHandling : std::uint8_t { None, ForNotFinite };

/// `values` fill whole vectors.
template <NotFiniteHandling kHandling, typename T>
HWY_INLINE Moments moments_in_lanes(std::span<const T> values, double shift) {
    const Doubles d;
    const Vector pivot = hn::Set(d, shift);
    Vector sum = hn::Zero(d);
    Vector squares = sum;
    Vector low = pivot;
    Vector high = pivot;
    Counter zeros;
    Counter nan;
    Counter not_finite;
    for (std::size_t index = 0; index < values.size(); index += hn::Lanes(d)) {
        Vector value = load(values.data() + index);
        zeros.add(hn::Eq(value, hn::Zero(d)));
        if constexpr (kHandling == NotFiniteHandling::ForNotFinite) {
            nan.add(hn::IsNaN(value));
            not_finite.add(hn::Not(hn::IsFinite(value)));
            value = hn::IfThenElse(hn::IsFinite(value), value, pivot);
        }
        const Vector offset = hn::Sub(value, pivot);
        sum = hn::Add(sum, offset);
        squares = hn::MulAdd(offset, offset, squares);
        low = hn::Min(low, value);
        high = hn::Max(high, value);
    }
    Moments moments{.finite = values.size() - not_finite.count(),
                    .nan = nan.count(),
                    .inf = not_finite.count() - nan.count(),
                    .zeros = zeros.count()};
    if (moments.finite > 0) {
        moments.min = -most(hn::Neg(low));
        moments.max = most(high);
        moments.pivot = shift;
        moments.offsets = total(sum);
        moments.spread =
            total(squares) - (moments.offsets * moments.offsets / static_cast<long double>(moments.finite));
    }
    return moments;
}

template <typename T>
HWY_INLINE Moments moments_of(std::span<const T> values) {
    std::span<const T> lanes = values.first(values.size() - (values.size() % hn::Lanes(Doubles())));
    Moments moments = moments_in_lanes<NotFiniteHandling::None>(lanes, lanes.empty() ? 0 : lanes.front());
    if (!std::isfinite(moments.spread)) {
        const auto first = std::ranges::find_if(lanes, [](T value) { return std::isfinite(value); });
        moments = moments_in_lanes<NotFiniteHandling::ForNotFinite>(lanes, first == lanes.end() ? 0 : *first);
    }
    if (moments.min < moments.max && is_doubtful<T>(moments.spread)) {
        moments = {};
        lanes = {};
    }
    for (const T value : values.subspan(lanes.size())) {
        moments.add(value);
    }
    return moments;
}

template <NotFiniteHandling kHandling, typename T>
HWY_INLINE ChangeSums changes_in_lanes(std::span<const T> before, std::span<const T> after,
                                       const Tolerance& tolerance) {
    const Doubles d;
    const Vector absolute = hn::Set(d, tolerance.absolute);
    const Vector relative = hn::Set(d, tolerance.relative);
    Vector largest_change = hn::Zero(d);
    Vector change_squared = largest_change;
    Vector a_squared = largest_change;
    Vector b_squared = largest_change;
    Vector product = largest_change;
    Vector largest_b = largest_change;
    Vector lone_b_squared = largest_change;
    Counter changed;
    ChangeSums changes{.compared = before.size()};
    for (std::size_t index = 0; index < before.size(); index += hn::Lanes(d)) {
        Vector a = load(before.data() + index);
        Vector b = load(after.data() + index);
        if constexpr (kHandling == NotFiniteHandling::ForNotFinite) {
            const auto both = hn::And(hn::IsFinite(a), hn::IsFinite(b));
            const auto same = hn::Or(hn::Eq(a, b), hn::And(hn::IsNaN(a), hn::IsNaN(b)));
            changes.changed += hn::Lanes(d) - hn::CountTrue(d, hn::Or(both, same));
            changes.not_finite_a += hn::Lanes(d) - hn::CountTrue(d, hn::IsFinite(a));
            changes.not_finite_b += hn::Lanes(d) - hn::CountTrue(d, hn::IsFinite(b));
            changes.compared -= hn::Lanes(d) - hn::CountTrue(d, both);
            const Vector lone_b = hn::IfThenElseZero(hn::AndNot(both, hn::IsFinite(b)), b);
            lone_b_squared = hn::MulAdd(lone_b, lone_b, lone_b_squared);
            largest_b = hn::Max(largest_b, hn::Abs(lone_b));
            a = hn::IfThenElseZero(both, a);
            b = hn::IfThenElseZero(both, b);
        }
        const Vector distance = hn::Abs(hn::Sub(b, a));
        changed.add(hn::Gt(distance, hn::MulAdd(relative, hn::Abs(a), absolute)));
        largest_change = hn::Max(largest_change, distance);
        change_squared = hn::MulAdd(distance, distance, change_squared);
        a_squared = hn::MulAdd(a, a, a_squared);
        b_squared = hn::MulAdd(b, b, b_squared);
        product = hn::MulAdd(a, b, product);
        largest_b = hn::Max(largest_b, hn::Abs(b));
    }
    changes.changed += changed.count();
    changes.largest_change = most(largest_change);
    changes.change_squared = total(change_squared);
    changes.a_squared = total(a_squared);
    changes.b_squared = total(b_squared);
    changes.product = total(product);
    changes.largest_b = most(largest_b);
    changes.all_b_squared = changes.b_squared + total(lone_b_squared);
    return changes;
}

template <typename T>
HWY_INLINE ChangeSums changes_of(std::span<const T> a, std::span<const T> b, const Tolerance& tolerance) {
    std::size_t done = a.size() - (a.size() % hn::Lanes(Doubles()));
    ChangeSums changes = changes_in_lanes<NotFiniteHandling::None>(a.first(done), b.first(done), tolerance);
    if (!std::isfinite(changes.a_squared + changes.b_squared)) {
        changes = changes_in_lanes<NotFiniteHandling::ForNotFinite>(a.first(done), b.first(done), tolerance);
    }
    if (is_doubtful<T>(changes.a_squared) || is_doubtful<T>(changes.b_squared) ||
        is_doubtful<T>(changes.all_b_squared) ||
        (changes.largest_change > 0 && is_doubtful<T>(changes.change_squared))) {
        changes = {};
        done = 0;
    }
    for (; done < a.size(); ++done) {
        changes.add(a[done], b[done], tolerance);
    }
    return changes;
}

// The fast path for floats. Operations that are exact in float stay in float, which has twice the lanes. Each
// sum uses several accumulators, so that an addition need not wait for the previous one.

HWY_INLINE float most(hn::Vec<Floats> lanes) {
    return hn::GetLane(hn::MaxOfLanes(Floats(), lanes));
}

HWY_INLINE hn::Vec<Words> plus_one_where(hn::Mask<Floats> mask, hn::Vec<Words> counts) {
    return hn::Sub(counts, hn::BitCast(Words(), hn::VecFromMask(Floats(), mask)));
}

/// Sums without a pivot. Nothing if a value is not finite, or if the mean is large compared with the spread.
HWY_INLINE std::optional<Moments> plain_moments(std::span<const float> values) {
    const Floats f;
    const std::size_t lanes = hn::Lanes(Doubles());
    auto low = hn::LoadU(f, values.data());
    auto high = low;
    auto zeros = hn::Zero(Words());
    const Vector zero = hn::Zero(Doubles());
    std::array sums = {zero, zero, zero, zero};
    std::array squares = sums;
    for (std::size_t index = 0; index < values.size(); index += sums.size() * lanes) {
        HWY_UNROLL(4)
        for (std::size_t part = 0; part < sums.size(); ++part) {
            const float* const at = values.data() + index + (part * lanes);
            const Vector value = load(at);
            sums[part] = hn::Add(sums[part], value);
            squares[part] = hn::MulAdd(value, value, squares[part]);
            if (part * lanes % hn::Lanes(f) == 0) {
                const auto floats = hn::LoadU(f, at);
                low = hn::Min(low, floats);
                high = hn::Max(high, floats);
                zeros = plus_one_where(hn::Eq(floats, hn::Zero(f)), zeros);
            }
        }
    }
    const double sum = total(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
    const double squared = total(hn::Add(hn::Add(squares[0], squares[1]), hn::Add(squares[2], squares[3])));
    const double spread = squared - (sum * sum / static_cast<double>(values.size()));
    // Up to here, the subtraction costs at most three of a double's digits.
    constexpr double kLeastShare = 1e-3;
    if (!std::isfinite(squared) || spread < kLeastShare * squared) {
        return std::nullopt;
    }
    return Moments{.finite = values.size(),
                   .zeros = hn::GetLane(hn::SumOfLanes(Words(), zeros)),
                   .min = -most(hn::Neg(low)),
                   .max = most(high),
                   .offsets = sum,
                   .spread = spread};
}

/// With no tolerance. Nothing if a value is not finite.
HWY_INLINE std::optional<ChangeSums> plain_changes(std::span<const float> before,
                                                   std::span<const float> after) {
    const Floats f;
    const std::size_t lanes = hn::Lanes(Doubles());
    auto largest_b = hn::Zero(f);
    auto same = hn::Zero(Words());
    Vector largest_change = hn::Zero(Doubles());
    Vector change_squared = largest_change;
    Vector a_squared = largest_change;
    Vector b_squared = largest_change;
    Vector product = largest_change;
    for (std::size_t at = 0; at < before.size(); at += 2 * lanes) {
        const Vector a0 = load(before.data() + at);
        const Vector b0 = load(after.data() + at);
        const Vector a1 = load(before.data() + at + lanes);
        const Vector b1 = load(after.data() + at + lanes);
        // Pairs are added first. Two parts for each of these sums would not fit in the registers.
        a_squared = hn::Add(a_squared, hn::MulAdd(a0, a0, hn::Mul(a1, a1)));
        b_squared = hn::Add(b_squared, hn::MulAdd(b0, b0, hn::Mul(b1, b1)));
        product = hn::Add(product, hn::MulAdd(a0, b0, hn::Mul(a1, b1)));
        const Vector change0 = hn::Abs(hn::Sub(b0, a0));
        const Vector change1 = hn::Abs(hn::Sub(b1, a1));
        largest_change = hn::Max(largest_change, hn::Max(change0, change1));
        change_squared = hn::Add(change_squared, hn::MulAdd(change0, change0, hn::Mul(change1, change1)));
        for (std::size_t part = 0; part < 2 * lanes; part += hn::Lanes(f)) {
            const auto floats = hn::LoadU(f, after.data() + at + part);
            largest_b = hn::Max(largest_b, hn::Abs(floats));
            same = plus_one_where(hn::Eq(floats, hn::LoadU(f, before.data() + at + part)), same);
        }
    }
    const double of_a = total(a_squared);
    const double of_b = total(b_squared);
    if (!std::isfinite(of_a + of_b)) {
        return std::nullopt;
    }
    return ChangeSums{.changed = before.size() - hn::GetLane(hn::SumOfLanes(Words(), same)),
                      .compared = before.size(),
                      .largest_change = most(largest_change),
                      .change_squared = total(change_squared),
                      .a_squared = of_a,
                      .b_squared = of_b,
                      .product = total(product),
                      .largest_b = most(largest_b),
                      .all_b_squared = of_b};
}

HWY_INLINE bool fills_the_plain_loops(std::size_t count) {
    return count > 0 && count % (4 * hn::Lanes(Doubles())) == 0;
}

Moments float_moments(std::span<const float> values) {
    const std::optional<Moments> plain =
        fills_the_plain_loops(values.size()) ? plain_moments(values) : std::nullopt;
    return plain ? *plain : moments_of(values);
}

Moments double_moments(std::span<const double> values) {
    return moments_of(values);
}

ChangeSums float_changes(std::span<const float> a, std::span<const float> b, const Tolerance& tolerance) {
    const bool is_plain =
        fills_the_plain_loops(a.size()) && tolerance.absolute == 0 && tolerance.relative == 0;
    const std::optional<ChangeSums> plain = is_plain ? plain_changes(a, b) : std::nullopt;
    return plain ? *plain : changes_of(a, b, tolerance);
}

ChangeSums double_changes(std::span<const double> a, std::span<const double> b, const Tolerance& tolerance) {
    return changes_of(a, b, tolerance);
}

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

void weighted_rows(std::span<const double> factors, std::span<const double> rows, std::size_t stride,
                   std::span<double> sums) {
    const std::size_t lanes = hn::Lanes(Doubles());
    std::size_t column = 0;
    // Two vectors at a time, since each sum must wait for the one before it.
    for (; column + (2 * lanes) <= sums.size(); column += 2 * lanes) {
        Vector low = load(&sums[column]);
        Vector high = load(&sums[column + lanes]);
        for (std::size_t at = column; const double factor : factors) {
            low = hn::MulAdd(hn::Set(Doubles(), factor), load(&rows[at]), low);
            high = hn::MulAdd(hn::Set(Doubles(), factor), load(&rows[at + lanes]), high);
            at += stride;
        }
        hn::StoreU(low, Doubles(), &sums[column]);
        hn::StoreU(high, Doubles(), &sums[column + lanes]);
    }
    for (; column < sums.size(); ++column) {
        for (std::size_t row = 0; row < factors.size(); ++row) {
            sums[column] += factors[row] * rows[(row * stride) + column];
        }
    }
}

}  // namespace
}  // namespace ckptscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckptscope::kernels {

HWY_EXPORT(float_moments);
HWY_EXPORT(double_moments);
HWY_EXPORT(float_changes);
HWY_EXPORT(double_changes);
HWY_EXPORT(weighted_rows);
HWY_EXPORT(bfloat16s);
HWY_EXPORT(float16s);

Moments moments_of(std::span<const float> values) {
    return HWY_DYNAMIC_DISPATCH(float_moments)(values);
}

Moments moments_of(std::span<const double> values) {
    return HWY_DYNAMIC_DISPATCH(double_moments)(values);
}

ChangeSums changes_of(std::span<const float> a, std::span<const float> b, const Tolerance& tolerance) {
    return HWY_DYNAMIC_DISPATCH(float_changes)(a, b, tolerance);
}

ChangeSums changes_of(std::span<const double> a, std::span<const double> b, const Tolerance& tolerance) {
    return HWY_DYNAMIC_DISPATCH(double_changes)(a, b, tolerance);
}

void add_weighted_rows(std::span<const double> factors, std::span<const double> rows, std::size_t stride,
                       std::span<double> sums) {
    HWY_DYNAMIC_DISPATCH(weighted_rows)(factors, rows, stride, sums);
}

void widen_bfloat16s(std::span<const std::uint16_t> bits, std::span<float> out) {
    HWY_DYNAMIC_DISPATCH(bfloat16s)(bits, out);
}

void widen_float16s(std::span<const std::uint16_t> bits, std::span<float> out) {
    HWY_DYNAMIC_DISPATCH(float16s)(bits, out);
}

}  // namespace ckptscope::kernels
#endif
