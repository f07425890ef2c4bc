#include "core/base/natural_order.h"

#include <algorithm>

#include "core/base/text.h"

namespace ckptscope {
namespace {

/// Takes the leading digits off `text`, and returns them without their zero padding.
std::string_view take_number(std::string_view& text) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
    const std::string_view digits = text.substr(0, length);
    text.remove_prefix(length);
    return digits.substr(std::min(digits.find_first_not_of('0'), length));
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
    // Names share long prefixes, which need no look at numbers, except the one that the difference is in.
    auto common = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
    while (common > 0 && is_digit(a[common - 1])) {
        --common;
    }
    std::string_view left = a.substr(common);
    std::string_view right = b.substr(common);
    while (!left.empty() && !right.empty()) {
        if (is_digit(left.front()) && is_digit(right.front())) {
            const std::string_view x = take_number(left);
            const std::string_view y = take_number(right);
            if (x != y) {
                return x.size() != y.size() ? x.size() < y.size() : x < y;
            }
        } else if (left.front() != right.front()) {
            return left.substr(0, 1) < right.substr(0, 1);
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return left.empty() && right.empty() ? a < b : left.empty();
}

void sort_naturally(std::vector<std::size_t>& numbers,
                    const std::function<std::string_view(std::size_t)>& name_of) {
    using Named = std::pair<std::string_view, std::size_t>;
    std::vector<Named> all;
    all.reserve(numbers.size());
    // Byte order is natural order for long stretches, which need only merging.
    std::vector<std::size_t> starts;
    for (const std::size_t number : numbers) {
        const std::string_view name = name_of(number);
        if (all.empty() || natural_less(name, all.back().first)) {
            starts.push_back(all.size());
        }
        all.emplace_back(name, number);
    }
    const auto is_before = [](const Named& a, const Named& b) { return natural_less(a.first, b.first); };
    const auto start = [&](std::size_t stretch) {
        return stretch < starts.size() ? all.begin() + static_cast<std::ptrdiff_t>(starts[stretch])
                                       : all.end();
    };
    for (std::size_t width = 1; width < starts.size(); width *= 2) {
        for (std::size_t first = 0; first + width < starts.size(); first += 2 * width) {
            // Only where the two interleave.
            const auto middle = start(first + width);
            std::inplace_merge(
                std::upper_bound(start(first), middle, *middle, is_before), middle,
                std::lower_bound(middle, start(first + (2 * width)), *std::prev(middle), is_before),
                is_before);
        }
    }
    std::ranges::transform(all, numbers.begin(), &Named::second);
}

}  // namespace ckptscope
