#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "core/model/tensor/float_rounding.h"

namespace ckptscope {
namespace {

/// In ascending order, since that is the order of their bits.
std::vector<double> finite_values_from_zero(DType dtype) {
    std::vector<double> numbers;
    Values one(dtype, 1);
    for (std::uint16_t bits = 0;; ++bits) {
        std::memcpy(one.bytes(0, 1).data(), &bits, width_of(dtype));
        if (!std::isfinite(one.number(0))) {
            return numbers;
        }
        numbers.push_back(one.number(0));
    }
}

TEST(Narrowing, EveryGapBetweenTwoValuesIsRoundedToTheNearestAndTiesToTheEven) {
    for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float8E4M3FN, DType::Float8E5M2}) {
        const std::vector<double> numbers = finite_values_from_zero(dtype);
        for (std::size_t bits = 0; bits + 1 < numbers.size(); ++bits) {
            const double below = numbers[bits];
            const double above = numbers[bits + 1];
            const double tie = (below + above) / 2;
            ASSERT_EQ(rounded_to(dtype, -above), -above);
            ASSERT_EQ(rounded_to(dtype, std::nextafter(tie, below)), below);
            ASSERT_EQ(rounded_to(dtype, std::nextafter(tie, above)), above);
            ASSERT_EQ(rounded_to(dtype, tie), bits % 2 == 0 ? below : above);
        }
    }
}

TEST(Narrowing, OverflowBeginsHalfAStepAboveTheLargestValue) {
    for (const auto& [dtype, first] : {std::pair(DType::Float16, 65'520.0),
                                       {DType::Float8E5M2, 61'440.0},
                                       {DType::Float8E4M3FN, std::nextafter(464.0, 500.0)},
                                       {DType::BFloat16, 0x1.ffp127},
                                       {DType::Float32, 0x1.ffffffp127}}) {
        EXPECT_FALSE(overflows(dtype, std::nextafter(first, 0))) << name_of(dtype);
        EXPECT_TRUE(overflows(dtype, first)) << name_of(dtype);
        EXPECT_TRUE(overflows(dtype, -1e300)) << name_of(dtype);
        EXPECT_EQ(rounded_to(dtype, -first), dtype == DType::Float8E4M3FN ? -448 : -INFINITY);
    }
}

TEST(Narrowing, NaNAndTheSignOfZeroStay) {
    for (const DType dtype : kFloatTypes) {
        EXPECT_TRUE(std::isnan(rounded_to(dtype, NAN))) << name_of(dtype);
        EXPECT_TRUE(std::signbit(rounded_to(dtype, -0.0))) << name_of(dtype);
    }
}

}  // namespace
}  // namespace ckptscope
