#include "core/analysis/values/picture.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/analysis/integrity/checksum_scan.h"
#include "core/analysis/scan/kernels/kernels.h"
#include "core/analysis/scan/kernels/widener.h"
#include "core/base/parallel.h"
#include "core/model/results/sums.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {
namespace {

constexpr std::uint64_t kBlockElements = std::uint64_t{32} * 1024;

/// Reads boxes as doubles, and continues if part of a box cannot be read.
class TolerantReader {
public:
    TolerantReader(const Variable& variable, const Box& scope, ReadContext& context)
        : variable_(&variable), reader_(variable, scope, context), values_(variable.dtype) {}

    /// The numbers last until the next read.
    std::span<const double> read(const Box& box) {
        lost_.clear();
        if (try_to_read(box)) {
            return widener_.doubles(values_, 0, values_.size());
        }
        lost_.assign(box.count(), true);
        patched_.assign(box.count(), 0);
        for (const Piece& piece : variable_->pieces) {
            if (const std::optional<Box> part = intersection(piece.box, box);
                part && part != box && try_to_read(*part)) {
                const std::span<const double> numbers = widener_.doubles(values_, 0, values_.size());
                for_each_range(*part, *part, box, [&](const ElementRange& range) {
                    const auto target = static_cast<std::ptrdiff_t>(range.target);
                    std::ranges::copy(numbers.subspan(range.source, range.count), patched_.begin() + target);
                    std::fill_n(lost_.begin() + target, range.count, false);
                });
            }
        }
        return patched_;
    }

    /// For each element of the last box; empty if none is lost.
    const std::vector<bool>& lost() const { return lost_; }
    /// The last box as it is stored, if none of it is lost.
    const Values& values() const { return values_; }

private:
    bool try_to_read(const Box& box) {
        try {
            reader_.read(box, values_);
            return true;
        } catch (const Error&) {
            return false;
        }
    }

    const Variable* variable_;
    VariableReader reader_;
    Values values_;
    Widener widener_;
    std::vector<double> patched_;
    std::vector<bool> lost_;
};

/// The sums for one row of a picture's cells.
class Strip {
public:
    explicit Strip(const Picture& picture) : sums_(picture.columns) {
        for (std::size_t column = 0; column <= picture.columns; ++column) {
            starts_.push_back(picture.window.left +
                              even_part_start(picture.window.columns, column, picture.columns));
        }
    }

    /// `numbers` are those of `part`, row after row.
    void add(const Window& part, std::span<const double> numbers, const std::vector<bool>& lost) {
        const auto first_cell =
            static_cast<std::size_t>(std::ranges::upper_bound(starts_, part.left) - starts_.begin() - 1);
        if (lost.empty() && add_if_finite(part, first_cell, numbers)) {
            return;
        }
        for (std::size_t start = 0; start < numbers.size(); start += part.columns) {
            for (std::size_t cell = first_cell, index = 0; index < part.columns; ++cell) {
                Sum sum = sums_[cell];
                for (const std::size_t end = std::min(part.columns, starts_[cell + 1] - part.left);
                     index < end; ++index) {
                    sum.add(numbers[start + index], !lost.empty() && lost[start + index]);
                }
                sums_[cell] = sum;
            }
        }
    }

    /// Leaves the strip empty.
    void move_into(Picture& picture, std::size_t row, std::size_t first_column, std::size_t end_column) {
        for (std::size_t column = first_column; column < end_column; ++column) {
            const Sum sum = std::exchange(sums_[column], {});
            const auto [total, low, high] = sum.values;
            const double extreme = high >= -low ? high : low;
            const double mean = sum.count == 0 ? 0 : total / static_cast<double>(sum.count);
            picture.cells[(row * picture.columns) + column] = {.mean = std::isfinite(mean) ? mean : extreme,
                                                               .extreme = extreme,
                                                               .has_not_finite = sum.has_not_finite,
                                                               .has_lost = sum.has_lost};
        }
    }

private:
    bool add_if_finite(const Window& part, std::size_t first_cell, std::span<const double> numbers) {
        ends_.clear();
        while (ends_.empty() || ends_.back() < part.columns) {
            ends_.push_back(std::min(part.columns, starts_[first_cell + ends_.size() + 1] - part.left));
        }
        columns_.resize(3 * part.columns);
        const auto third = [&](std::size_t index) {
            return std::span(columns_).subspan(index * part.columns, part.columns);
        };
        const kernels::ColumnSums columns{.totals = third(0), .lows = third(1), .highs = third(2)};
        kernels::sum_columns(numbers, columns);
        cells_.resize(ends_.size());
        kernels::sum_cells(columns, ends_, cells_);
        if (!std::ranges::all_of(cells_,
                                 [](const kernels::CellSum& cell) { return std::isfinite(cell.total); })) {
            return false;
        }
        const std::size_t rows = numbers.size() / part.columns;
        for (std::size_t cell = 0, start = 0; cell < cells_.size(); start = ends_[cell++]) {
            Sum& sum = sums_[first_cell + cell];
            sum.values.add(cells_[cell]);
            sum.count += rows * (ends_[cell] - start);
        }
        return true;
    }

