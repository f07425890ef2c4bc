#include "core/base/natural_order.h"

#include <algorithm>

#include "core/base/bytes.h"
#include "core/base/parallel.h"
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

std::size_t common_length(std::string_view a, std::string_view b) {
    const std::size_t shorter = std::min(a.size(), b.size());
    std::size_t length = 0;
    for (; length + sizeof(std::uint64_t) <= shorter; length += sizeof(std::uint64_t)) {
        const auto differing =
            load<std::uint64_t>(bytes_of(a), length) ^ load<std::uint64_t>(bytes_of(b), length);
        if (differing != 0) {
            return length + (static_cast<std::size_t>(std::countr_zero(differing)) / 8);
        }
    }
    while (length < shorter && a[length] == b[length]) {
        ++length;
    }
    return length;
}

using Named = std::pair<std::string_view, std::size_t>;
using Iterator = std::vector<Named>::iterator;

constexpr auto kIsBefore = [](const Named& a, const Named& b) { return natural_less(a.first, b.first); };

/// Input in byte order has long sorted stretches, which only need merging. Returns their starts, and `end`.
std::vector<Iterator> stretches_in(Iterator begin, Iterator end) {
    std::vector<Iterator> bounds = {begin};
    while (bounds.back() != end) {
        bounds.push_back(std::is_sorted_until(bounds.back(), end, kIsBefore));
    }
    return bounds;
}

void merge(const std::vector<Iterator>& bounds) {
    const std::size_t count = bounds.size() - 1;
    for (std::size_t width = 1; width < count; width *= 2) {
        for (std::size_t first = 0; first + width < count; first += 2 * width) {
            // Only where the two interleave.
            const auto middle = bounds[first + width];
            const auto end = bounds[std::min(first + (2 * width), count)];
            std::inplace_merge(std::upper_bound(bounds[first], middle, *middle, kIsBefore), middle,
                               std::lower_bound(middle, end, *std::prev(middle), kIsBefore), kIsBefore);
        }
    }
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
    // Skip the common prefix, but back up to the start of the number in which the names differ.
    std::size_t common = common_length(a, b);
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
    constexpr std::size_t kLeastPart = 4096;
    std::vector<Named> all;
    all.reserve(numbers.size());
    for (const std::size_t number : numbers) {
        all.emplace_back(name_of(number), number);
    }
    const std::size_t count = std::clamp<std::size_t>(all.size() / kLeastPart, 1, worker_count());
    std::vector<Iterator> parts;
    for (std::size_t part = 0; part <= count; ++part) {
        parts.push_back(all.begin() + static_cast<std::ptrdiff_t>(all.size() * part / count));
    }
    if (!all.empty()) {
        parallel_for(count, [&parts](std::size_t part, std::size_t /*worker*/) {
            merge(stretches_in(parts[part], parts[part + 1]));
        });
        merge(parts);
    }
    std::ranges::transform(all, numbers.begin(), &Named::second);
}

}  // namespace ckptscope
