#include "core/model/source/computed_sources.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "core/model/source/plain_source.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

/// The ids of a joined table's rows, as a partitioner and `embedding_lookup` have them.
std::vector<std::uint64_t> ids_in_order(const PartitionStrategy& dealing) {
    std::vector<std::uint64_t> ids;
    for (std::uint64_t part = 0; part < dealing.parts; ++part) {
        for (std::uint64_t id = part; id < dealing.rows; id += dealing.parts) {
            ids.push_back(id);
        }
    }
    return ids;
}

/// Each element tells its id and its column.
Variable table(const PartitionStrategy& dealing, std::uint64_t width, float sign) {
    std::vector<float> values;
    for (const std::uint64_t id : ids_in_order(dealing)) {
        for (std::uint64_t column = 0; column < width; ++column) {
            values.push_back(sign * static_cast<float>(1 + (id * 10'000) + column));
        }
    }
    const Shape shape = {dealing.rows, width};
    return {.dtype = DType::Float32,
            .shape = shape,
            .pieces = {
                {.box = Box::whole(shape),
                 .source = std::make_shared<PlainSource>(Extent::whole(memory_file("m", packed(values))))}}};
}

RC_GTEST_PROP(Transfer, EachIdKeepsItsVectorWhateverThePartsAndShapes, ()) {
    const auto any_dealing = [] {
        const std::uint64_t rows = between(1, 40);
        return PartitionStrategy{.rows = rows, .parts = between(1, rows)};
    };
    const PartitionStrategy from = any_dealing();
    const PartitionStrategy to = any_dealing();
    // Wide rows are fetched one by one, and narrow ones together.
    const std::uint64_t scale = *rc::gen::element<std::uint64_t>(1, 700);
    const std::uint64_t from_width = scale * between(1, 3);
    const std::uint64_t width = scale * between(1, 3);
    Variable result = table(to, width, -1);
    const auto transfer = std::make_shared<const Transfer>(
        Transfer{table(from, from_width, 1), from, result.shape, to, result});
    result.pieces[0].source = transfer_source(transfer, result.pieces[0].box);

    const std::uint64_t first_column = between(0, width - 1);
    std::vector<double> expected;
    for (const std::uint64_t id : ids_in_order(to)) {
        for (std::uint64_t column = first_column; column < width; ++column) {
            expected.push_back((id < from.rows && column < from_width ? 1 : -1) *
                               static_cast<double>(1 + (id * 10'000) + column));
        }
    }
    RC_ASSERT(numbers(result, ":," + std::to_string(first_column) + ":") == expected);
}

}  // namespace
}  // namespace ckptscope::test
