#pragma once

#include <complex>
#include <cstdint>
#include <limits>

// What kernels add up. The sums are `long double`, whose range holds the square of any double and whose
// digits hold any 64-bit integer. Adding one element at a time is the reference that the vector kernels must
// match.
namespace ckptscope {

/// Infinite where a double cannot hold it.
inline double narrowed(long double figure) {
    return figure > std::numeric_limits<double>::max() ? std::numeric_limits<double>::infinity()
                                                       : static_cast<double>(figure);
}

struct Moments {
    std::uint64_t finite = 0;
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    std::uint64_t zeros = 0;
    // Computed over the finite values.
    long double min = std::numeric_limits<long double>::infinity();
    long double max = -std::numeric_limits<long double>::infinity();
    /// `pivot` is zero or one of the values, and `offsets` sums the differences from it. This keeps a small
    /// spread accurate beside a large mean.
    long double pivot = 0;
    long double offsets = 0;
    /// The sum of squares about the mean.
    long double spread = 0;

    long double sum() const { return offsets + (static_cast<long double>(finite) * pivot); }
    void add(long double value);
    void merge(const Moments& other);
};

/// Two values count as the same if they are within `absolute + relative * |a|` of each other.
struct Tolerance {
    double absolute = 0;
    double relative = 0;
};

struct ChangeSums {
    /// NaN equals NaN.
    std::uint64_t changed = 0;
    std::uint64_t not_finite_a = 0;
    std::uint64_t not_finite_b = 0;
    // Computed over the elements that are finite in both A and B.
    std::uint64_t compared = 0;
    long double largest_change = 0;
    long double change_squared = 0;
    long double a_squared = 0;
    long double b_squared = 0;
    long double product = 0;
    // Computed over the finite elements of B.
    long double largest_b = 0;
    long double all_b_squared = 0;

    void add(std::complex<long double> a, std::complex<long double> b, const Tolerance& tolerance);
    void merge(const ChangeSums& other);
    /// See `Difference::orthogonal_l2`.
    double orthogonal_l2() const;
};

}  // namespace ckptscope
