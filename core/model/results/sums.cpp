#include "core/model/results/sums.h"

#include <algorithm>
#include <cmath>

namespace ckptscope {
namespace {

using Complex = std::complex<long double>;

bool is_finite(Complex value) {
    return std::isfinite(value.real()) && std::isfinite(value.imag());
}

bool is_same(long double a, long double b) {
    return a == b || (std::isnan(a) && std::isnan(b));
}

long double dot(Complex a, Complex b) {
    return (a.real() * b.real()) + (a.imag() * b.imag());
}

long double magnitude(Complex value) {
    return value.imag() == 0 ? std::abs(value.real()) : std::sqrt(dot(value, value));
}

}  // namespace

void Moments::add(long double value) {
    if (std::isfinite(value)) {
        merge({.finite = 1, .zeros = value == 0 ? 1U : 0U, .min = value, .max = value, .pivot = value});
    } else {
        ++(std::isnan(value) ? nan : inf);
    }
}

void Moments::merge(const Moments& other) {
    if (finite == 0) {
        pivot = other.pivot;
        offsets = other.offsets;
    } else if (other.finite > 0) {
        const auto ours = static_cast<long double>(finite);
        const auto theirs = static_cast<long double>(other.finite);
        const long double their_offsets = other.offsets + (theirs * (other.pivot - pivot));
        const long double gap = (their_offsets / theirs) - (offsets / ours);
        spread += gap * gap * ours * theirs / (ours + theirs);
        offsets += their_offsets;
    }
    finite += other.finite;
    nan += other.nan;
    inf += other.inf;
    zeros += other.zeros;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    spread += other.spread;
}

void ChangeSums::add(Complex a, Complex b, const Tolerance& tolerance) {
    if (is_finite(b)) {
        largest_b = std::max(largest_b, magnitude(b));
        all_b_squared += dot(b, b);
    }
    if (!is_finite(a) || !is_finite(b)) {
        not_finite_a += is_finite(a) ? 0U : 1U;
        not_finite_b += is_finite(b) ? 0U : 1U;
        changed += is_same(a.real(), b.real()) && is_same(a.imag(), b.imag()) ? 0U : 1U;
        return;
    }
    const long double distance = magnitude(b - a);
    changed += distance > tolerance.absolute + (tolerance.relative * magnitude(a)) ? 1U : 0U;
    ++compared;
    largest_change = std::max(largest_change, distance);
    change_squared += distance * distance;
    a_squared += dot(a, a);
    b_squared += dot(b, b);
    product += dot(a, b);
}

void ChangeSums::merge(const ChangeSums& other) {
    changed += other.changed;
    not_finite_a += other.not_finite_a;
    not_finite_b += other.not_finite_b;
    compared += other.compared;
    largest_change = std::max(largest_change, other.largest_change);
    change_squared += other.change_squared;
    a_squared += other.a_squared;
    b_squared += other.b_squared;
    product += other.product;
    largest_b = std::max(largest_b, other.largest_b);
    all_b_squared += other.all_b_squared;
}

double ChangeSums::orthogonal_l2() const {
    const long double along = a_squared > 0 ? (product - a_squared) / std::sqrt(a_squared) : 0;
    return narrowed(std::sqrt(std::max(0.0L, change_squared - (along * along))));
}

}  // namespace ckptscope
