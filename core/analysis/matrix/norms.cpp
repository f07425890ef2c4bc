#include "core/analysis/matrix/norms.h"

#include <cmath>
#include <numeric>

#include "core/analysis/matrix/matrix_reader.h"
#include "core/analysis/matrix/rows.h"
#include "core/analysis/scan/result_cache.h"
#include "core/analysis/scan/top_k.h"
#include "core/base/parallel.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope {

namespace {

constexpr std::uint64_t kNormTileValues = std::uint64_t{1} << 18U;
constexpr std::size_t kListedLines = 1000;

/// Takes the lines' sums of squares in order, and keeps a bounded part of them.
class LineNormsBuilder {
public:
    explicit LineNormsBuilder(std::uint64_t count)
        : norms_{.count = count, .profile = std::vector<double>(std::min<std::uint64_t>(count, 1024))},
          stride_((count >> 20U) | 1U) {}

    void add(double squares) {
        const std::uint64_t line = next_++;
        const auto index = static_cast<std::int64_t>(line);
        if (!std::isfinite(squares)) {
            note(index, norms_.not_finite, norms_.first_not_finite);
        } else if (squares == 0) {
            note(index, norms_.zeros, first_zeros_);
        } else {
            const double norm = std::sqrt(squares);
            double& peak = norms_.profile[line * norms_.profile.size() / norms_.count];
            peak = std::max(peak, norm);
            largest_.add({norm, -index});
            // In a sparse change, the few rows that moved must not all fall between the samples.
            if (nonzero_++ % stride_ == 0) {
                sample_.push_back(norm);
            }
        }
    }

    const std::vector<std::int64_t>& first_zeros() const { return first_zeros_; }

    LineNorms finish() {
        constexpr double kDeviationsPerMad = 1.4826;
        const double median = norms_.median = median_of(sample_);
        std::ranges::for_each(sample_, [median](double& norm) { norm = std::abs(norm - median); });
        const double limit =
            std::max(2 * median, median + (6 * kDeviationsPerMad * median_of(std::move(sample_))));
        for (const auto& [norm, negated] : largest_.sorted()) {
            norms_.largest.push_back({.index = -negated, .l2 = norm});
            norms_.outliers += norm > limit ? 1U : 0U;
        }
        return std::move(norms_);
    }

    static void note(std::int64_t index, std::uint64_t& count, std::vector<std::int64_t>& first) {
        if (count++ < kListedLines) {
            first.push_back(index);
        }
    }

private:
    LineNorms norms_;
    std::uint64_t stride_;
    std::uint64_t next_ = 0;
    std::uint64_t nonzero_ = 0;
    std::vector<double> sample_;
    std::vector<std::int64_t> first_zeros_;
    TopK<std::pair<double, std::int64_t>> largest_{kListedLines};
};

MatrixNorms measure_lines(const Variable& variable, const Variable* before, const MatrixView& view,
                          JobContext& job) {
    const MatrixReader::Lines lines = MatrixReader::short_lines_of(view);
    MatrixReader reader(variable, before, view, lines, job);
    LineNormsBuilder along(reader.count());
    std::vector<double> sums(reader.width());
    reader.read(
        lines == MatrixReader::Lines::Rows ? kNormTileValues : 4 * kNormTileValues, [&](const Tile& tile) {
            for (std::size_t index = 0; index < tile.lines; ++index) {
                const std::span<const double> line = tile.line(index);
                along.add(dot(line, line));
                std::ranges::transform(line, sums, sums.begin(),
                                       [](double value, double sum) { return sum + (value * value); });
            }
        });
    LineNormsBuilder across(reader.width());
    std::ranges::for_each(sums, [&across](double sum) { across.add(sum); });
    LineNormsBuilder& rows = lines == MatrixReader::Lines::Rows ? along : across;
    MatrixNorms norms{.rows = rows.finish(), .columns = (&rows == &along ? across : along).finish()};
    norms.untouched = {.sign = before != nullptr ? UntouchedRows::Sign::Unchanged : UntouchedRows::Sign::Zero,
                       .count = norms.rows.zeros,
                       .first = rows.first_zeros()};
    return norms;
}

bool has_only_decayed(std::span<const double> change, std::span<const double> before) {
    constexpr double kRoundingNoise = 1e-5;
    const double squares = dot(change, change);
    const double size = dot(before, before);
    const double along = dot(change, before);
    return squares == 0 || (change.size() > 1 && along < 0 && -along < size &&
                            squares - (along * along / size) <= kRoundingNoise * kRoundingNoise * size);
}

/// `variable` is a weight if there is a `before`, and else its second moment.
UntouchedRows find_untouched(const Variable& variable, const Variable* before, const MatrixView& view,
                             JobContext& job) {
    UntouchedRows found{.sign = before != nullptr ? UntouchedRows::Sign::Unchanged
                                                  : UntouchedRows::Sign::NoGradient};
    MatrixReader(variable, before, view, MatrixReader::Lines::Rows, job)
        .read(kNormTileValues, [&](const Tile& tile) {
            for (std::size_t index = 0; index < tile.lines; ++index) {
                const std::span<const double> row = tile.line(index);
                // Adam's moments start at 0, and Adagrad's at a constant.
                if (before != nullptr
                        ? has_only_decayed(row, tile.before.subspan(index * tile.width, tile.width))
                        : std::ranges::count(row, row.size() > 1 ? row.front() : 0) == std::ssize(row)) {
                    LineNormsBuilder::note(static_cast<std::int64_t>(tile.first + index), found.count,
                                           found.first);
                }
            }
        });
    return found;
}

/// Null unless the checkpoint says for certain which slot that is.
const Variable* certain_second_moment(const Checkpoint& checkpoint, const Variable& weight) {
    const auto group = std::ranges::find(checkpoint.groups, checkpoint.index_of(weight.name), &Group::head);
    const Group::Member* slot =
        group != checkpoint.groups.end() && !weight.table ? second_moment_in(*group) : nullptr;
    const bool fits = slot != nullptr && !pooled_slots(checkpoint).contains(slot->variable) &&
                      checkpoint.variables[slot->variable].shape == weight.shape;
    return fits ? &checkpoint.variables[slot->variable] : nullptr;
}

/// Empty if there is none.
ResultCache::Row far_outlier_row(const MatrixNorms& norms) {
    const auto times = [](const LineNorms& lines) {
        return lines.has_far_outlier() ? lines.largest.front().l2 / lines.median : 0;
    };
    const bool is_a_column = times(norms.columns) > times(norms.rows);
    const LineNorms& lines = is_a_column ? norms.columns : norms.rows;
    return lines.has_far_outlier()
               ? ResultCache::Row{.counts = {is_a_column ? 1U : 0U,
                                             static_cast<std::uint64_t>(lines.largest.front().index)},
                                  .figures = {times(lines)}}
               : ResultCache::Row();
}

}  // namespace