    struct Sum {
        kernels::CellSum values;
        std::uint64_t count = 0;
        bool has_not_finite = false;
        bool has_lost = false;

        void add(double value, bool is_lost) {
            if (is_lost || !std::isfinite(value)) [[unlikely]] {
                (is_lost ? has_lost : has_not_finite) = true;
                return;
            }
            values.add({.total = value, .low = value, .high = value});
            ++count;
        }
    };

    std::vector<std::uint64_t> starts_;
    std::vector<Sum> sums_;
    // Buffers for the kernels.
    std::vector<std::size_t> ends_;
    Buffer<double> columns_;
    std::vector<kernels::CellSum> cells_;
};

Window transposed(const Window& window) {
    return {.top = window.left, .left = window.top, .rows = window.columns, .columns = window.rows};
}

/// One thread's share of drawing. Bands come in ascending order, so it passes once over a source that cannot
/// seek. Its windows are in stored order: those of a transposed plane have their rows and columns swapped.
class Painter {
public:
    Painter(const Variable& variable, const Variable* before, const Plane& plane,
            const std::vector<Picture>& pictures, Checksums checksums, JobContext& job)
        : plane_(&plane), context_(job, checksums), strips_(pictures.size(), Strip(pictures.front())) {
        for (const Variable* each : {before, &variable}) {
            if (each != nullptr) {
                readers_.emplace_back(*each, plane.box(turned(pictures.front().window)), context_);
            }
        }
    }

    void add(const Window& window) {
        const Chunks chunks({.start = {window.top, window.left}, .shape = {window.rows, window.columns}},
                            kBlockElements);
        for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
            const Box cells = chunks[chunk];
            const Window block{.top = cells.start[0],
                               .left = cells.start[1],
                               .rows = cells.shape[0],
                               .columns = cells.shape[1]};
            for (const Window& part : plane_->parts(turned(block))) {
                add_block(turned(part));
            }
            context_.job().advance(cells.count());
        }
    }

    std::vector<Strip>& strips() { return strips_; }
    DeferredChecks* deferred() { return context_.deferred(); }

private:
    /// From stored order to the plane's, or back.
    Window turned(const Window& window) const {
        return plane_->is_transposed() ? transposed(window) : window;
    }

    void add_block(const Window& part) {
        const Box box = plane_->box(turned(part));
        const std::span<const double> first = readers_[0].read(box);
        strips_[0].add(part, first, readers_[0].lost());
        if (readers_.size() == 1) {
            return;
        }
        const std::span<const double> second = readers_[1].read(box);
        strips_[1].add(part, second, readers_[1].lost());
        difference_.resize(first.size());
        std::ranges::transform(second, first, difference_.begin(), std::minus());
        std::vector<bool> lost = readers_[0].lost();
        for (std::size_t index = 0; index < readers_[1].lost().size(); ++index) {
            lost.resize(first.size());
            lost[index] = lost[index] || readers_[1].lost()[index];
        }
        const Values& a = readers_[0].values();
        const Values& b = readers_[1].values();
        const bool is_rounded = lost.empty() && !(fits_double(a.dtype()) && fits_double(b.dtype()));
        for (std::size_t index = 0; is_rounded && index < difference_.size(); ++index) {
            const std::complex<long double> change = exact_number(b, index) - exact_number(a, index);
            difference_[index] =
                std::copysign(narrowed(std::abs(change)), std::signbit(change.real()) ? -1 : 1);
        }
        strips_[2].add(part, difference_, lost);
    }

    const Plane* plane_;
    ReadContext context_;
    std::vector<TolerantReader> readers_;
    std::vector<Strip> strips_;
    std::vector<double> difference_;
};

/// The middle row of a band, or if that is long, a short run from each of its cells.
void add_sample(Painter& painter, const Picture& picture, std::size_t row, const Window& band) {
    constexpr std::uint64_t kLongestRow = 8192;
    constexpr std::uint64_t kBlockSize = 16;
    Window line{.top = band.top + (band.rows / 2), .left = band.left, .rows = 1, .columns = band.columns};
    if (band.columns <= kLongestRow) {
        painter.add(line);
        return;
    }
    for (std::size_t column = 0; column < picture.columns; ++column) {
        const Window cell = picture.window_of(row, column);
        line.left = cell.left;
        line.columns = std::min(kBlockSize, cell.columns);
        painter.add(line);
    }
}

