#include "core/analysis/values/table_survey.h"

#include <cmath>

#include "core/analysis/scan/kernels/kernels.h"
#include "core/analysis/scan/top_k.h"
#include "core/analysis/values/statistics.h"
#include "core/keyed/column_reader.h"

namespace ckptscope {
namespace {

constexpr std::size_t kHottest = 20;
constexpr std::size_t kMostWildKeys = 100;
constexpr std::uint64_t kMostAgeBins = 40;

/// A count, and the row's number inverted, so that the earlier row wins a tie.
using HottestKeys = TopK<std::pair<std::uint64_t, std::uint64_t>>;

Frequencies count_frequencies(const Variable& counts, HottestKeys& hottest, ReadContext& context) {
    Frequencies result{.bins = std::vector<std::uint64_t>(std::numeric_limits<std::uint64_t>::digits)};
    ColumnReader(counts, context).scan([&](std::uint64_t row, ColumnReader::Integers run) {
        for (const std::int64_t stored : run) {
            const auto count = static_cast<std::uint64_t>(std::max<std::int64_t>(stored, 0));
            ++result.bins[std::bit_width(count)];
            result.sum += count;
            hottest.add({count, ~row++});
        }
    });
    while (!result.bins.empty() && result.bins.back() == 0) {
        result.bins.pop_back();
    }
    return result;
}

/// The next of 1, 2, 5, 10, 20 and so on.
std::uint64_t round_above(std::uint64_t number) {
    for (std::uint64_t power = 1;; power *= 10) {
        for (const std::uint64_t factor : {1U, 2U, 5U}) {
            if (factor * power > number) {
                return factor * power;
            }
        }
    }
}

/// A version is -1 where it is unknown, and 0 where an increment did not record it.
void count_ages(const Variable& versions, std::optional<std::uint64_t> step, TableSurvey& survey,
                ReadContext& context) {
    ColumnReader reader(versions, context);
    const auto for_each_known = [&reader](const auto& visit) {
        reader.scan([&visit](std::uint64_t /*row*/, ColumnReader::Integers run) {
            for (const std::int64_t version : run) {
                if (version > 0) {
                    visit(static_cast<std::uint64_t>(version));
                }
            }
        });
    };
    std::uint64_t now = step.value_or(0);
    std::uint64_t oldest = std::numeric_limits<std::uint64_t>::max();
    survey.unknown_ages = versions.count();
    for_each_known([&](std::uint64_t version) {
        now = std::max(now, version);
        oldest = std::min(oldest, version);
        --survey.unknown_ages;
    });
    if (oldest > now) {
        return;
    }
    const std::uint64_t width = round_above((now - oldest) / kMostAgeBins);
    const std::uint64_t bins = ((now - oldest) / width) + 1;
    Histogram& ages = survey.ages.emplace(Histogram::between(0, static_cast<double>(bins * width), bins));
    for_each_known([&](std::uint64_t version) { ++ages.counts[(now - version) / width]; });
}

/// The rows that hold NaN, Inf or a huge value.
struct WildTally {
    std::uint64_t dim = 1;
    std::uint64_t count = 0;
    std::vector<std::uint64_t> first_rows;
    std::optional<std::uint64_t> last_row;

    void add(Block& block) {
        const auto is_wild = [&block](double value) {
            return !std::isfinite(value) || is_huge_value(block.values.dtype(), std::abs(value));
        };
        for_each_block(block.values.size(), [&](std::size_t first, std::size_t size) {
            const std::span<const double> run = block.widener.doubles(block.values, first, size);
            const Moments moments = kernels::moments_of(run);
            if (moments.finite == size && !is_wild(narrowed(std::max(-moments.min, moments.max)))) {
                return;
            }
            for (std::size_t index = 0; index < size; ++index) {
                if (const std::uint64_t row = (block.position + first + index) / dim; is_wild(run[index])) {
                    merge({.count = 1, .first_rows = {row}, .last_row = row});
                }
            }
        });
    }

    void merge(const WildTally& other) {
        const std::size_t shared = other.count > 0 && other.first_rows[0] == last_row ? 1 : 0;
        count += other.count - shared;
        for (std::size_t index = shared; index < other.first_rows.size() && first_rows.size() < kMostWildKeys;
             ++index) {
            first_rows.push_back(other.first_rows[index]);
        }
        last_row = other.count > 0 ? other.last_row : last_row;
    }
};

}  // namespace

TableSurvey survey_table(const KeyedTable& table, std::optional<std::uint64_t> step, JobContext& job) {
    const KeyedRows& rows = table.admitted;
    ReadContext context(job);
    ColumnReader keys(rows.keys, context);
    TableSurvey survey;
    if (HottestKeys hottest(kHottest); rows.counts && rows.size() > 0) {
        survey.admitted = count_frequencies(*rows.counts, hottest, context);
        for (const auto& [count, row] : hottest.sorted()) {
            survey.hottest.push_back({.key = integer_at(keys.fetch(~row), 0), .count = count});
        }
    }
    if (HottestKeys none(0); table.filtered.counts && table.filtered.size() > 0) {
        survey.filtered = count_frequencies(*table.filtered.counts, none, context);
    }
    if (rows.versions) {
        count_ages(*rows.versions, step, survey, context);
    }
    const auto start = [&table](std::size_t /*item*/) { return WildTally{.dim = table.dim()}; };
    const WildTally wild = value_of(std::move(Scan({{.variable = &*rows.values}}).tally(start, job).front()));
    survey.wild_count = wild.count;
    for (const std::uint64_t row : wild.first_rows) {
        survey.wild_keys.push_back(integer_at(keys.fetch(row), 0));
    }
    return survey;
}

}  // namespace ckptscope