MatrixNorms norms_of(const Checkpoint& checkpoint, const Variable& variable, const Variable* before,
                     JobContext& job) {
    constexpr std::uint64_t kLongestRow = std::uint64_t{1} << 22U;
    const MatrixView view = MatrixView::required(variable, checkpoint);
    if (before != nullptr && (variable.table || before->table)) {
        throw bad_request_for(checkpoint.path, "the rows of two keyed tables are not in the same order",
                              "Compare the saves, which goes by key.")
            .in_variable(variable.name);
    }
    const Variable* witness = before != nullptr ? &variable : certain_second_moment(checkpoint, variable);
    witness = view.columns <= kLongestRow ? witness : nullptr;
    job.expect(variable.count() * (witness != nullptr ? 2 : 1));
    MatrixNorms norms = measure_lines(variable, before, view, job);
    if (witness != nullptr) {
        norms.untouched = find_untouched(*witness, before, view, job);
    }
    RowIds ids(variable, job);
    std::ranges::for_each(norms.rows.largest,
                          [&ids](LineNorms::Entry& entry) { entry.index = ids.of(entry.index); });
    for (std::vector<std::int64_t>* rows : {&norms.rows.first_not_finite, &norms.untouched.first}) {
        std::ranges::for_each(*rows, [&ids](std::int64_t& row) { row = ids.of(row); });
    }
    return norms;
}

std::vector<FarOutlier> far_outliers_in(const Checkpoint& checkpoint, const Cache& cache, JobContext& job) {
    ResultCache results(cache, "far outliers 1", {&checkpoint});
    std::vector<std::optional<ResultCache::Row>> rows(checkpoint.variables.size());
    std::vector<std::size_t> pending;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const Variable& variable = checkpoint.variables[index];
        rows[index] = results.find(index);
        const std::optional<MatrixView> view = MatrixView::of(variable, checkpoint.format);
        // With few values in a line, its norm varies too much to mean anything.
        if (!rows[index] && is_float_parameter(variable) && view &&
            std::min(view->rows, view->columns) >= 4) {
            pending.push_back(index);
            job.expect(variable.count());
        }
    }
    parallel_for(pending.size(), [&](std::size_t number, std::size_t /*worker*/) {
        const Variable& variable = checkpoint.variables[pending[number]];
        try {
            rows[pending[number]] = far_outlier_row(
                measure_lines(variable, nullptr, MatrixView::required(variable, checkpoint), job));
        } catch (const Error&) {
            // Ignored: the statistics report what cannot be read.
        }
    });
    std::vector<FarOutlier> outliers;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const std::optional<ResultCache::Row>& row = rows[index];
        if (row && std::ranges::binary_search(pending, index)) {
            results.add(index, *row);
        }
        if (row && !row->figures.empty()) {
            outliers.push_back({.variable = index,
                                .is_a_column = row->counts.at(0) != 0,
                                .index = static_cast<std::int64_t>(row->counts.at(1)),
                                .times_the_median = row->figures[0]});
        }
    }
    return outliers;
}

}  // namespace ckptscope
