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

std::vector<GroupChange> Comparison::totals(GroupBy by) const {
    std::map<std::size_t, std::size_t> row_of;
    std::vector<std::size_t> variables;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        if (rows[row].has_statistics()) {
            row_of[variables.emplace_back(rows[row].pairing.b.value())] = row;
        }
    }
    std::vector<GroupChange> changes;
    for (WeightGroup& group : group_weights_by(by, *b, variables)) {
        TotalChange total;
        for (std::size_t& member : group.members) {
            member = row_of.at(member);
            total.add(rows[member].difference);
        }
        changes.push_back({.group = std::move(group), .total = total});
    }
    return changes;
}

bool is_a_stack(const Shape& shape) {
    // A one-dimensional convolution has three axes too, but one of them is a short kernel.
    constexpr std::uint64_t kMostSlices = 1024;
    constexpr std::uint64_t kShortestSide = 8;
    return shape.size() == 3 && shape[0] > 1 && shape[0] <= kMostSlices &&
           std::min(shape[1], shape[2]) >= kShortestSide;
}

void TotalChange::add(const Difference& difference) {
    const auto extend = [](double& norm, double part) {
        norm = std::isnan(part) ? norm : std::hypot(norm, part);
    };
    extend(l2, difference.l2);
    extend(norm_a, difference.norm_a);
    extend(norm_b, difference.norm_b);
    max_abs = std::fmax(max_abs, difference.max_abs);
    changed += difference.changed;
    not_finite_a += difference.not_finite_a;
    not_finite_b += difference.not_finite_b;
}

}  // namespace ckptscope
