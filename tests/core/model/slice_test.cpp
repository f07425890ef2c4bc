#include "core/model/tensor/slice.h"

#include <gmock/gmock.h>

#include "core/model/source/plain_source.h"
#include "core/model/tensor/plane.h"
#include "core/model/tensor/small_floats.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Variable counting_variable(const Shape& shape) {
    const Extent extent = Extent::whole(memory_file("shard", packed(counting(element_count(shape)))));
    return {.name = "v",
            .dtype = DType::Float32,
            .shape = shape,
            .pieces = {{Box::whole(shape), std::make_shared<PlainSource>(extent)}}};
}

TEST(Slice, PicksWhatNumPyPicks) {
    const Variable matrix = counting_variable({3, 4});
    EXPECT_THAT(numbers(matrix, "1"), ElementsAre(4, 5, 6, 7));
    EXPECT_THAT(numbers(matrix, "1:, -1"), ElementsAre(7, 11));
    EXPECT_THAT(numbers(matrix, "...,0"), ElementsAre(0, 4, 8));
    EXPECT_THAT(numbers(matrix, "::2,1::2"), ElementsAre(1, 3, 9, 11));
    EXPECT_THAT(numbers(matrix, "::-1,3:0:-2"), ElementsAre(11, 9, 7, 5, 3, 1));
    EXPECT_THAT(numbers(matrix, "-99:1,2:99"), ElementsAre(2, 3));
    EXPECT_THAT(numbers(matrix, "2:1"), IsEmpty());
    EXPECT_EQ(Slice::parse("1,:2", matrix.shape).shape, Shape{2});
}

TEST(Slice, RefusesWhatNumPyRefuses) {
    for (const char* text : {"3", "-4", "0,0,0", "::0", "a", "1:2:3:4", "...,..."}) {
        EXPECT_THROW(Slice::parse(text, {3, 4}), Error) << text;
    }
}

TEST(Shape, AFlatVariableCanBeViewedUnderAnyThatFits) {
    EXPECT_EQ(parse_shape("60 x 8", 480), (Shape{60, 8}));
    EXPECT_EQ(parse_shape("-1,8", 480), (Shape{60, 8}));
    EXPECT_THAT(numbers(reshaped(counting_variable({6}), {2, 3}), ":,1"), ElementsAre(1, 4));
    EXPECT_THROW(reshaped(counting_variable({6}), parse_shape("4x2", 6)), Error);
    EXPECT_THROW(parse_shape("-1x4", 6), Error);
}

TEST(Shape, OneWhoseSizeOverflowsIsImpossibleEvenIfEmpty) {
    constexpr std::uint64_t kHuge = std::uint64_t{1} << 40U;
    EXPECT_TRUE(is_possible({kHuge, 64}));
    EXPECT_FALSE(is_possible({kHuge, kHuge}));
    EXPECT_FALSE(is_possible({0, kHuge, kHuge}));
}

TEST(Plane, ShowsTheLastTwoLongAxes) {
    Plane plane = Plane::of({3, 5, 1, 7, 1});
    plane.held[0] = 2;
    EXPECT_EQ(plane.box({1, 2, 3, 4}), (Box{{2, 1, 0, 2, 0}, {1, 3, 1, 4, 1}}));
    EXPECT_EQ(Plane::of({9}).rows(), 9);
    EXPECT_EQ(Plane::of({}).columns(), 1);
}

TEST(Plane, AFlattenedWindowIsCutIntoBoxesThatHoldEachCellOnce) {
    for (const bool has_rows_last : {false, true}) {
        const Plane plane = Plane::flattened({3, 2, 1, 4, 3}, has_rows_last);
        ASSERT_EQ(plane.columns(), 24);
        for (std::uint64_t range = 0; range < plane.columns() * plane.columns(); ++range) {
            const Window window{.top = 1,
                                .left = range / 24,
                                .rows = 2,
                                .columns = std::min((range % 24) + 1, 24 - (range / 24))};
            std::uint64_t cells = 0;
            for (const Window& part : plane.parts(window)) {
                EXPECT_TRUE(window.contains(part));
                EXPECT_EQ(plane.box(part).count(), part.rows * part.columns);
                EXPECT_EQ(plane.cell_of(plane.box(part).start), std::pair(part.top, part.left));
                EXPECT_EQ(intersection(plane.box(part), plane.box(window)), plane.box(part));
                cells += part.rows * part.columns;
            }
            EXPECT_EQ(cells, window.rows * window.columns);
        }
    }
    EXPECT_EQ(Plane::flattened({8, 4, 3, 3}, false).index(5, 16), (Index{5, 1, 2, 1}));
    EXPECT_EQ(Plane::flattened({3, 3, 4, 8}, true).index(5, 17), (Index{1, 1, 1, 5}));
}

TEST(SmallFloats, WidenExactly) {
    EXPECT_EQ(widen_float16(0x7BFF), 65504);
    EXPECT_EQ(widen_float16(0x8001), -0x1p-24F);
    EXPECT_TRUE(std::isinf(widen_float16(0x7C00)));
    EXPECT_EQ(widen_bfloat16(0xBFC0), -1.5);
    EXPECT_EQ(widen_float8_e4m3fn(0x7E), 448);
    EXPECT_EQ(widen_float8_e4m3fn(0x01), 0x1p-9F);
    EXPECT_TRUE(std::isnan(widen_float8_e4m3fn(0xFF)));
    EXPECT_EQ(widen_float8_e5m2(0x7B), 57344);
}

}  // namespace
}  // namespace ckptscope::test
