#include "core/model/source/variable_reader.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "core/codec/crc32c.h"
#include "core/model/source/plain_source.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// Every element holds its own row-major position in the variable, so any box can be checked by itself.
std::vector<std::int32_t> positions_in(const Box& box, const Shape& shape) {
    std::vector<std::int32_t> positions;
    for (std::uint64_t element = 0; element < box.count(); ++element) {
        const Index within = unflatten(element, box.shape);
        std::uint64_t position = 0;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            position = (position * shape[axis]) + box.start[axis] + within[axis];
        }
        positions.push_back(static_cast<std::int32_t>(position));
    }
    return positions;
}

/// A view into a storage that other tensors may share, as PyTorch has.
class StridedSource final : public Source {
public:
    StridedSource(Extent storage, Shape shape, Index strides)
        : storage_(std::move(storage)), shape_(std::move(shape)), strides_(std::move(strides)) {}

    std::vector<Extent> extents() const override { return {storage_}; }
    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<Reader>(this, &context);
    }

private:
    struct Reader final : ElementReader {
        Reader(const StridedSource* of, ReadContext* in) : source(of), context(in) {}

        void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
            for (std::size_t element = 0; element < count; ++element) {
                const Index index = unflatten(first + element, source->shape_);
                const std::uint64_t stored =
                    std::inner_product(index.begin(), index.end(), source->strides_.begin(), 0UL);
                context->files().read(source->storage_.file, stored * sizeof(std::int32_t),
                                      out.bytes(at + element, 1));
            }
        }

        const StridedSource* source;
        ReadContext* context;
    };

    Extent storage_;
    Shape shape_;
    Index strides_;
};

/// A stream, as deflate is: it fails the test if it is asked to go back, and counts its passes.
class StreamSource final : public Source {
public:
    explicit StreamSource(SourcePtr inner) : inner_(std::move(inner)) {}

    std::vector<Extent> extents() const override { return inner_->extents(); }
    bool can_seek() const override { return false; }
    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        ++passes_;
        return std::make_unique<Reader>(inner_->open(context));
    }
    int passes() const { return passes_; }

private:
    struct Reader final : ElementReader {
        explicit Reader(std::unique_ptr<ElementReader> from) : inner(std::move(from)) {}

        void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
            EXPECT_GE(first, std::exchange(reached, first + count));
            inner->read(first, count, out, at);
        }

        std::unique_ptr<ElementReader> inner;
        std::uint64_t reached = 0;
    };

    SourcePtr inner_;
    mutable int passes_ = 0;
};

SourcePtr plain(const std::vector<std::int32_t>& values, bool is_corrupt = false) {
    const Extent extent = Extent::whole(memory_file("shard", packed(values)));
    return std::make_shared<PlainSource>(
        extent, Checksum{extent, crc32c(bytes_of(packed(values))) + (is_corrupt ? 1 : 0)});
}

SourcePtr column_major(const std::vector<std::int32_t>& values, const Shape& shape) {
    Index strides(shape.size());
    std::exclusive_scan(shape.begin(), shape.end(), strides.begin(), 1UL, std::multiplies());
    std::vector<std::int32_t> stored(values.size());
    for (std::size_t element = 0; element < values.size(); ++element) {
        const Index index = unflatten(element, shape);
        stored[std::inner_product(index.begin(), index.end(), strides.begin(), 0UL)] = values[element];
    }
    return std::make_shared<StridedSource>(Extent::whole(memory_file("storage", packed(stored))), shape,
                                           strides);
}

std::uint64_t any_below(std::uint64_t bound) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::uint64_t>(0, bound));
}

Shape any_shape() {
    Shape shape(any_below(5));
    std::ranges::generate(shape, [] { return 1 + any_below(7); });
    return shape;
}

Box any_box(const Shape& shape) {
    Box box;
    for (const std::uint64_t length : shape) {
        box.start.push_back(any_below(length));
        box.shape.push_back(any_below(length - box.start.back()) + 1);
    }
    return box;
}

std::vector<Box> any_tiling(const Shape& shape) {
    std::vector<Box> boxes = {Box::whole(shape)};
    for (std::uint64_t cuts = shape.empty() ? 0 : any_below(10); cuts > 0; --cuts) {
        Box& first = boxes[any_below(boxes.size())];
        const std::size_t axis = any_below(shape.size());
        if (const std::uint64_t kept = any_below(first.shape[axis]); kept > 0) {
            Box second = first;
            second.start[axis] += kept;
            second.shape[axis] -= kept;
            first.shape[axis] = kept;
            boxes.push_back(second);
        }
    }
    return boxes;
}

