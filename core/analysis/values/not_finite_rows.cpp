#include "core/analysis/values/not_finite_rows.h"

#include <cmath>
#include <mutex>

#include "core/analysis/scan/scan.h"

namespace ckptscope {

namespace {

/// The tallies of all segments mark one bitmap.
struct RowMarker {
    std::vector<bool>* rows = nullptr;
    std::mutex* turn = nullptr;
    std::uint64_t width = 1;

    void add(Block& block) const {
        std::vector<std::uint64_t> found;
        for_each_block(block.values.size(), [&](std::size_t first, std::size_t count) {
            const std::span<const double> values = block.widener.doubles(block.values, first, count);
            for (std::size_t index = 0; index < count; ++index) {
                if (!std::isfinite(values[index])) {
                    const std::uint64_t position = block.position + first + index;
                    found.push_back(position / width);
                    index += width - 1 - (position % width);
                }
            }
        });
        const std::scoped_lock lock(*turn);
        for (const std::uint64_t row : found) {
            (*rows)[row] = true;
        }
    }
    void merge(const RowMarker& /*next*/) const {}
};

}  // namespace

std::vector<bool> not_finite_rows(const Variable& variable, JobContext& job) {
    std::vector<bool> rows(variable.shape.at(0));
    std::mutex turn;
    const auto start = [&](std::size_t /*item*/) {
        return RowMarker{
            .rows = &rows, .turn = &turn, .width = variable.count() / std::max(rows.size(), 1UL)};
    };
    std::ignore = value_of(Scan({ScanItem{.variable = &variable}}).tally(start, job).front());
    return rows;
}

}  // namespace ckptscope