Picture transposed(const Picture& picture) {
    Picture result{.window = transposed(picture.window),
                   .rows = picture.columns,
                   .columns = picture.rows,
                   .is_sample = picture.is_sample};
    result.cells.reserve(picture.cells.size());
    for (std::size_t index = 0; index < picture.cells.size(); ++index) {
        result.cells.push_back(picture.at(index % picture.rows, index / picture.rows));
    }
    return result;
}

bool passes_deferred_checks(std::deque<Painter>& painters, JobContext& job) {
    DeferredChecks all;
    for (Painter& painter : painters) {
        all.merge(*painter.deferred());
    }
    const std::set<const Source*> due(all.due.begin(), all.due.end());
    return check_sources({due.begin(), due.end()}, {}, all, job.quiet()).sources.empty();
}

/// Checksums are summed in passing. If one fails, it draws again, checking first, so that the piece shows as
/// lost.
std::vector<Picture> draw_in_stored_order(const Variable& variable, const Variable* before,
                                          const PictureRequest& request, Checksums checksums,
                                          JobContext& job) {
    constexpr std::size_t kSampleRows = 256;
    constexpr std::size_t kSampleColumns = 128;
    const bool is_sample = request.wants_sample;
    Picture blank{.window = request.window,
                  .rows = std::min(
                      {request.window.rows, request.most_rows, is_sample ? kSampleRows : request.most_rows}),
                  .columns = std::min({request.window.columns, request.most_columns,
                                       is_sample ? kSampleColumns : request.most_columns}),
                  .is_sample = is_sample};
    blank.cells.resize(blank.rows * blank.columns);
    std::vector<Picture> pictures(before != nullptr ? 3 : 1, blank);
    std::deque<Painter> painters;
    while (painters.size() < worker_count()) {
        painters.emplace_back(variable, before, request.plane, pictures, checksums, job);
    }
    job.expect(is_sample ? 0 : request.window.rows * request.window.columns);
    // A picture of a few long rows is shared out by columns as well.
    const std::size_t across =
        is_sample || blank.rows >= worker_count() ? 1 : std::min(blank.columns, worker_count());
    parallel_for(blank.cells.empty() ? 0 : blank.rows * across, [&](std::size_t task, std::size_t worker) {
        const std::size_t row = task / across;
        const std::size_t first = even_part_start(blank.columns, task % across, across);
        const std::size_t end = even_part_start(blank.columns, (task % across) + 1, across);
        Window band = blank.window_of(row, first);
        band.columns = blank.window_of(row, end - 1).left + blank.window_of(row, end - 1).columns - band.left;
        is_sample ? add_sample(painters[worker], blank, row, band) : painters[worker].add(band);
        for (std::size_t index = 0; Strip& strip : painters[worker].strips()) {
            strip.move_into(pictures[index++], row, first, end);
        }
    });
    if (checksums == Checksums::Defer && !passes_deferred_checks(painters, job)) {
        return draw_in_stored_order(variable, before, request, Checksums::Check, job.quiet());
    }
    return pictures;
}

}  // namespace

std::vector<Picture> draw_pictures(const Variable& variable, const Variable* before,
                                   const PictureRequest& request, JobContext& job) {
    const KeptOpen open = job.keep_files_open();
    // Checking would read whole pieces, which a sample exists to avoid.
    const Checksums checksums = request.wants_sample ? Checksums::Ignore : Checksums::Defer;
    if (!request.plane.is_transposed()) {
        return draw_in_stored_order(variable, before, request, checksums, job);
    }
    PictureRequest turned = request;
    std::swap(turned.most_rows, turned.most_columns);
    turned.window = transposed(request.window);
    std::vector<Picture> pictures = draw_in_stored_order(variable, before, turned, checksums, job);
    for (Picture& picture : pictures) {
        picture = transposed(picture);
    }
    return pictures;
}

std::vector<double> sample_values(const Variable& variable, std::uint64_t most, JobContext& job) {
    constexpr std::uint64_t kBlockSize = 1024;
    const bool is_all = variable.count() <= most;
    const Box whole = Box::whole(variable.shape);
    const Chunks chunks(whole, is_all ? most : kBlockSize);
    const std::uint64_t taken =
        is_all ? chunks.size() : std::min(chunks.size(), std::max<std::uint64_t>(1, most / kBlockSize));
    ReadContext context(job, is_all ? Checksums::Check : Checksums::Ignore);
    VariableReader reader(variable, whole, context);
    Values values(variable.dtype);
    Widener widener;
    std::vector<double> numbers;
    for (std::uint64_t index = 0; index < taken; ++index) {
        reader.read(chunks[even_part_start(chunks.size(), index, taken)], values);
        std::ranges::copy(widener.doubles(values, 0, values.size()), std::back_inserter(numbers));
    }
    return numbers;
}

}  // namespace ckptscope
