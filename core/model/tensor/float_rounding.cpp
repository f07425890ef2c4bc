#include "core/model/tensor/float_rounding.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/model/tensor/small_floats.h"

namespace ckptscope {
namespace {

/// Straight from the double, since going through a float would round twice.
template <typename Bits, unsigned kFraction, bool kHasInfinity = true>
Bits narrowed(double number) {
    constexpr unsigned kWidth = 8 * sizeof(Bits);
    constexpr std::uint64_t kBias = (1U << (kWidth - kFraction - 2)) - 1;
    constexpr std::uint64_t kNaN = (1U << (kWidth - 1)) - 1;
    constexpr std::uint64_t kTooLarge = kHasInfinity ? kNaN >> kFraction << kFraction : kNaN - 1;
    constexpr unsigned kDropped = 52 - kFraction;
    constexpr auto kLeastNormal = std::bit_cast<double>((1024 - kBias) << 52U);

    const double size = std::abs(number);
    std::uint64_t bits = kNaN;
    if (size < kLeastNormal) {
        // The last bit of `kShifter` equals the smallest subnormal, so the addition does the rounding.
        constexpr double kShifter = kLeastNormal * static_cast<double>(std::uint64_t{1} << kDropped);
        bits = std::bit_cast<std::uint64_t>(size + kShifter) - std::bit_cast<std::uint64_t>(kShifter);
    } else if (!std::isnan(size)) {
        const std::uint64_t wide = std::bit_cast<std::uint64_t>(size) - ((1023 - kBias) << 52U);
        const std::uint64_t half = (std::uint64_t{1} << (kDropped - 1)) - 1 + ((wide >> kDropped) & 1U);
        bits = std::min((wide + half) >> kDropped, kTooLarge);
    }
    return static_cast<Bits>(std::signbit(number) ? bits | (kNaN + 1) : bits);
}

/// What is too large becomes NaN, as in PyTorch.
template <unsigned kFraction>
std::uint8_t narrowed_fnuz(double number) {
    constexpr std::uint8_t kNaN = 0x80;
    constexpr int kLeastExponent = 1 - static_cast<int>(64U >> kFraction);
    if (!std::isfinite(number)) {
        return kNaN;
    }
    const int exponent = number == 0 ? kLeastExponent : std::max(std::ilogb(number), kLeastExponent);
    const double code = std::ldexp(exponent - kLeastExponent, kFraction) +
                        std::nearbyint(std::ldexp(std::abs(number), static_cast<int>(kFraction) - exponent));
    if (code >= kNaN) {
        return kNaN;
    }
    return static_cast<std::uint8_t>(number < 0 && code > 0 ? code + kNaN : code);
}

template <typename Stored, typename Widen>
void add_each(Bytes bytes, double weight, std::span<double> sums, Widen widen) {
    for (std::size_t index = 0; index < sums.size(); ++index) {
        Stored stored{};
        std::memcpy(&stored, &bytes[index * sizeof(Stored)], sizeof(Stored));
        sums[index] += weight * static_cast<double>(widen(stored));
    }
}

template <auto kNarrow>
void store_each(std::span<const double> numbers, MutableBytes bytes) {
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        const auto stored = kNarrow(numbers[index]);
        std::memcpy(&bytes[index * sizeof(stored)], &stored, sizeof(stored));
    }
}

float to_float(double number) {
    // C++ leaves the conversion of what is out of range undefined.
    constexpr double kTooLarge = 0x1.ffffffp127;
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return static_cast<float>(std::abs(number) >= kTooLarge ? std::copysign(kInfinity, number) : number);
}

}  // namespace

void accumulate(const Values& floats, double weight, std::span<double> sums) {
    const Bytes bytes = floats.bytes();
    switch (floats.dtype()) {
        case DType::Float8E4M3FN: add_each<std::uint8_t>(bytes, weight, sums, widen_float8_e4m3fn); break;
        case DType::Float8E5M2: add_each<std::uint8_t>(bytes, weight, sums, widen_float8_e5m2); break;
        case DType::Float8E4M3FNUZ: add_each<std::uint8_t>(bytes, weight, sums, widen_float8_e4m3fnuz); break;
        case DType::Float8E5M2FNUZ: add_each<std::uint8_t>(bytes, weight, sums, widen_float8_e5m2fnuz); break;
        case DType::Float16: add_each<std::uint16_t>(bytes, weight, sums, widen_float16); break;
        case DType::BFloat16: add_each<std::uint16_t>(bytes, weight, sums, widen_bfloat16); break;
        case DType::Float32: add_each<float>(bytes, weight, sums, std::identity()); break;
        default: add_each<double>(bytes, weight, sums, std::identity());
    }
}

void narrow(std::span<const double> numbers, Values& out, std::size_t at) {
    const MutableBytes bytes = out.bytes(at, numbers.size());
    switch (out.dtype()) {
        case DType::Float8E4M3FN: store_each<narrowed<std::uint8_t, 3, false>>(numbers, bytes); break;
        case DType::Float8E5M2: store_each<narrowed<std::uint8_t, 2>>(numbers, bytes); break;
        case DType::Float8E4M3FNUZ: store_each<narrowed_fnuz<3>>(numbers, bytes); break;
        case DType::Float8E5M2FNUZ: store_each<narrowed_fnuz<2>>(numbers, bytes); break;
        case DType::Float16: store_each<narrowed<std::uint16_t, 10>>(numbers, bytes); break;
        case DType::BFloat16: store_each<narrowed<std::uint16_t, 7>>(numbers, bytes); break;
        case DType::Float32: store_each<to_float>(numbers, bytes); break;
        default: std::ranges::copy(std::as_bytes(numbers), bytes.begin());
    }
}

double rounded_to(DType dtype, double number) {
    Values one(dtype, 1);
    narrow({&number, 1}, one, 0);
    return one.number(0);
}

bool overflows(DType dtype, double number) {
    // Halving moves only the exponent, so it shows where the rounding would have gone with no limit.
    return dtype == DType::Float8E4M3FN ? 2 * rounded_to(dtype, std::abs(number) / 2) > rounded_to(dtype, 1e9)
                                        : !std::isnan(number) && !std::isfinite(rounded_to(dtype, number));
}

}  // namespace ckptscope
