#include "core/analysis/values/row_tally.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/analysis/scan/kernels/kernels.h"

namespace ckptscope {
namespace {

constexpr std::size_t kMostBands = 100;

bool moved_farther(const RowSurvey::Moved& a, const RowSurvey::Moved& b) {
    return std::tie(b.l2, a.row) < std::tie(a.l2, b.row);
}

}  // namespace

RowTally::RowTally(const Variable& variable, std::size_t most)
    : width_(variable.shape.empty() || variable.count() == 0 ? 1 : variable.count() / variable.shape[0]),
      most_(most) {}

void RowTally::add(Block& block) {
    const bool has_before = block.before.size() > 0;
    const DType dtype = block.values.dtype();
    const DType earlier = has_before ? block.before.dtype() : dtype;
    for_each_block(block.values.size(), [&](std::size_t first, std::size_t count) {
        if (fits_float(dtype) && fits_float(earlier)) {
            const std::span<const float> values = block.widener.floats(block.values, first, count);
            add_rows(block, first, values,
                     has_before ? block.before_widener.floats(block.before, first, count) : values);
        } else if (!has_before || (fits_double(dtype) && fits_double(earlier))) {
            const std::span<const double> values = block.widener.doubles(block.values, first, count);
            add_rows(block, first, values,
                     has_before ? block.before_widener.doubles(block.before, first, count) : values);
        } else {
            for (std::size_t index = first, length = 0; index < first + count; index += length) {
                length = std::min(first + count - index, width_ - ((block.position + index) % width_));
                add_exactly(block, index, length);
            }
        }
    });
}

template <typename T>
void RowTally::add_rows(const Block& block, std::size_t first, std::span<const T> values,
                        std::span<const T> before) {
    constexpr std::size_t kRowsAtOnce = 256;
    std::array<double, kRowsAtOnce> sums{};
    for (std::size_t index = 0; index < values.size();) {
        const std::uint64_t position = block.position + first + index;
        const std::size_t length = std::min(values.size() - index, width_ - (position % width_));
        const bool are_whole = length == width_;
        const std::span squares =
            std::span(sums).first(are_whole ? std::min((values.size() - index) / width_, kRowsAtOnce) : 1);
        kernels::squared_distances(values.subspan(index, squares.size() * length),
                                   before.subspan(index, squares.size() * length), squares);
        const double least = are_whole ? least_ranked() : 0;
        for (std::uint64_t number = position / width_; const double sum : squares) {
            // The squares of doubles may underflow.
            const bool is_exact =
                std::isnormal(sum) ||
                (sum == 0 && (std::is_same_v<T, float> || std::ranges::equal(values.subspan(index, length),
                                                                             before.subspan(index, length))));
            if (!is_exact) {
                add_exactly(block, first + index, length);
            } else if (sum < least) {
                closed_.moved_rows += sum > 0 ? 1 : 0;
            } else {
                append({.number = number, .squares = sum});
            }
            index += length;
            ++number;
        }
    }
}

void RowTally::add_exactly(const Block& block, std::size_t first, std::size_t count) {
    const Values& before = block.before.size() > 0 ? block.before : block.values;
    Row row{.number = (block.position + first) / width_};
    for (std::size_t index = first; index < first + count; ++index) {
        if (!row.not_finite && !std::isfinite(block.values.number(index))) {
            row.not_finite = block.position + index;
        }
        const long double square = std::norm(exact_number(block.values, index) - exact_number(before, index));
        row.squares += std::isfinite(square) ? square : 0;
    }
    append(row);
}

double RowTally::least_ranked() const {
    constexpr double kRoundingMargin = 1 - 1e-9;
    if (most_ == 0) {
        return std::numeric_limits<double>::infinity();
    }
    const double l2 = closed_.moved.size() == most_ ? closed_.moved.front().l2 : 0;
    return std::max(l2 * l2 * kRoundingMargin, std::numeric_limits<double>::min());
}

void RowTally::merge(const RowTally& next) {
    if (next.first_) {
        append(*next.first_);
    }
    if (next.last_) {
        close_last();
        std::ranges::for_each(next.closed_.moved, [this](const RowSurvey::Moved& moved) { rank(moved); });
        std::ranges::for_each(next.closed_.not_finite, [this](const RowSurvey::Band& band) { note(band); });
        closed_.moved_rows += next.closed_.moved_rows;
        closed_.not_finite_rows += next.closed_.not_finite_rows;
        last_ = next.last_;
    }
}

RowSurvey RowTally::finish() const {
    RowTally all;
    all.most_ = most_;
    all.first_ = Row{.number = std::numeric_limits<std::uint64_t>::max()};  // So that no real row stays open.
    all.merge(*this);
    all.close_last();
    std::ranges::sort(all.closed_.moved, moved_farther);
    return all.closed_;
}

void RowTally::append(const Row& row) {
    std::optional<Row>& open = last_ ? last_ : first_;
    if (!open) {
        open = row;
    } else if (open->number == row.number) {
        open->squares += row.squares;
        open->not_finite = open->not_finite ? open->not_finite : row.not_finite;
    } else {
        close_last();
        last_ = row;
    }
}

void RowTally::close_last() {
    const std::optional<Row> row = std::exchange(last_, std::nullopt);
    if (row && row->squares > 0) {
        ++closed_.moved_rows;
        rank({.row = row->number, .l2 = narrowed(std::sqrt(row->squares))});
    }
    if (row && row->not_finite) {
        ++closed_.not_finite_rows;
        note({.first = row->number, .count = 1, .position = *row->not_finite});
    }
}

/// Keeps a heap whose top is the row that moved least.
void RowTally::rank(const RowSurvey::Moved& moved) {
    std::vector<RowSurvey::Moved>& heap = closed_.moved;
    if (heap.size() < most_ || (!heap.empty() && moved_farther(moved, heap.front()))) {
        heap.push_back(moved);
        std::ranges::push_heap(heap, moved_farther);
    }
    if (heap.size() > most_) {
        std::ranges::pop_heap(heap, moved_farther);
        heap.pop_back();
    }
}

void RowTally::note(const RowSurvey::Band& band) {
    std::vector<RowSurvey::Band>& bands = closed_.not_finite;
    if (!bands.empty() && bands.back().first + bands.back().count == band.first) {
        bands.back().count += band.count;
    } else if (bands.size() < kMostBands) {
        bands.push_back(band);
    }
}

}  // namespace ckptscope
