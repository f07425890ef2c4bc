#include <algorithm>

#include "core/analysis/scan/kernels/kernels.h"

// Highway compiles this file once for each instruction set, by including it again.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/analysis/scan/kernels/matrices.cpp"
#include <hwy/foreach_target.h>
#include "core/analysis/scan/kernels/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ckptscope::kernels::HWY_NAMESPACE {
namespace {

void weighted_rows(std::span<const double> factors, std::span<const double> rows, std::size_t stride,
                   std::span<double> sums) {
    const std::size_t lanes = hn::Lanes(Doubles());
    std::size_t column = 0;
    // Two vectors at a time, since each sum must wait for the one before it.
    for (; column + (2 * lanes) <= sums.size(); column += 2 * lanes) {
        Vector low = load(&sums[column]);
        Vector high = load(&sums[column + lanes]);
        for (std::size_t at = column; const double factor : factors) {
            low = hn::MulAdd(hn::Set(Doubles(), factor), load(&rows[at]), low);
            high = hn::MulAdd(hn::Set(Doubles(), factor), load(&rows[at + lanes]), high);
            at += stride;
        }
        hn::StoreU(low, Doubles(), &sums[column]);
        hn::StoreU(high, Doubles(), &sums[column + lanes]);
    }
    for (; column < sums.size(); ++column) {
        for (std::size_t row = 0; row < factors.size(); ++row) {
            sums[column] += factors[row] * rows[(row * stride) + column];
        }
    }
}

template <typename T>
HWY_INLINE void distances(std::span<const T> a, std::span<const T> b, std::span<double> out) {
    const std::size_t lanes = hn::Lanes(Doubles());
    const std::size_t width = a.size() / out.size();
    for (std::size_t at = 0; double& sum : out) {
        const std::size_t end = at + width;
        Vector even = hn::Zero(Doubles());
        Vector odd = even;
        for (; at + (2 * lanes) <= end; at += 2 * lanes) {
            const Vector first = hn::Sub(load(a.data() + at), load(b.data() + at));
            const Vector second = hn::Sub(load(a.data() + at + lanes), load(b.data() + at + lanes));
            even = hn::MulAdd(first, first, even);
            odd = hn::MulAdd(second, second, odd);
        }
        double squares = width < 2 * lanes ? 0 : total(hn::Add(even, odd));
        for (; at < end; ++at) {
            const double change = static_cast<double>(a[at]) - static_cast<double>(b[at]);
            squares += change * change;
        }
        sum = squares;
    }
}

void float_distances(std::span<const float> a, std::span<const float> b, std::span<double> out) {
    distances(a, b, out);
}

void double_distances(std::span<const double> a, std::span<const double> b, std::span<double> out) {
    distances(a, b, out);
}

void fold_rows(std::span<const double> values, const ColumnSums& out) {
    const Doubles d;
    const std::size_t width = out.totals.size();
    std::size_t column = 0;
    for (; column + hn::Lanes(d) <= width; column += hn::Lanes(d)) {
        Vector sum = load(&values[column]);
        Vector low = sum;
        Vector high = sum;
        for (std::size_t at = column + width; at < values.size(); at += width) {
            const Vector value = load(&values[at]);
            sum = hn::Add(sum, value);
            low = hn::Min(low, value);
            high = hn::Max(high, value);
        }
        hn::StoreU(sum, d, &out.totals[column]);
        hn::StoreU(low, d, &out.lows[column]);
        hn::StoreU(high, d, &out.highs[column]);
    }
    for (; column < width; ++column) {
        CellSum sum{.total = values[column], .low = values[column], .high = values[column]};
        for (std::size_t at = column + width; at < values.size(); at += width) {
            sum.add({.total = values[at], .low = values[at], .high = values[at]});
        }
        out.totals[column] = sum.total;
        out.lows[column] = sum.low;
        out.highs[column] = sum.high;
    }
}

void fold_columns(const ColumnSums& columns, std::span<const std::size_t> ends, std::span<CellSum> cells) {
    const Doubles d;
    for (std::size_t cell = 0, column = 0; cell < cells.size(); ++cell) {
        CellSum sum;
        if (column + (2 * hn::Lanes(d)) <= ends[cell]) {
            Vector totals = hn::Zero(d);
            Vector low = totals;
            Vector high = totals;
            for (; column + hn::Lanes(d) <= ends[cell]; column += hn::Lanes(d)) {
                totals = hn::Add(totals, load(&columns.totals[column]));
                low = hn::Min(low, load(&columns.lows[column]));
                high = hn::Max(high, load(&columns.highs[column]));
            }
            sum = {.total = total(totals), .low = -most(hn::Neg(low)), .high = most(high)};
        }
        for (; column < ends[cell]; ++column) {
            sum.add({.total = columns.totals[column],
                     .low = columns.lows[column],
                     .high = columns.highs[column]});
        }
        cells[cell] = sum;
    }
}

}  // namespace
}  // namespace ckptscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckptscope::kernels {

HWY_EXPORT(weighted_rows);
HWY_EXPORT(float_distances);
HWY_EXPORT(double_distances);
HWY_EXPORT(fold_rows);
HWY_EXPORT(fold_columns);

void add_weighted_rows(std::span<const double> factors, std::span<const double> rows, std::size_t stride,
                       std::span<double> sums) {
    HWY_DYNAMIC_DISPATCH(weighted_rows)(factors, rows, stride, sums);
}

void squared_distances(std::span<const float> a, std::span<const float> b, std::span<double> out) {
    HWY_DYNAMIC_DISPATCH(float_distances)(a, b, out);
}

void squared_distances(std::span<const double> a, std::span<const double> b, std::span<double> out) {
    HWY_DYNAMIC_DISPATCH(double_distances)(a, b, out);
}

void sum_columns(std::span<const double> values, const ColumnSums& out) {
    HWY_DYNAMIC_DISPATCH(fold_rows)(values, out);
}

void sum_cells(const ColumnSums& columns, std::span<const std::size_t> ends, std::span<CellSum> cells) {
    HWY_DYNAMIC_DISPATCH(fold_columns)(columns, ends, cells);
}

}  // namespace ckptscope::kernels
#endif