Piece any_kind_of_piece(const Box& box, const Shape& shape) {
    const std::vector<std::int32_t> values = positions_in(box, shape);
    switch (any_below(5)) {
        case 0: return {box, plain(values)};
        case 1: return {box, column_major(values, box.shape)};
        case 2: return {box, std::make_shared<StreamSource>(plain(values))};
        case 3: return {box, lost_source({.cause = "this rank is gone"}), {plain(values)}};
        default: return {box, plain(std::vector<std::int32_t>(values.size()), true), {plain(values)}};
    }
}

Variable any_variable() {
    Variable variable{.name = "v", .dtype = DType::Int32, .shape = any_shape()};
    for (const Box& box : any_tiling(variable.shape)) {
        variable.pieces.push_back(any_kind_of_piece(box, variable.shape));
    }
    return variable;
}

RC_GTEST_PROP(VariableReader, ReadsAnyBoxesInAnyOrderFromAnyTiling, ()) {
    const Variable variable = any_variable();
    JobContext job;
    ReadContext context(job);
    VariableReader reader(variable, Box::whole(variable.shape), context);
    Values values(DType::Int32);
    for (int round = 0; round < 4; ++round) {
        const Box box = any_box(variable.shape);
        reader.read(box, values);
        RC_ASSERT(std::string(chars_of(values.bytes())) == packed(positions_in(box, variable.shape)));
    }
}

RC_GTEST_PROP(VariableReader, ChunksGiveABoxInOrderAndPassOnceOverAStream, ()) {
    Variable variable{.name = "v", .dtype = DType::Int32, .shape = any_shape()};
    std::vector<std::shared_ptr<StreamSource>> streams;
    for (const Box& box : any_tiling(variable.shape)) {
        streams.push_back(std::make_shared<StreamSource>(plain(positions_in(box, variable.shape))));
        variable.pieces.push_back({box, streams.back()});
    }
    const Box box = any_box(variable.shape);
    const std::uint64_t most = 1 + any_below(40);
    const Chunks chunks(box, most);
    JobContext job;
    ReadContext context(job);
    VariableReader reader(variable, box, context);
    Values values(DType::Int32);
    std::string bytes;
    for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
        reader.read(chunks[chunk], values);
        RC_ASSERT(values.size() <= most);
        bytes += chars_of(values.bytes());
    }
    RC_ASSERT(bytes == packed(positions_in(box, variable.shape)));
    RC_ASSERT(std::ranges::all_of(streams, [](const auto& stream) { return stream->passes() <= 1; }));
}

RC_GTEST_PROP(VariableReader, ALostPieceCostsOnlyTheBoxesThatTouchIt, ()) {
    Variable variable = any_variable();
    const auto lost =
        variable.pieces.begin() + static_cast<std::ptrdiff_t>(any_below(variable.pieces.size()));
    const Box gap = lost->box;
    variable.pieces.erase(lost);
    const Box box = any_box(variable.shape);
    JobContext job;
    ReadContext context(job);
    RC_ASSERT((error_of([&] { read_box(variable, box, context); }) != "no error") == box.overlaps(gap));
}

RC_GTEST_PROP(Box, OverlapIsFoundExactlyWhereTwoBoxesShareAnElement, ()) {
    const Shape shape = any_shape();
    std::vector<Box> boxes = any_tiling(shape);
    boxes.at(any_below(boxes.size())) = any_box(shape);
    std::vector<const Box*> pointers;
    std::set<std::int32_t> distinct;
    std::size_t total = 0;
    for (const Box& box : boxes) {
        pointers.push_back(&box);
        std::ranges::copy(positions_in(box, shape), std::inserter(distinct, distinct.end()));
        total += box.count();
    }
    RC_ASSERT(any_overlap(pointers) == (distinct.size() < total));
}

TEST(VariableReader, WrongBytesAreWithheldUnlessTheUserInsists) {
    const Variable variable{.name = "v",
                            .dtype = DType::Int32,
                            .shape = {3},
                            .pieces = {{Box::whole({3}), plain({4, 5, 6}, true)}}};
    EXPECT_THAT(error_of([&] { numbers(variable, "1"); }),
                AllOf(StartsWith("shard: v: "), HasSubstr("checksum")));
    JobContext job;
    ReadContext context(job, Checksums::Ignore);
    EXPECT_EQ(read_box(variable, {{1}, {1}}, context).text(0), "5");
}

TEST(VariableReader, ReachesPastFourBillionElements) {
    const Extent one = Extent::whole(memory_file("storage", packed<std::int32_t>({7, 8})));
    const Shape shape = {std::uint64_t{1} << 40U, 2};
    const Variable broadcast{
        .name = "v",
        .dtype = DType::Int32,
        .shape = shape,
        .pieces = {{Box::whole(shape), std::make_shared<StridedSource>(one, shape, Index{0, 1})}}};
    EXPECT_THAT(numbers(broadcast, "-2:"), ElementsAre(7, 8, 7, 8));
}

}  // namespace
}  // namespace ckptscope::test
