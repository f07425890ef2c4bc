#include "core/analysis/scan/kernels/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

// Highway compiles this file once for each instruction set, by including it again.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/analysis/scan/kernels/kernels.cpp"
#include <hwy/foreach_target.h>
#include "core/analysis/scan/kernels/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ckptscope::kernels::HWY_NAMESPACE {
namespace {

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

HWY_INLINE hn::Vec<Words> plus_one_where(hn::Mask<Floats> mask, hn::Vec<Words> counts) {
    return hn::Sub(counts, hn::BitCast(Words(), hn::VecFromMask(Floats(), mask)));
}

/// A vector of floats, and the same values as two vectors of doubles.
struct Widened {
    hn::Vec<Floats> floats;
    std::array<Vector, 2> doubles;
};

// With one lane, a vector of floats has no halves, and the plain loops are not used.
#if HWY_TARGET == HWY_SCALAR
template <typename T>
HWY_INLINE std::array<Widened, 2> load_two(const T* /*values*/) {
    return {};
}
#else
HWY_INLINE std::array<Widened, 2> load_two(const float* values) {
    const std::size_t lanes = hn::Lanes(Doubles());
    return {{{hn::LoadU(Floats(), values), {load(values), load(values + lanes)}},
             {hn::LoadU(Floats(), values + (2 * lanes)),
              {load(values + (2 * lanes)), load(values + (3 * lanes))}}}};
}

HWY_INLINE Widened widened(hn::Vec<Words> bits) {
    const hn::Half<Floats> half;
    const auto floats = hn::BitCast(Floats(), bits);
    return {floats,
            {hn::PromoteTo(Doubles(), hn::LowerHalf(half, floats)),
             hn::PromoteTo(Doubles(), hn::UpperHalf(half, floats))}};
}

/// Bfloat16s: first those at even places, then those at odd ones.
HWY_INLINE std::array<Widened, 2> load_two(const std::uint16_t* bits) {
    const auto pairs = hn::BitCast(Words(), hn::LoadU(hn::Repartition<std::uint16_t, Words>(), bits));
    return {widened(hn::ShiftLeft<16>(pairs)), widened(hn::And(pairs, hn::Set(Words(), 0xFFFF0000U)))};
}
#endif

HWY_INLINE bool fills_the_plain_loops(std::size_t count) {
    return HWY_TARGET != HWY_SCALAR && count > 0 && count % (2 * hn::Lanes(Floats())) == 0;
}

/// Sums without a pivot. Nothing if a value is not finite, or if the mean is large compared with the spread.
template <typename T>
HWY_INLINE std::optional<Moments> plain_moments(std::span<const T> values) {
    if (!fills_the_plain_loops(values.size())) {
        return std::nullopt;
    }
    const Floats f;
    auto low = load_two(values.data())[0].floats;
    auto high = low;
    auto zeros = hn::Zero(Words());
    const Vector zero = hn::Zero(Doubles());
    std::array sums = {zero, zero};
    std::array squares = {zero, zero, zero, zero};
    for (std::size_t index = 0; index < values.size(); index += 2 * hn::Lanes(f)) {
        const std::array<Widened, 2> two = load_two(values.data() + index);
        HWY_UNROLL(2)
        for (std::size_t part = 0; part < 2; ++part) {
            const auto [first, second] = two[part].doubles;
            sums[part] = hn::Add(sums[part], hn::Add(first, second));
            squares[part] = hn::MulAdd(first, first, squares[part]);
            squares[part + 2] = hn::MulAdd(second, second, squares[part + 2]);
        }
        low = hn::Min(low, hn::Min(two[0].floats, two[1].floats));
        high = hn::Max(high, hn::Max(two[0].floats, two[1].floats));
        zeros = plus_one_where(hn::Eq(two[1].floats, hn::Zero(f)),
                               plus_one_where(hn::Eq(two[0].floats, hn::Zero(f)), zeros));
    }
    const double sum = total(hn::Add(sums[0], sums[1]));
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

/// Nothing if there is a tolerance, or a value is not finite.
template <typename T>
HWY_INLINE std::optional<ChangeSums> plain_changes(std::span<const T> before, std::span<const T> after,
                                                   const Tolerance& tolerance) {
    if (!fills_the_plain_loops(before.size()) || tolerance.absolute != 0 || tolerance.relative != 0) {
        return std::nullopt;
    }
    const Floats f;
    auto largest_b = hn::Zero(f);
    auto same = hn::Zero(Words());
    Vector largest_change = hn::Zero(Doubles());
    Vector change_squared = largest_change;
    Vector a_squared = largest_change;
    Vector b_squared = largest_change;
    Vector product = largest_change;
    for (std::size_t at = 0; at < before.size(); at += 2 * hn::Lanes(f)) {
        const std::array<Widened, 2> a = load_two(before.data() + at);
        const std::array<Widened, 2> b = load_two(after.data() + at);
        HWY_UNROLL(2)
        for (std::size_t part = 0; part < 2; ++part) {
            const auto [a0, a1] = a[part].doubles;
            const auto [b0, b1] = b[part].doubles;
            // Pairs are added first. Two parts for each of these sums would not fit in the registers.
            a_squared = hn::Add(a_squared, hn::MulAdd(a0, a0, hn::Mul(a1, a1)));
            b_squared = hn::Add(b_squared, hn::MulAdd(b0, b0, hn::Mul(b1, b1)));
            product = hn::Add(product, hn::MulAdd(a0, b0, hn::Mul(a1, b1)));
            const Vector change0 = hn::Abs(hn::Sub(b0, a0));
            const Vector change1 = hn::Abs(hn::Sub(b1, a1));
            largest_change = hn::Max(largest_change, hn::Max(change0, change1));
            change_squared = hn::Add(change_squared, hn::MulAdd(change0, change0, hn::Mul(change1, change1)));
            largest_b = hn::Max(largest_b, hn::Abs(b[part].floats));
            same = plus_one_where(hn::Eq(a[part].floats, b[part].floats), same);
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

std::optional<Moments> bfloat16_moments(std::span<const std::uint16_t> bits) {
    return plain_moments(bits);
}

std::optional<ChangeSums> bfloat16_changes(std::span<const std::uint16_t> a, std::span<const std::uint16_t> b,
                                           const Tolerance& tolerance) {
    return plain_changes(a, b, tolerance);
}

Moments float_moments(std::span<const float> values) {
    const std::optional<Moments> plain = plain_moments(values);
    return plain ? *plain : moments_of(values);
}

Moments double_moments(std::span<const double> values) {
    return moments_of(values);
}

ChangeSums float_changes(std::span<const float> a, std::span<const float> b, const Tolerance& tolerance) {
    const std::optional<ChangeSums> plain = plain_changes(a, b, tolerance);
    return plain ? *plain : changes_of(a, b, tolerance);
}

ChangeSums double_changes(std::span<const double> a, std::span<const double> b, const Tolerance& tolerance) {
    return changes_of(a, b, tolerance);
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
HWY_EXPORT(bfloat16_moments);
HWY_EXPORT(bfloat16_changes);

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

std::optional<Moments> plain_moments_of_bfloat16s(std::span<const std::uint16_t> bits) {
    return HWY_DYNAMIC_DISPATCH(bfloat16_moments)(bits);
}

std::optional<ChangeSums> plain_changes_of_bfloat16s(std::span<const std::uint16_t> a,
                                                     std::span<const std::uint16_t> b,
                                                     const Tolerance& tolerance) {
    return HWY_DYNAMIC_DISPATCH(bfloat16_changes)(a, b, tolerance);
}

}  // namespace ckptscope::kernels
#endif
