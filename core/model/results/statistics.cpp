#include "core/model/results/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ckptscope {

bool is_huge_value(DType dtype, double size) {
    constexpr double kFarPastAnyWeight = 1e15;
    constexpr double kNearFloat16sEnd = 60'000;
    const bool is_float = kind_of(dtype) == DTypeKind::Float || kind_of(dtype) == DTypeKind::Complex;
    return is_float && size >= (dtype == DType::Float16 ? kNearFloat16sEnd : kFarPastAnyWeight);
}

double Statistics::largest() const {
    return static_cast<double>(std::max(-min, max));
}

std::vector<std::string_view> Statistics::flags(DType dtype) const {
    std::vector<std::string_view> found;
    for (const auto& [flag, applies] : {std::pair<std::string_view, bool>("nan", nan > 0),
                                        {"inf", inf > 0},
                                        {"huge", is_huge_value(dtype, largest())},
                                        {"all_zero", count > 0 && zeros == count}}) {
        if (applies) {
            found.push_back(flag);
        }
    }
    return found;
}

Statistics statistics_from(const Moments& moments) {
    Statistics result{.count = moments.finite + moments.nan + moments.inf,
                      .nan = moments.nan,
                      .inf = moments.inf,
                      .zeros = moments.zeros};
    if (moments.finite > 0) {
        const auto count = static_cast<long double>(moments.finite);
        // Rounding must not give a constant a spread.
        const long double spread = moments.min == moments.max ? 0 : std::max(0.0L, moments.spread);
        const long double mean = std::clamp(moments.sum() / count, moments.min, moments.max);
        result.min = moments.min;
        result.max = moments.max;
        result.mean = static_cast<double>(mean);
        result.deviation = static_cast<double>(std::sqrt(spread / count));
        result.l2 = narrowed(std::sqrt(spread + (count * mean * mean)));
    }
    return result;
}

Statistics pooled(const Statistics& a, const Statistics& b) {
    Moments sum;
    for (const Statistics* each : {&a, &b}) {
        Moments own{.finite = each->count - each->not_finite(),
                    .nan = each->nan,
                    .inf = each->inf,
                    .zeros = each->zeros};
        if (own.finite > 0) {
            own.min = each->min;
            own.max = each->max;
            own.pivot = each->mean;
            own.spread =
                std::pow(static_cast<long double>(each->deviation), 2) * static_cast<long double>(own.finite);
        }
        sum.merge(own);
    }
    return statistics_from(sum);
}

double median_of(std::vector<double> numbers) {
    if (numbers.empty()) {
        return kUndefined;
    }
    const auto middle = numbers.begin() + (std::ssize(numbers) / 2);
    std::ranges::nth_element(numbers, middle);
    return numbers.size() % 2 == 1 ? *middle
                                   : std::midpoint(*std::max_element(numbers.begin(), middle), *middle);
}

}  // namespace ckptscope
