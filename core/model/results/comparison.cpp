#include "core/model/results/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/text.h"

namespace ckptscope {

std::string KeyChanges::text() const {
    return fmt::format("{} admitted, {} evicted and {} changed", count_of(admitted, "key"), grouped(evicted),
                       grouped(changed));
}

std::string_view name_of(Status status) {
    constexpr std::array kNames = {"same", "changed", "added", "removed", "reshaped", "unreadable"};
    return kNames.at(static_cast<std::size_t>(status));
}

std::pair<int, double> ComparisonRow::sort_key() const {
    constexpr std::array kByStatus = {0, 2, 1, 1, 1, 3};
    // The relative change from all zeros is infinite.
    const double unmeasured = difference.l2 > 0 ? std::numeric_limits<double>::infinity() : 0;
    return {has_new_not_finite() ? 4 : kByStatus.at(static_cast<std::size_t>(status)),
            std::isnan(difference.relative_l2) ? unmeasured : difference.relative_l2};
}

std::string tally(const std::vector<ComparisonRow>& rows) {
    using enum Status;
    std::vector<std::string> parts;
    for (const Status status : {Changed, Same, Added, Removed, Reshaped, Unreadable}) {
        if (const auto count =
                static_cast<std::uint64_t>(std::ranges::count(rows, status, &ComparisonRow::status));
            count > 0) {
            parts.push_back(fmt::format("{} {}", grouped(count), name_of(status)));
        }
    }
    return parts.empty() ? "no variables" : listed(parts, parts.size());
}

bool Comparison::is_same() const {
    return !has_errors(findings) && !has_unread(findings) &&
           std::ranges::all_of(rows, [](const ComparisonRow& row) { return row.status == Status::Same; });
}

}  // namespace ckptscope
