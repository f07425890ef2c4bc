#include "core/analysis/values/row_survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/analysis/scan/scan.h"
#include "core/base/text.h"
#include "core/model/results/sums.h"

namespace ckptscope {
namespace {

constexpr std::size_t kMostBands = 100;

bool moved_farther(const RowSurvey::Moved& a, const RowSurvey::Moved& b) {
    return std::tie(b.l2, a.row) < std::tie(a.l2, b.row);
}

/// The first and the last row of a tally stay open, since a segment may hold only a part of them.
class RowTally {
public:
    RowTally() = default;
    RowTally(std::uint64_t width, std::size_t most) : width_(width), most_(most) {}

    void add(Block& block) {
        for_each_block(block.values.size(), [&](std::size_t first, std::size_t count) {
            const std::span<const double> values = block.widener.doubles(block.values, first, count);
            const bool has_before = block.before.size() > 0;
            const std::span<const double> before =
                has_before ? block.before_widener.doubles(block.before, first, count) : values;
            const bool is_rounded =
                has_before && !(fits_double(block.values.dtype()) && fits_double(block.before.dtype()));
            for (std::size_t index = 0; index < count;) {
                const std::uint64_t position = block.position + first + index;
                const std::size_t end = std::min(count, index + width_ - (position % width_));
                Row row{.number = position / width_};
                if (!is_rounded &&
                    row.add_at_once(values.subspan(index, end - index), before.subspan(index, end - index))) {
                    index = end;
                }
                for (; index < end; ++index) {
                    const std::complex<long double> earlier =
                        exact_number(has_before ? block.before : block.values, first + index);
                    row.add(block.position + first + index, values[index],
                            std::norm(exact_number(block.values, first + index) - earlier));
                }
                append(row);
            }
        });
    }

    void merge(const RowTally& next) {
        if (next.first_) {
            append(*next.first_);
        }
        if (next.last_) {
            close_last();
            std::ranges::for_each(next.closed_.moved, [this](const RowSurvey::Moved& moved) { rank(moved); });
            std::ranges::for_each(next.closed_.not_finite,
                                  [this](const RowSurvey::Band& band) { note(band); });
            closed_.moved_rows += next.closed_.moved_rows;
            closed_.not_finite_rows += next.closed_.not_finite_rows;
            last_ = next.last_;
        }
    }

    RowSurvey finish() const {
        RowTally all(width_, most_);
        all.first_ =
            Row{.number = std::numeric_limits<std::uint64_t>::max()};  // So that no real row stays open.
        all.merge(*this);
        all.close_last();
        std::ranges::sort(all.closed_.moved, moved_farther);
        return all.closed_;
    }

private:
    struct Row {
        std::uint64_t number = 0;
        long double squares = 0;
        /// The position of its first NaN or Inf.
        std::optional<std::uint64_t> not_finite;

        /// Adds nothing and returns false if doubles are not enough, as for a NaN.
        bool add_at_once(std::span<const double> values, std::span<const double> before) {
            const double sum =
                std::transform_reduce(values.begin(), values.end(), before.begin(), 0.0, std::plus(),
                                      [](double a, double b) { return (a - b) * (a - b); });
            const bool is_good = std::isnormal(sum) || (sum == 0 && std::ranges::equal(values, before));
            squares += is_good ? sum : 0;
            return is_good;
        }

        void add(std::uint64_t position, double value, long double change_squared) {
            if (!not_finite && !std::isfinite(value)) {
                not_finite = position;
            }
            squares += std::isfinite(change_squared) ? change_squared : 0;
        }
    };

    void append(const Row& row) {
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

    void close_last() {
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
    void rank(const RowSurvey::Moved& moved) {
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

    void note(const RowSurvey::Band& band) {
        std::vector<RowSurvey::Band>& bands = closed_.not_finite;
        if (!bands.empty() && bands.back().first + bands.back().count == band.first) {
            bands.back().count += band.count;
        } else if (bands.size() < kMostBands) {
            bands.push_back(band);
        }
    }

    std::uint64_t width_ = 1;
    std::size_t most_ = 0;
    std::optional<Row> first_;
    RowSurvey closed_;
    std::optional<Row> last_;
};

}  // namespace

RowSurvey survey_rows(const Variable& variable, const Variable* before, std::size_t most, JobContext& job) {
    const std::uint64_t width =
        variable.shape.empty() || variable.count() == 0 ? 1 : variable.count() / variable.shape[0];
    const auto start = [width, most](std::size_t /*item*/) { return RowTally(width, most); };
    return value_of(Scan({ScanItem{.variable = &variable, .before = before}}).tally(start, job).front())
        .finish();
}

}  // namespace ckptscope
